"""Metrics and kernels learned under the LogDet divergence, and relevance feedback."""
