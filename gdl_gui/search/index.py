"""Nearest neighbours among plain SPD matrices."""

import io
import operator
from typing import Any, Self

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, read_archive, replacing, write_archive
from gdl_gui.base.threads import core_count, map_slices
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.collection import EVERY_ROW, Collection
from gdl_gui.search.exact import nearest_into
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import DEFAULT_COVERAGE, DEFAULT_METHOD, HASHED_METHODS, checked_method
from gdl_gui.search.searcher import Searcher
from gdl_gui.spd.factors import are_factors, as_stack, factorize

FORMAT_VERSION = 1


class SPDIndex:
    """Finds the nearest of (n, p, p) matrices under the geodesic distance.

    `method` is "exact", "tree" or "scan", which give the true nearest, or "multiprobe", "bucket", "l2lsh",
    "ham", "vec" or "klsh", which rank a shortlist of about `coverage` of the matrices. "multiprobe" and
    "bucket" use `dictionary`, a DictionaryLearner, and fit it if it is not fitted yet.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        dictionary: DictionaryLearner | None = None,
        coverage: float = DEFAULT_COVERAGE,
        random_state: int | None = 0,
    ) -> None:
        if not 0 < coverage <= 1:
            raise InputError(f"Coverage must be above 0 and at most 1, not {coverage}.")
        self.method, self.dictionary = checked_method(method), dictionary
        self.coverage, self.random_state = coverage, random_state
        self._searcher: Searcher | None = None
        self._side = 0

    def __len__(self) -> int:
        return len(self._searcher.collection.factors) if self._searcher else 0

    def fit(self, S: Any) -> Self:
        return self._start(factorize(as_stack(S)))

    def add(self, S: Any) -> Self:
        """Appends matrices; their indices follow the earlier ones. The dictionary stays as it is."""
        if self._searcher is None:
            return self.fit(S)
        collection, table = self._searcher.collection, self._searcher.table
        factors = np.concatenate([collection.factors, factorize(as_stack(S, side=self._side))])
        self._searcher = Searcher(
            collection.grown(factors), table and table.grown(factors), self.coverage, self.random_state
        )
        return self

    def kneighbors(self, Q: Any, k: int = 10, return_compared: bool = False) -> tuple[np.ndarray, ...]:
        """(m, k) distances and indices for the (m, p, p) stack Q, nearest first and ties by index.

        Short rows end in inf and −1. `return_compared` adds each query's number of geodesic evaluations.
        """
        searcher, queries = self._fitted(), factorize(as_stack(Q, "Q", self._side), "Q")
        if operator.index(k) < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        count, bounds, factors = len(queries), searcher.collection.bounds, searcher.collection.factors
        distances = np.empty((count, k))
        rows = np.empty((count, k), np.int64)
        compared = np.empty(count, np.int64)

        def search(part: slice) -> None:
            if self.method == "exact":
                outputs = distances[part], rows[part], compared[part]
                nearest_into(*bounds, factors, EVERY_ROW, queries[part], np.inf, *outputs)
                return
            distances[part], rows[part] = np.inf, -1
            for number in range(part.start, part.stop):
                found = searcher.nearest(self.method, queries[number], k)
                filled = number, slice(len(found.rows))
                distances[filled], rows[filled], compared[number] = found

        map_slices(search, count, self._grain(count))
        return (distances, rows, compared) if return_compared else (distances, rows)

    def radius_neighbors(self, Q: Any, radius: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each query, the distances and indices of everything within `radius`, nearest first."""
        searcher, queries = self._fitted(), factorize(as_stack(Q, "Q", self._side), "Q")
        if not radius >= 0:
            raise InputError(f"The radius must be zero or more, not {radius}.")
        parts = map_slices(
            lambda part: [
                searcher.nearest(self.method, query, len(self), radius=radius) for query in queries[part]
            ],
            len(queries),
            self._grain(len(queries)),
        )
        return [one.distances for part in parts for one in part], [one.rows for part in parts for one in part]

    def save(self, path: PathLike) -> None:
        searcher = self._fitted()
        dictionary = np.frombuffer(searcher.table.dictionary.to_bytes() if searcher.table else b"", np.uint8)
        seed = None if self.random_state is None else int(self.random_state)
        header = {"method": self.method, "coverage": float(self.coverage), "random_state": seed}
        with replacing(path) as file:
            write_archive(
                file,
                "index",
                FORMAT_VERSION,
                header,
                factors=searcher.collection.factors,
                dictionary=dictionary,
            )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        stored = read_archive(path, "index", FORMAT_VERSION)
        if not {"method", "coverage", "random_state", "dictionary"} <= stored.keys() or not are_factors(
            stored.get("factors")
        ):
            raise InputError(f"{path} is damaged: it does not hold valid matrices.")
        index = cls(stored["method"], coverage=stored["coverage"], random_state=stored["random_state"])
        if len(stored["dictionary"]):
            index.dictionary = DictionaryLearner.of(Dictionary.read(io.BytesIO(stored["dictionary"])))
        return index._start(stored["factors"])

    def _start(self, factors: np.ndarray) -> Self:
        if not len(factors):
            raise InputError("S holds no matrices.")
        collection, table = Collection.of(factors), None
        if self.method in HASHED_METHODS:
            learner = self.dictionary or DictionaryLearner(random_state=self.random_state)
            dictionary = (learner if learner.is_fitted else learner.fit_factors(factors)).dictionary_
            if dictionary.side != collection.side:
                raise InputError(
                    f"The dictionary is for {dictionary.side}×{dictionary.side} matrices, unlike S."
                )
            table = HashTable.of(dictionary, factors)
        self._searcher = Searcher(collection, table, self.coverage, self.random_state)
        self._side = collection.side
        self._searcher.prepare(self.method)
        return self

    def _fitted(self) -> Searcher:
        if self._searcher is None:
            raise InputError("This SPDIndex is empty; call fit first.")
        return self._searcher

    def _grain(self, count: int) -> int:
        """Queries to a task: enough to be worth a thread, few enough to share out evenly."""
        least = 1 + 1000 // self._side**2
        return least if count <= least else max(least, min(256, count // (4 * core_count())))
