"""Locality-sensitive hashing under a learned metric or kernel."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.learning.inputs import as_vectors

_BITS = 32


class HyperplaneIndex:
    """Approximate neighbours by random hyperplanes in the space that `transform` leads to.

    `transform` is that of a `LogDetMetric`, `LogDetKernel` or `OnlineMetric`. Two items share a bit with
    probability 1 − θ/π, where θ is their learned angle seen from the mean. Each table keeps the items sorted
    by a 32-bit key; a query measures only the `window` items round its own place in each.
    """

    def __init__(
        self,
        transform: Callable[[Any], np.ndarray],
        tables: int = 24,
        window: int = 16,
        random_state: int = 0,
    ) -> None:
        if tables < 1 or window < 1:
            raise InputError(f"Tables and window must be at least 1, not {tables} and {window}.")
        self.transform, self.tables, self.window, self.random_state = transform, tables, window, random_state
        self._vectors = np.empty((0, 0))

    def fit(self, items: Any) -> Self:
        vectors = as_vectors(self.transform(items), "The items")
        if not len(vectors):
            raise InputError("There are no items to index.")
        random = np.random.default_rng(self.random_state)
        self._vectors, self._mean = vectors, vectors.mean(axis=0)
        self._normals = random.normal(size=(self.tables, vectors.shape[1], _BITS))
        keys = self._keys(vectors).T
        self._orders, self._sorted_keys = np.argsort(keys, kind="stable"), np.sort(keys)
        return self

    def keys(self, items: Any) -> np.ndarray:
        """(n, tables) uint32, one bit for each hyperplane."""
        return self._keys(self._embed(items))

    def kneighbors(self, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(m, k) learned distances and row numbers. Short rows end in inf and -1."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        vectors = self._embed(queries)
        places = np.array(list(map(np.searchsorted, self._sorted_keys, self._keys(vectors).T)))
        window = min(max(self.window, k), len(self._vectors))
        starts = np.clip(places - window // 2, 0, len(self._vectors) - window)
        distances, indices = np.full((len(vectors), k), np.inf), np.full((len(vectors), k), -1)
        for row, vector in enumerate(vectors):
            found = np.unique(np.take_along_axis(self._orders, starts[:, row, None] + np.arange(window), 1))
            lengths = np.linalg.norm(self._vectors[found] - vector, axis=1)
            best = np.argsort(lengths, kind="stable")[:k]
            distances[row, : len(best)], indices[row, : len(best)] = lengths[best], found[best]
        return distances, indices

    def _embed(self, items: Any) -> np.ndarray:
        if not len(self._vectors):
            raise InputError("This HyperplaneIndex has not been fitted yet; call fit first.")
        return as_vectors(self.transform(items), "The queries", self._vectors.shape[1])

    def _keys(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._mean
        packed = [np.packbits(centred @ normals > 0, axis=1).view(">u4") for normals in self._normals]
        return np.hstack(packed).astype(np.uint32)
