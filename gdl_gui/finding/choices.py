"""What the window and the commands offer before the numeric packages have loaded."""

# The least confidence of a detection, unless the user chooses another.
DEFAULT_CONFIDENCE = 0.5
MEASURES = {
    "geodesic": "The affine-invariant distance.",
    "logdet": "Re-ranks the nearest by the LogDet divergence.",
    "jensen-bregman": "Re-ranks the nearest by the symmetric LogDet divergence.",
    "log-euclidean": "Re-ranks the nearest by the distance between matrix logarithms.",
    "frobenius": "Re-ranks the nearest by the plain distance between matrices.",
    "pyramid-match": "Re-ranks the nearest by how well their SIFT features match.",
}
