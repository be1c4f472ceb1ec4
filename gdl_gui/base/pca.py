"""Principal axes by subspace iteration from a fixed random start."""

import numpy as np

from gdl_gui.base.progress import Progress, Step, silent


def randomised_pca(
    rows: np.ndarray, count: int, *, oversampling: int, iterations: int, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares along the leading axes of (n, d) rows, largest first, and those (d, count) axes.

    It does not centre the rows. The axes are orthonormal even when the rows have fewer directions, and exact
    if d is at most four times `count`. Otherwise it iterates on `count + oversampling` directions.
    """
    length = rows.shape[1]
    if length <= 4 * count:
        basis = np.eye(length, dtype=rows.dtype)
    else:
        basis = np.random.default_rng(0).normal(size=(length, count + oversampling)).astype(rows.dtype)
        for done in range(iterations):
            progress(step := Step("Finding the principal axes", done, iterations))
            basis = rows.T @ (rows @ basis)
            progress(step)
            basis = np.linalg.qr(basis).Q
            progress(step)
    reduced = rows @ basis
    values, vectors = np.linalg.eigh(reduced.T @ reduced)
    return values[::-1][:count], basis @ vectors[:, ::-1][:, :count]
