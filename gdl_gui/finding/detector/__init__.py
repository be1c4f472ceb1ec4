"""Detectors that are trained on the spot from a few boxes. Pictures in, boxes out: they know no library."""
