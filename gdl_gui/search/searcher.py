"""One collection, searched by any method."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.search.baselines import HashBaseline
from gdl_gui.search.collection import EVERY_ROW, Collection, Neighbours
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import BASELINES, DEFAULT_COVERAGE, EXACT_METHODS
from gdl_gui.search.metric_tree import MetricTree

# The results that a stream's shortlist must have room for, however small the library: a page of them.
STREAMED = 50


class Searcher:
    """Queries are packed factors, and methods are named as in `METHODS`. Any thread may call it.

    collection: the matrices.
    table: their codes, which only the methods in `HASHED_METHODS` need.
    coverage: the share of the rows that an approximate method is to shortlist.
    random_state: seeds the tree and the baselines.
    """

    def __init__(
        self,
        collection: Collection,
        table: HashTable | None,
        coverage: float = DEFAULT_COVERAGE,
        random_state: int | None = 0,
    ) -> None:
        self.collection, self.table, self.coverage = collection, table, coverage
        self._random_state = random_state
        self._structures: dict[str, Any] = {}
        self._building = threading.Lock()

    def prepare(self, method: str, progress: Progress = silent) -> Any:
        """The tree or the baseline's tables, built once."""
        with self._building:
            if method not in self._structures and (method == "tree" or method in BASELINES):
                factors, random = self.collection.factors, np.random.default_rng(self._random_state)
                self._structures[method] = (
                    MetricTree(factors, random, progress)
                    if method == "tree"
                    else HashBaseline(method, factors, self.coverage, random, progress)
                )
            return self._structures.get(method)

    def shortlist(
        self, method: str, query: np.ndarray, k: int, allowed: np.ndarray = EVERY_ROW
    ) -> np.ndarray:
        """The allowed rows, ascending, that an approximate method goes on to rank.

        "nested" and "multiprobe" give `coverage` of the allowed rows, but at least 2k.
        """
        if method in BASELINES:
            rows = self.prepare(method).candidates(query)
        elif self.table is None:
            raise InputError(f"The {method} method needs a dictionary; train one first.")
        elif method == "bucket":
            rows = self.table.bucket(self.table.dictionary.encode(query[None]).tuple_of(0))
        else:
            total = int(np.count_nonzero(allowed)) if len(allowed) else len(self.collection.factors)
            choose = self.table.look_up if method == "nested" else self.table.probe
            count = max(int(self.coverage * total), 2 * k)
            return choose(self.table.dictionary.encode(query[None]), count, allowed)
        return rows[allowed[rows]] if len(allowed) else rows

    def nearest(
        self, method: str, query: np.ndarray, k: int, allowed: np.ndarray = EVERY_ROW, radius: float = np.inf
    ) -> Neighbours:
        """At most `k` rows within `radius` of `query`, by that `method`.

        allowed: a boolean for each row; if it is empty, all are allowed.
        """
        if method not in EXACT_METHODS:
            shortlist = self.shortlist(method, query, k if radius == np.inf else 1, allowed)
            return self.collection.among(shortlist, query, k, radius)
        if method == "tree":
            return self.prepare(method).nearest(query, k, allowed, radius)
        if method == "scan":
            rows = np.flatnonzero(allowed) if len(allowed) else np.arange(len(self.collection.factors))
            return self.collection.scan(rows, query, k, radius)
        return self.collection.nearest(query, k, allowed, radius)


class Stream:
    """Rows in order of distance, for a reader who does not know how many it will need.

    The reader may clear entries of `allowed` at any time; those rows are then neither measured nor returned.
    An approximate method's stream ends with its shortlist, whose length does not depend on `batch`.
    """

    def __init__(
        self, searcher: Searcher, method: str, query: np.ndarray, allowed: np.ndarray, batch: int
    ) -> None:
        self.compared = self.shortlisted = 0
        self.allowed = allowed
        if method not in EXACT_METHODS:
            self.allowed = np.zeros_like(allowed)
            rows = searcher.shortlist(method, query, STREAMED, allowed)
            self.allowed[rows] = True
            self.shortlisted, method = len(rows), "exact"
        self._searcher, self._method, self._query, self._batch = searcher, method, query, batch

    def __iter__(self) -> Iterator[tuple[float, int]]:
        """Goes on from the last row that was read."""
        batch = self._batch
        while True:
            found = self._searcher.nearest(self._method, self._query, batch, self.allowed)
            self.compared += found.compared
            for distance, row in zip(found.distances.tolist(), found.rows.tolist(), strict=True):
                if self.allowed[row]:
                    self.allowed[row] = False
                    yield distance, row
            if len(found.rows) < batch:
                return
            batch = min(2 * batch, 4096)
