"""Random SPD matrices, and a reference for their distance that shares no code with ours."""

import numpy as np


def random_spd(random, count, p, condition=30.0):
    turns = np.linalg.qr(random.normal(size=(count, p, p)))[0]
    matrices = turns * condition ** random.uniform(-0.5, 0.5, (count, 1, p)) @ turns.swapaxes(1, 2)
    return (matrices + matrices.swapaxes(1, 2)) / 2


def clustered_spd(random, count, p):
    """With structure to find, as real descriptors have."""
    mixings = random.normal(size=(8, p, p))[random.integers(8, size=count)] * np.exp(
        random.normal(0, 0.5, (count, 1, p))
    )
    signals = mixings @ random.normal(size=(count, p, 8 * p))
    return signals @ signals.swapaxes(1, 2) / (8 * p) + 0.01 * np.eye(p)


def reference_distances(matrices, query):
    """By LAPACK's Cholesky and SVD, which stay accurate at high condition numbers."""
    relative = np.linalg.solve(np.linalg.cholesky(query), np.linalg.cholesky(matrices))
    return 2 * np.linalg.norm(np.log(np.linalg.svd(relative, compute_uv=False)), axis=-1)
