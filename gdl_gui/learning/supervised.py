"""Learning from labels: the sample, and the validation that chooses a strategy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import map_watched
from gdl_gui.learning.inputs import as_classes
from gdl_gui.learning.linear import Stretch, leading_axes, nearest_columns, squared_distances
from gdl_gui.learning.neighbours import Examples
from gdl_gui.learning.strategies import STRATEGIES, Strategy, learn_root

SAMPLE_SIZE = 3000
MAX_AXES = 256
_FOLDS = 4
_ENOUGH_HELD_OUT = 700
_RANKS_JUDGED = 5
# The best of six strategies often gains one standard error by luck, even on labels that mean nothing.
_ERRORS_ABOVE_CHANCE = 3
_CLASSMATES_KEPT_TOGETHER = 12
# Embedded between two chances to cancel.
_ENTRIES_AT_ONCE = 250_000
_LEARNING = Step("Learning the metric")


class _Split(NamedTuple):
    training: Examples
    held: Examples
    # Squared distances from held to training rows in the directions that no strategy reweights.
    unweighted: np.ndarray


@dataclass(frozen=True)
class LearningReport:
    """Precision is the share of classmates among a held-out row's k nearest training rows, averaged over
    k = 1 to 5 (fewer in a small class). `precision_after` is the best strategy's, adopted or not."""

    precision_before: float = 0.0
    precision_after: float = 0.0
    # Whether that clearly beat both no learning and chance. If not, the result is the unlearned metric.
    helped: bool = False
    # 0 if the labels left nothing to test on: one class, or no class with two members.
    held_out: int = 0
    rows_used: int = 0
    constraints: str = ""
    slack_weight: float = 0.0
    whitening: float = 0.0


def learn_from_labels(
    vectors_of: Callable[[np.ndarray], np.ndarray],
    count: int,
    labels: Any,
    groups: Any,
    random_state: int | None,
    progress: Progress,
) -> tuple[Stretch, LearningReport]:
    """The learned metric's root, or the identity if no strategy helps, and the report.

    vectors_of: the (m, d) vectors of some row numbers. It is asked only for the sampled rows.
    count: how many rows there are.
    labels, groups, random_state, progress: as for `LogDetMetric`.
    """
    if not count:
        raise InputError("There are no labelled rows to learn from.")
    random = np.random.default_rng(random_state)
    classes = as_classes(labels, count)
    units = np.arange(count) if groups is None else _units(classes, as_classes(groups, count, "groups"))
    rows = _sample(classes, random)

    def keep_watch(_: Step = _LEARNING) -> None:
        progress(_LEARNING)

    vectors = _centred_vectors(vectors_of, rows, keep_watch)
    axes = leading_axes(vectors, MAX_AXES, keep_watch)
    examples = Examples(vectors @ axes, classes[rows], units[rows])
    keep_watch()
    left_out = vectors - examples.vectors @ axes.T
    splits = []
    for training, held in _folds(examples, random):
        keep_watch()
        unweighted = squared_distances(left_out[held], left_out[training])
        splits.append(_Split(examples.take(training), examples.take(held), unweighted))
    if not splits or not axes.size:
        return Stretch.identity(len(axes)), LearningReport(rows_used=len(rows))

    strategy, report = _best_strategy(splits, len(rows), progress)
    if not report.helped:
        return Stretch.identity(len(axes)), report
    root = learn_root(strategy, examples, keep_watch)
    return Stretch.of(root @ root.T, axes), report


def _centred_vectors(
    vectors_of: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, progress: Progress
) -> np.ndarray:
    stride, parts = 1 + _ENTRIES_AT_ONCE // vectors_of(rows[:1]).size, []
    for first in range(0, len(rows), stride):
        progress(_LEARNING)
        parts.append(vectors_of(rows[first : first + stride]))
    vectors = np.concatenate(parts)
    vectors -= vectors.mean(axis=0)
    return vectors


def _best_strategy(
    splits: list[_Split], rows_used: int, progress: Progress
) -> tuple[Strategy, LearningReport]:
    precisions: dict[Strategy, np.ndarray] = {}

    def test(strategy: Strategy, watch: Progress) -> None:
        precisions[strategy] = np.concatenate(
            [_precisions(learn_root(strategy, split.training, watch), split) for split in splits]
        )

    unlearned = np.eye(splits[0].held.vectors.shape[1])
    before = np.concatenate([_precisions(unlearned, split) for split in splits])
    map_watched(test, STRATEGIES, _LEARNING.stage, progress)
    best = max(STRATEGIES, key=lambda strategy: precisions[strategy].mean())
    after = precisions[best]
    chance = np.concatenate([_chance_precisions(split) for split in splits])
    helped = _exceeds(after, before, 1) and _exceeds(after, chance, _ERRORS_ABOVE_CHANCE)
    return best, LearningReport(
        precision_before=float(before.mean()),
        precision_after=float(after.mean()),
        helped=helped,
        held_out=len(before),
        rows_used=rows_used,
        constraints=best.name,
        slack_weight=best.slack_weight,
        whitening=best.whitening,
    )


def _exceeds(precisions: np.ndarray, others: np.ndarray, standard_errors: float) -> bool:
    gains = precisions - others
    return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)) + 1e-9)


def _units(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The groups, except that a class within a single one is split by row: it could not be tested at all."""
    spread = np.bincount(np.unique(np.column_stack([classes, groups]), axis=0)[:, 0])
    return np.where(spread[classes] > 1, groups, groups.max() + 1 + np.arange(len(groups)))


def shuffled_ranks(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Numbers the members of each class from 0, in random order."""
    order = np.lexsort((random.random(len(classes)), classes))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _sample(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The classes take turns to give a dozen rows: rare ones are kept, and every row has classmates."""
    sizes = np.bincount(classes)
    turns = shuffled_ranks(classes, random) // _CLASSMATES_KEPT_TOGETHER
    order = np.lexsort((random.permutation(len(sizes))[classes], turns, sizes[classes] == 1))
    return order[:SAMPLE_SIZE]


def _folds(examples: Examples, random: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Masks of the training and the held-out rows. Groups are dealt to the folds class by class."""
    classes = examples.classes
    _, firsts, owners = np.unique(examples.groups, return_index=True, return_inverse=True)
    order = np.lexsort((random.random(len(firsts)), classes[firsts]))
    fold_of = (np.argsort(order) % _FOLDS)[owners]
    folds = []
    for fold in range(_FOLDS):
        training = fold_of != fold
        held = ~training & np.isin(classes, classes[training])
        if held.any() and np.ptp(classes[training]):
            folds.append((training, held))
        if sum(held.sum() for _, held in folds) >= _ENOUGH_HELD_OUT:
            break
    return folds


def _precisions(root: np.ndarray, split: _Split) -> np.ndarray:
    training, held, unweighted = split
    table = squared_distances(held.vectors @ root, training.vectors @ root) + unweighted
    hits = training.classes[nearest_columns(table, _RANKS_JUDGED)] == held.classes[:, None]
    ranks = np.arange(1, _RANKS_JUDGED + 1)
    judged = ranks <= np.bincount(training.classes)[held.classes, None]
    return (hits.cumsum(axis=1) / ranks * judged).sum(axis=1) / judged.sum(axis=1)


def _chance_precisions(split: _Split) -> np.ndarray:
    """What a random ranking would give."""
    return np.bincount(split.training.classes)[split.held.classes] / len(split.training.classes)
