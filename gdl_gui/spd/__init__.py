"""The geometry of symmetric positive definite matrices."""
