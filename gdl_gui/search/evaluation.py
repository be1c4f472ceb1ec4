"""The paper's experiment (section 4.3) on any matrices: hold out 5% as queries and compare the methods."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.arguments import require_count
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.accuracy import is_correct, recall
from gdl_gui.search.collection import Collection
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import (
    DEFAULT_COVERAGE,
    EXACT_METHODS,
    HASHED_METHODS,
    METHODS,
    checked_coverage,
    checked_methods,
)
from gdl_gui.search.searcher import Searcher
from gdl_gui.spd.factors import as_doubles, as_stack, factorize

_NEIGHBOURS = 10
_FEWEST = 20
# Their answers are exact by construction, and more would take longer than all other methods together.
_SLOW_EXACT_QUERIES = 40


class MethodScore(NamedTuple):
    method: str
    # Equation (16).
    accuracy: float
    # The share of the true ten nearest that were returned.
    recall: float
    # The share of the database that was shortlisted or, by a method that needs no shortlist, measured.
    coverage: float
    # The median, for one query a call.
    milliseconds: float
    # The share of queries that got no answer at all.
    empty: float


def evaluate(
    S: Any, methods: Iterable[str] = METHODS, coverage: float = DEFAULT_COVERAGE, max_queries: int = 200
) -> list[MethodScore]:
    """Holds out 5% of the matrices as queries, and returns a `MethodScore` for each search method.

    S: (n, p, p) SPD matrices, at least 20.
    methods: their names, as for `SPDIndex`; by default all.
    coverage: the share of the matrices that an approximate method is to shortlist.
    max_queries: the most held-out matrices to search for.
    """
    return evaluate_factors(factorize(as_stack(S)), methods, coverage, max_queries)


def evaluate_factors(
    factors: np.ndarray,
    methods: Iterable[str] = METHODS,
    coverage: float = DEFAULT_COVERAGE,
    max_queries: int = 200,
    dictionary: Dictionary | None = None,
    progress: Progress = silent,
) -> list[MethodScore]:
    """`evaluate`, for packed `factors`. Without a `dictionary`, one is trained if a method needs it."""
    require_count(max_queries=max_queries)
    coverage = checked_coverage(coverage)
    if len(factors) < _FEWEST:
        raise InputError(f"Holding out 5% needs at least {_FEWEST} matrices; there are {len(factors)}.")
    order = np.random.default_rng(0).permutation(len(factors))
    held = len(order) // 20
    queries = as_doubles(factors[order[: min(held, max_queries)]])
    return compare_methods(factors[order[held:]], queries, methods, coverage, dictionary, progress)


def compare_methods(
    database: np.ndarray,
    queries: np.ndarray,
    methods: Iterable[str],
    coverage: float,
    dictionary: Dictionary | None = None,
    progress: Progress = silent,
) -> list[MethodScore]:
    """Scores each method on finding `queries` in `database`, both packed factors."""
    names, table = checked_methods(methods), None
    if set(names) & set(HASHED_METHODS):
        dictionary = dictionary or DictionaryLearner().fit_factors(database, progress).dictionary_
        table = HashTable.of(dictionary, database, progress)
    searcher = Searcher(Collection.of(database, progress=progress), table, coverage)
    truth = np.array([searcher.collection.nearest(query, _NEIGHBOURS).distances for query in queries])
    return [_score(searcher, name, queries, truth, progress) for name in names]


def _score(
    searcher: Searcher, method: str, queries: np.ndarray, truth: np.ndarray, progress: Progress
) -> MethodScore:
    searcher.prepare(method, progress)
    if method in ("tree", "scan"):
        queries, truth = queries[:_SLOW_EXACT_QUERIES], truth[:_SLOW_EXACT_QUERIES]
    returned, seconds, covered = np.full(truth.shape, np.inf), [], []
    for number, query in enumerate(queries):
        progress(Step(f"Evaluating {method}", number, len(queries)))
        start = time.perf_counter()
        found = searcher.nearest(method, query, _NEIGHBOURS)
        seconds.append(time.perf_counter() - start)
        returned[number, : len(found.rows)] = found.distances
        exact = method in EXACT_METHODS
        covered.append(found.compared if exact else len(searcher.shortlist(method, query, _NEIGHBOURS)))
    return MethodScore(
        method,
        float(is_correct(truth[:, 0], returned[:, 0]).mean()),
        recall(truth, returned),
        float(np.mean(covered)) / len(searcher.collection.factors),
        1000 * float(np.median(seconds)),
        float(np.isinf(returned[:, 0]).mean()),
    )
