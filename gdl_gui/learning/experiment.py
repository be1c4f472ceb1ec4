"""The image-recognition experiment of Dhillon et al.: 1-NN before and after learning."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.learning.inputs import as_classes, as_kernel
from gdl_gui.learning.kernel import LogDetKernel
from gdl_gui.learning.linear import squared_distances
from gdl_gui.learning.metric import LogDetMetric
from gdl_gui.learning.supervised import SAMPLE_SIZE, shuffled_ranks

EXAMPLES_PER_CLASS = (5, 10, 15, 30)
_MOST_TESTED = 2000


class Outcome(NamedTuple):
    examples_per_class: int
    # "metric" or "kernel".
    method: str
    original_accuracy: float
    learned_accuracy: float


def nearest_neighbour_experiment(
    factors: np.ndarray, labels: Any, kernel: Any = None, progress: Progress = silent
) -> list[Outcome]:
    """Trains on 5, 10, 15 and 30 random examples of each class, and labels the rest by their nearest.

    Classes with no example to spare sit a size out, and a size left with under two classes is omitted.
    Training takes at most 3,000 rows, by dropping classes, and testing 2,000. `kernel` is an (n, n) K₀.
    """
    classes = as_classes(labels, len(factors))
    base = None if kernel is None else as_kernel(kernel, len(factors))
    outcomes = []
    for size, training, tested in _splits(classes):
        stage = Step("Testing learned distances", EXAMPLES_PER_CLASS.index(size), len(EXAMPLES_PER_CLASS))

        def report(_: Step, stage: Step = stage) -> None:
            progress(stage)

        known = classes[training]
        tables = {"metric": _metric_tables(factors[training], known, factors[tested], report)}
        if base is not None:
            own, across = base[np.ix_(training, training)], base[np.ix_(tested, training)]
            tables["kernel"] = _kernel_tables(own, known, across, report)
        for method, pair in tables.items():
            accuracies = (float(np.mean(known[table.argmin(axis=1)] == classes[tested])) for table in pair)
            outcomes.append(Outcome(size, method, *accuracies))
    return outcomes


def _splits(classes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    random = np.random.default_rng(0)
    ranks, sizes = shuffled_ranks(classes, random), np.bincount(classes)
    for size in EXAMPLES_PER_CLASS:
        chosen = random.permutation(np.flatnonzero(sizes > size))[: SAMPLE_SIZE // size]
        if len(chosen) > 1:
            taking_part = np.isin(classes, chosen)
            tested = random.permutation(np.flatnonzero(taking_part & (ranks >= size)))[:_MOST_TESTED]
            yield size, np.flatnonzero(taking_part & (ranks < size)), tested


def _metric_tables(
    training: np.ndarray, classes: np.ndarray, tested: np.ndarray, progress: Progress
) -> list[np.ndarray]:
    metric = LogDetMetric().fit_factors(training, classes, progress).metric_
    return [squared_distances(embed(tested), embed(training)) for embed in (metric.tangents, metric.embed)]


def _kernel_tables(
    own: np.ndarray, classes: np.ndarray, across: np.ndarray, progress: Progress
) -> list[np.ndarray]:
    """Squared distances less K(x, x), which is the same along a row."""
    learner = LogDetKernel().fit(own, classes, progress)
    return [np.diag(own) - 2 * across, np.diag(learner.kernel_) - 2 * learner.extend(across, own, across)]
