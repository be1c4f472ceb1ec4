"""Generalized dictionary learning (Sra and Cherian): S ≈ D diag(c) Dᵀ with c sparse and non-negative."""
