"""Locality-sensitive hashing under a learned metric or kernel."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gdl_gui.base.arguments import FUNCTION, require, require_count
from gdl_gui.base.errors import InputError
from gdl_gui.base.estimator import Estimator
from gdl_gui.learning.inputs import as_vectors

_BITS = 32


def _unchanged(items: Any) -> Any:
    return items


class HyperplaneIndex(Estimator):
    """Approximate neighbours by random hyperplanes in a learned space.

    Two items share a bit with probability 1 − θ/π, where θ is their learned angle seen from the mean.

    transform: takes items to (n, d) vectors, as that of a fitted `LogDetMetric`, `LogDetKernel` or
        `OnlineMetric` does. By default the items are vectors already, as at the end of a pipeline.
    tables: how many times the items are hashed, each time to a 32-bit key by which they are sorted.
    window: how many items round its own place in each table a query measures.
    random_state: seeds the hyperplanes.
    """

    _inputs = ("matrices", "vectors")

    def __init__(
        self,
        transform: Callable[[Any], np.ndarray] = _unchanged,
        tables: int = 24,
        window: int = 16,
        random_state: int | None = 0,
    ) -> None:
        self.transform, self.tables, self.window, self.random_state = transform, tables, window, random_state

    def fit(self, items: Any, y: Any = None) -> Self:
        """Indexes items, in place of any earlier ones. Returns the index.

        items: n of whatever `transform` takes.
        y: ignored.
        """
        require(FUNCTION, transform=self.transform)
        require_count(tables=self.tables, window=self.window)
        vectors = as_vectors(self.transform(items), "The items")
        if not len(vectors):
            raise InputError("There are no items to index.")
        random = np.random.default_rng(self.random_state)
        self._vectors, self._mean = vectors, vectors.mean(axis=0)
        self._normals = random.normal(size=(self.tables, vectors.shape[1], _BITS))
        keys = self._keys(vectors).T
        self._orders, self._sorted_keys = np.argsort(keys, kind="stable"), np.sort(keys)
        self.n_features_in_ = vectors.shape[1]
        return self

    def keys(self, items: Any) -> np.ndarray:
        """Returns (n, tables) uint32 keys, with one bit for each hyperplane.

        items: n of whatever `transform` takes.
        """
        return self._keys(self._embed(items))

    def kneighbors(self, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns (m, k) learned distances and row numbers, nearest first. Short rows end in inf and −1.

        queries: m of whatever `transform` takes.
        k: how many to find for each.
        """
        require_count(k=k)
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
        self._require_fitted()
        return as_vectors(self.transform(items), "The queries", self._vectors.shape[1])

    def _keys(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._mean
        packed = [np.packbits(centred @ normals > 0, axis=1).view(">u4") for normals in self._normals]
        return np.hstack(packed).astype(np.uint32)
