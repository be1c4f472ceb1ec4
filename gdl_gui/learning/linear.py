"""The linear algebra that the learners share."""

from typing import NamedTuple

import numpy as np

from gdl_gui.base.pca import randomised_pca
from gdl_gui.base.progress import Progress

# Below this share of the largest, an eigenvalue of a Gram matrix is rounding noise.
_NOISE = 1e-13


class Stretch(NamedTuple):
    """The square root of a metric: it scales each orthonormal column of `axes` by its gain, and all other
    directions by `rest`."""

    axes: np.ndarray
    gains: np.ndarray
    rest: float = 1.0

    @staticmethod
    def identity(dimension: int) -> "Stretch":
        return Stretch(np.empty((dimension, 0)), np.empty(0))

    @staticmethod
    def of(matrix: np.ndarray, axes: np.ndarray) -> "Stretch":
        """For the metric that is `matrix` in the coordinates of `axes`, and Euclidean across them."""
        values, vectors = np.linalg.eigh(matrix)
        return Stretch(axes @ vectors, np.sqrt(np.maximum(values, np.finfo(float).eps * values[-1])))

    def inverse(self) -> "Stretch":
        return Stretch(self.axes, 1 / self.gains, 1 / self.rest)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        stretched = (vectors @ self.axes * (self.gains - self.rest)) @ self.axes.T
        stretched += vectors if self.rest == 1 else self.rest * vectors
        return stretched


def leading_eigenpairs(gram: np.ndarray, rank: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Values, largest first, and vectors in columns. Those of the null space are left out."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > _NOISE * values.max(initial=0))[::-1][:rank]
    return values[kept], vectors[:, kept]


def principal_axes(rows: np.ndarray, rank: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """`leading_eigenpairs` of rowsᵀ rows, through the smaller of the two Gram matrices."""
    if len(rows) >= rows.shape[1]:
        return leading_eigenpairs(rows.T @ rows, rank)
    values, vectors = leading_eigenpairs(rows @ rows.T, rank)
    return values, np.linalg.qr(rows.T @ vectors)[0]


def leading_axes(rows: np.ndarray, rank: int, progress: Progress) -> np.ndarray:
    """The principal axes. Of a large table they are approximate, by subspace iteration from a fixed start:
    one exact decomposition would take seconds, with no chance to cancel."""
    if min(rows.shape) <= 4 * rank:
        return principal_axes(rows, rank)[1]
    values, axes = randomised_pca(rows, rank, oversampling=rank // 4, iterations=3, progress=progress)
    return axes[:, values > _NOISE * values[0]]


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m), for ranking. Rows that coincide up to the product's rounding get exactly 0."""
    centre = second.sum(axis=0) / max(len(second), 1)
    first, second = first - centre, second - centre
    sizes = squared_lengths(first)[:, None] + squared_lengths(second)
    table = first @ (-2 * second.T)
    table += sizes
    sizes *= _NOISE
    table[table <= sizes] = 0
    return table


def nearest_columns(table: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's few smallest entries, in order. Those entries become infinite."""
    rows, found = np.arange(len(table)), []
    for _ in range(count):
        columns = table.argmin(axis=1)
        found.append(np.where(table[rows, columns] < np.inf, columns, -1))
        table[rows, columns] = np.inf
    return np.column_stack(found)
