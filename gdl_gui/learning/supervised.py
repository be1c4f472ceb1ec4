"""Learning from labels: the sample, the recipes tried, and the validation that chooses among them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.learning.constraints import Constraints
from gdl_gui.learning.inputs import as_classes
from gdl_gui.learning.linear import Stretch, nearest_columns, principal_axes, squared_distances
from gdl_gui.learning.neighbours import Examples, pair_constraints, relative_constraints, triplets
from gdl_gui.learning.projections import bregman_projections

SAMPLE_SIZE = 3000
MAX_AXES = 256
_FOLDS = 4
_ENOUGH_HELD_OUT = 700
_ROUNDS = 3
_SWEEPS = 5
_RANKS_JUDGED = 5
_CLASSMATES_KEPT_TOGETHER = 12


class _Recipe(NamedTuple):
    name: str
    constraints: Callable[[np.ndarray, np.ndarray], Constraints]
    slack_weight: float
    # How far the prior evens out the variance along the principal axes: 0 not at all, 1 fully.
    whitening: float = 0.0
    # It leaves alone the axes with less than this share of the mean variance, which are mostly noise.
    floor: float = 0.1


_RECIPES = (
    _Recipe("pairs", pair_constraints, 0.005),
    _Recipe("pairs", pair_constraints, 0.04),
    _Recipe("pairs", pair_constraints, 0.15, 0.3),
    _Recipe("relative", relative_constraints, 0.012),
    _Recipe("relative", relative_constraints, 0.012, 0.6),
    # For features whose units differ by orders of magnitude, such as counts.
    _Recipe("pairs", pair_constraints, 0.04, 1.0, 1e-11),
)


@dataclass(frozen=True)
class LearningReport:
    """Precision is the share of classmates among a held-out row's k nearest training rows, averaged over
    k = 1 to 5 (fewer in a small class). `precision_after` is the best recipe's, adopted or not."""

    precision_before: float = 0.0
    precision_after: float = 0.0
    # Whether the gain exceeded its standard error. If not, the result is the unlearned metric.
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
    """`vectors_of` is asked once, for the sampled rows, so that the others need never be embedded."""
    if not count:
        raise InputError("There are no labelled rows to learn from.")
    random = np.random.default_rng(random_state)
    classes = as_classes(labels, count)
    units = np.arange(count) if groups is None else _units(classes, as_classes(groups, count, "groups"))
    rows = _sample(classes, random)
    progress(Step("Learning the metric"))
    examples = Examples(vectors_of(rows), classes[rows], units[rows])
    unlearned = Stretch.identity(examples.vectors.shape[1])
    progress(Step("Learning the metric"))
    axes = principal_axes(examples.vectors - examples.vectors.mean(axis=0), MAX_AXES)[1]
    progress(Step("Learning the metric"))
    splits = _splits(examples, random)
    if not splits or not axes.size:
        return unlearned, LearningReport(rows_used=len(rows))

    steps, done = len(_RECIPES) * len(splits) + 1, 0

    def learn(recipe: _Recipe, training: Examples) -> Stretch:
        nonlocal done
        step, done = Step("Learning the metric", done, steps), done + 1
        return _learn(recipe, training, axes, lambda _: progress(step))

    before = np.concatenate([_precisions(unlearned, *split) for split in splits])
    after = [
        np.concatenate([_precisions(learn(recipe, training), training, held) for training, held in splits])
        for recipe in _RECIPES
    ]
    best = int(np.argmax(np.mean(after, axis=1)))
    recipe, gains = _RECIPES[best], after[best] - before
    helped = bool(gains.mean() > gains.std() / np.sqrt(len(gains)) + 1e-9)
    precisions = float(before.mean()), float(after[best].mean())
    report = LearningReport(
        *precisions, helped, len(before), len(rows), recipe.name, recipe.slack_weight, recipe.whitening
    )
    return learn(recipe, examples) if helped else unlearned, report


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


def _splits(examples: Examples, random: np.random.Generator) -> list[tuple[Examples, Examples]]:
    """(training, held out) pairs. Groups are dealt to the folds class by class."""
    _, firsts, owners = np.unique(examples.groups, return_index=True, return_inverse=True)
    order = np.lexsort((random.random(len(firsts)), examples.classes[firsts]))
    folds = (np.argsort(order) % _FOLDS)[owners]
    splits: list[tuple[Examples, Examples]] = []
    for fold in range(_FOLDS):
        training = examples.take(folds != fold)
        held = examples.take((folds == fold) & np.isin(examples.classes, training.classes))
        if len(held.classes) and np.ptp(training.classes):
            splits.append((training, held))
        if sum(len(each.classes) for _, each in splits) >= _ENOUGH_HELD_OUT:
            break
    return splits


def _learn(recipe: _Recipe, examples: Examples, axes: np.ndarray, progress: Progress) -> Stretch:
    """Each round finds the neighbours anew, and takes the last round's metric as its prior."""
    coordinates = examples.vectors @ axes
    variances = coordinates.var(axis=0)
    prior = (1 + variances / (recipe.floor * variances.mean() or 1)) ** (-recipe.whitening / 2)
    # The weakest axis keeps the weight of the directions left out, which must not come to dominate.
    root = np.diag(prior / prior.max())
    for _ in range(_ROUNDS):
        moved = coordinates @ root
        rows = triplets(examples._replace(vectors=moved))
        if not len(rows):
            break
        constraints = recipe.constraints(moved, rows)
        solution = bregman_projections(
            constraints, None, recipe.slack_weight, max_sweeps=_SWEEPS, progress=progress
        )
        root = Stretch.of(solution.matrix, np.eye(len(root))).apply(root)
    return Stretch.of(root @ root.T, axes)


def _precisions(stretch: Stretch, training: Examples, held: Examples) -> np.ndarray:
    table = squared_distances(stretch.apply(held.vectors), stretch.apply(training.vectors))
    hits = training.classes[nearest_columns(table, _RANKS_JUDGED)] == held.classes[:, None]
    ranks = np.arange(1, _RANKS_JUDGED + 1)
    judged = ranks <= np.bincount(training.classes)[held.classes, None]
    return (hits.cumsum(axis=1) / ranks * judged).sum(axis=1) / judged.sum(axis=1)
