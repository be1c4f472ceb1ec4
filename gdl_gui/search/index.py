"""Nearest neighbours among plain SPD matrices."""

import io
from dataclasses import replace
from typing import Any, Self

import numpy as np

from gdl_gui.base.arguments import require_count
from gdl_gui.base.errors import InputError
from gdl_gui.base.estimator import Transformer
from gdl_gui.base.files import PathLike, read_archive, replacing, write_archive
from gdl_gui.base.threads import core_count, map_slices
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.collection import EVERY_ROW, Collection
from gdl_gui.search.exact import nearest_into
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import (
    DEFAULT_COVERAGE,
    DEFAULT_METHOD,
    HASHED_METHODS,
    checked_coverage,
    checked_method,
)
from gdl_gui.search.searcher import Searcher
from gdl_gui.spd.factors import are_factors, as_doubles, as_stack, factorize, side_of

FORMAT_VERSION = 1
_GRAPH_MODES = ("connectivity", "distance")


class SPDIndex(Transformer):
    """Finds the nearest of (n, p, p) matrices under the geodesic distance.

    method: "exact", "tree" or "scan" give the true nearest. "nested", "multiprobe" and "bucket" rank a
        shortlist chosen by sparse codes, and "l2lsh", "ham", "vec" and "klsh" one chosen by random hashing.
    n_neighbors: the k of the methods below, unless they are given their own.
    dictionary: the `DictionaryLearner` for sparse codes. A fitted one is used as it is; of any other, a copy
        is fitted. Either way `dictionary_` holds the result.
    coverage: the share of the matrices to shortlist, above 0 and at most 1.
    random_state: seeds the tree, the hashing and the default dictionary.
    """

    _searcher: Searcher

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        n_neighbors: int = 10,
        dictionary: DictionaryLearner | None = None,
        coverage: float = DEFAULT_COVERAGE,
        random_state: int | None = 0,
    ) -> None:
        self.method, self.n_neighbors, self.dictionary = method, n_neighbors, dictionary
        self.coverage, self.random_state = coverage, random_state

    def __len__(self) -> int:
        return len(self._searcher.collection.factors) if self.__sklearn_is_fitted__() else 0

    @property
    def dictionary_(self) -> Dictionary | None:
        """The dictionary in use, or None if the method needs none."""
        table = self._fitted().table
        return table.dictionary if table else None

    def fit(self, S: Any, y: Any = None) -> Self:
        """Indexes matrices, in place of any earlier ones. Returns the index.

        S: (n, p, p) SPD matrices.
        y: ignored.
        """
        return self._start(factorize(as_stack(S)))

    def add(self, S: Any) -> Self:
        """Appends matrices; their indices follow the earlier ones. Returns the index.

        S: (n, p, p) SPD matrices. The dictionary is not trained on them.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(S)
        collection, table = self._searcher.collection, self._searcher.table
        factors = np.concatenate([collection.factors, factorize(as_stack(S, side=collection.side))])
        self._searcher = Searcher(collection.grown(factors), table and table.grown(factors), *self._settings)
        return self

    def kneighbors(
        self, Q: Any, k: int | None = None, return_compared: bool = False
    ) -> tuple[np.ndarray, ...]:
        """Returns (m, k) distances and indices, nearest first and ties by index. Short rows end in inf, −1.

        Q: (m, p, p) queries, or one (p, p).
        k: how many to find for each; by default `n_neighbors`.
        return_compared: also return (m,) counts of the distances that were computed.
        """
        found = self._nearest(self._queries(Q), self._checked(k))
        return found if return_compared else found[:2]

    def kneighbors_graph(self, Q: Any = None, k: int | None = None, mode: str = "connectivity") -> Any:
        """Returns an (m, n) SciPy CSR matrix with an entry for each query's neighbours, nearest first.

        Q: (m, p, p) queries. None means the indexed matrices, and then none is its own neighbour.
        k: how many neighbours each has; by default `n_neighbors`.
        mode: "connectivity" stores ones, and "distance" the geodesic distances, zeros included.
        """
        from scipy.sparse import csr_matrix

        if mode not in _GRAPH_MODES:
            raise InputError(f"There is no mode {mode!r}; choose from {', '.join(_GRAPH_MODES)}.")
        queries = self._fitted().collection.factors if Q is None else self._queries(Q)
        k = self._checked(k)
        distances, rows, _ = self._nearest(queries, min(k + (Q is None), len(self)))
        kept = rows >= 0
        if Q is None:
            kept &= rows != np.arange(len(rows))[:, None]
            # Among enough copies, a matrix may not have found itself.
            kept &= kept.cumsum(axis=1) <= k
        values = distances[kept] if mode == "distance" else np.ones(kept.sum())
        starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])
        return csr_matrix((values, rows[kept], starts), shape=(len(rows), len(self)))

    def transform(self, Q: Any) -> Any:
        """Returns the (m, n) sparse distances that scikit-learn's `metric="precomputed"` takes.

        Q: (m, p, p) queries. Each gets `n_neighbors` + 1 entries, since an indexed one finds itself first.
        """
        return self.kneighbors_graph(Q, self._checked(None) + 1, "distance")

    def radius_neighbors(self, Q: Any, radius: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Returns a list of m arrays of distances and one of indices, each nearest first.

        Q: (m, p, p) queries, or one (p, p).
        radius: the greatest geodesic distance to include.
        """
        queries = self._queries(Q)
        if not radius >= 0:
            raise InputError(f"The radius must be zero or more, not {radius}.")
        searcher, k = self._searcher, len(self)
        parts = map_slices(
            lambda part: [searcher.nearest(self._method, query, k, radius=radius) for query in queries[part]],
            len(queries),
            self._grain(len(queries)),
        )
        return [one.distances for part in parts for one in part], [one.rows for part in parts for one in part]

    def save(self, path: PathLike) -> None:
        """Writes the matrices, the settings and any dictionary to the file `path`, without pickle."""
        dictionary, (coverage, seed) = self.dictionary_, self._settings
        k = self._checked(None)
        header = {"method": self._method, "coverage": coverage, "random_state": seed, "n_neighbors": k}
        with replacing(path) as file:
            write_archive(
                file,
                "index",
                FORMAT_VERSION,
                header,
                factors=self._searcher.collection.factors,
                dictionary=np.frombuffer(dictionary.to_bytes() if dictionary else b"", np.uint8),
            )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Returns the index that `save` wrote to the file `path`."""
        stored = read_archive(path, "index", FORMAT_VERSION)
        if not {"method", "coverage", "random_state", "dictionary"} <= stored.keys() or not are_factors(
            stored.get("factors")
        ):
            raise InputError(f"{path} is damaged: it does not hold valid matrices.")
        index = cls(stored["method"], coverage=stored["coverage"], random_state=stored["random_state"])
        index.n_neighbors = stored.get("n_neighbors", index.n_neighbors)
        if len(stored["dictionary"]):
            index.dictionary = DictionaryLearner.of(Dictionary.read(io.BytesIO(stored["dictionary"])))
        return index._start(stored["factors"])

    def __getstate__(self) -> dict[str, Any]:
        """The search structures hold locks and closures, so they are built again, as by `load`."""
        state = self.__dict__.copy()
        if searcher := state.pop("_searcher", None):
            state["_contents"] = searcher.collection.factors, self.dictionary_ and replace(self.dictionary_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if contents := self.__dict__.pop("_contents", None):
            self._build(as_doubles(contents[0]), contents[1])

    def _start(self, factors: np.ndarray) -> Self:
        method, coverage = checked_method(self.method), checked_coverage(self.coverage)
        if not len(factors):
            raise InputError("S holds no matrices.")
        seed = self.random_state
        # A seed is drawn only once, so that a saved or pickled index gives the same answers.
        seed = int(
            seed if isinstance(seed, int | np.integer) else np.random.default_rng(seed).integers(2**31)
        )
        dictionary = self._dictionary_for(factors, seed) if method in HASHED_METHODS else None
        self._method, self._settings = method, (coverage, seed)
        self._build(factors, dictionary)
        return self

    def _dictionary_for(self, factors: np.ndarray, seed: int) -> Dictionary:
        learner = DictionaryLearner(random_state=seed) if self.dictionary is None else self.dictionary
        if not hasattr(learner, "fit_factors"):
            raise InputError(f"dictionary must be a DictionaryLearner, not {type(learner).__name__}.")
        if not learner.is_fitted:
            learner = DictionaryLearner(**learner.get_params()).fit_factors(factors)
        if (side := learner.dictionary_.side) != side_of(factors):
            raise InputError(f"The dictionary is for {side}×{side} matrices, unlike S.")
        return learner.dictionary_

    def _build(self, factors: np.ndarray, dictionary: Dictionary | None) -> None:
        table = HashTable.of(dictionary, factors) if dictionary else None
        self._searcher = Searcher(Collection.of(factors), table, *self._settings)
        self.n_features_in_ = side_of(factors)
        self._searcher.prepare(self._method)

    def _fitted(self) -> Searcher:
        self._require_fitted()
        return self._searcher

    def _queries(self, Q: Any) -> np.ndarray:
        self._require_fitted()
        return factorize(as_stack(Q, "Q", self.n_features_in_), "Q")

    def _checked(self, k: int | None) -> int:
        k = self.n_neighbors if k is None else k
        # Checking against a protocol is slow beside a small query.
        if type(k) is not int or k < 1:
            require_count(k=k)
        return int(k)

    def _nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
        searcher = self._searcher
        count, bounds, factors = len(queries), searcher.collection.bounds, searcher.collection.factors
        distances = np.empty((count, k))
        rows = np.empty((count, k), np.int64)
        compared = np.empty(count, np.int64)

        def search(part: slice) -> None:
            if self._method == "exact":
                outputs = distances[part], rows[part], compared[part]
                nearest_into(*bounds, factors, EVERY_ROW, queries[part], np.inf, *outputs)
                return
            distances[part], rows[part] = np.inf, -1
            for number in range(part.start, part.stop):
                found = searcher.nearest(self._method, queries[number], k)
                filled = number, slice(len(found.rows))
                distances[filled], rows[filled], compared[number] = found

        map_slices(search, count, self._grain(count))
        return distances, rows, compared

    def _grain(self, count: int) -> int:
        """Queries to a task: enough to be worth a thread, few enough to share out evenly."""
        least = 1 + 1000 // self.n_features_in_**2
        return least if count <= least else max(least, min(256, count // (4 * core_count())))
