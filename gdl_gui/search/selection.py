"""Chooses a dictionary's size, β and ε by cross-validation of hashing accuracy (section 4.2 of the paper)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.arguments import SEVERAL, require
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.dictionary.coding import MAX_ATOMS
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.accuracy import is_correct, recall
from gdl_gui.search.collection import Collection
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import DEFAULT_COVERAGE, checked_coverage
from gdl_gui.search.searcher import Searcher
from gdl_gui.spd.factors import as_doubles, as_stack, factorize, side_of

_MULTIPLES = (2, 3, 4, 6, 10)
_TUPLE_SIZES = (6.0, 9.0)
_EPSILONS = (1e-4, 1e-3, 1e-2)
_FOLDS, _MOST_MATRICES, _QUERIES_PER_FOLD = 3, 6000, 80
_FEWEST = 30


class Trial(NamedTuple):
    """One cell of the grid, averaged over the folds."""

    n_atoms: int
    beta: float
    epsilon: float
    mean_tuple_size: float
    accuracy: float
    recall: float


class Selection(NamedTuple):
    learner: DictionaryLearner
    best: Trial
    trials: list[Trial]


def select_dictionary(
    S: Any,
    multiples: Sequence[int] = _MULTIPLES,
    coverage: float = DEFAULT_COVERAGE,
    random_state: int | None = 0,
) -> Selection:
    """Chooses a dictionary's size, β and ε by cross-validation.

    The best has tuples of 5 to 10 atoms (or comes nearest to that), then the highest multi-probe accuracy,
    then the highest recall.

    S: (n, p, p) SPD matrices, at least 30.
    multiples: dictionaries of k·p atoms are tried for each k in it.
    coverage: the share of the matrices that is shortlisted when accuracy is measured.
    random_state: seeds the folds and the training.

    Returns the best `DictionaryLearner`, fitted on all of S, its `Trial`, and the list of all trials.
    """
    return select_for_factors(factorize(as_stack(S)), multiples, coverage, random_state)


def select_for_factors(
    factors: np.ndarray,
    multiples: Sequence[int] = _MULTIPLES,
    coverage: float = DEFAULT_COVERAGE,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Selection:
    """`select_dictionary`, for packed `factors`."""
    require(SEVERAL, multiples=multiples)
    sizes = sorted({min(multiple * side_of(factors), MAX_ATOMS) for multiple in multiples})
    if not sizes:
        raise InputError("multiples must hold at least one number.")
    coverage = checked_coverage(coverage)
    if len(factors) < _FEWEST:
        raise InputError(f"Cross-validation needs at least {_FEWEST} matrices; there are {len(factors)}.")
    sample = factors[np.random.default_rng(random_state).permutation(len(factors))[:_MOST_MATRICES]]
    folds = [_Fold(sample, number, coverage) for number in range(_FOLDS)]
    grid, trials = list(product(sizes, _TUPLE_SIZES)), []
    for done, (n_atoms, tuple_size) in enumerate(grid):

        def report(_: Step, done: int = done) -> None:
            progress(Step("Cross-validating", done, len(grid)))

        # The first fold turns the tuple size into a β, which the others then use.
        learner, scores = DictionaryLearner(n_atoms, None, random_state, n_iter=60, tuple_size=tuple_size), []
        for fold in folds:
            dictionary = learner.fit_factors(fold.collection.factors, report).dictionary_
            learner.beta = dictionary.beta
            scores.append([fold.score(replace(dictionary, epsilon=epsilon)) for epsilon in _EPSILONS])
        means = zip(_EPSILONS, np.mean(scores, axis=0).tolist(), strict=True)
        trials += [Trial(n_atoms, dictionary.beta, epsilon, *mean) for epsilon, mean in means]
    best = max(trials, key=lambda t: (-max(abs(t.mean_tuple_size - 7.5) - 2.5, 0), t.accuracy, t.recall))
    learner = DictionaryLearner(best.n_atoms, best.beta, random_state, epsilon=best.epsilon)
    return Selection(learner.fit_factors(factors, progress), best, trials)


class _Fold:
    def __init__(self, sample: np.ndarray, number: int, coverage: float) -> None:
        held = np.arange(len(sample)) % _FOLDS == number
        self.collection, self._coverage = Collection.of(as_doubles(sample[~held])), coverage
        self._queries = as_doubles(sample[held][:_QUERIES_PER_FOLD])
        self._k = int(np.clip(coverage * len(self.collection.factors) // 2, 1, 10))
        self._truth = np.array([self.collection.nearest(query, self._k).distances for query in self._queries])

    def score(self, dictionary: Dictionary) -> tuple[float, float, float]:
        """Mean tuple size, accuracy and recall."""
        codes = dictionary.encode(self.collection.factors)
        searcher = Searcher(self.collection, HashTable(dictionary, codes), self._coverage)
        found = np.array(
            [searcher.nearest("multiprobe", query, self._k).distances for query in self._queries]
        )
        accuracy = float(is_correct(self._truth[:, 0], found[:, 0]).mean())
        return len(codes.atoms) / codes.row_count, accuracy, recall(self._truth, found)
