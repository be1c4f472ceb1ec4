"""The ways of turning labelled rows into a metric, among which validation chooses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.learning.constraints import Constraints
from gdl_gui.learning.neighbours import Examples, pair_constraints, relative_constraints, triplets
from gdl_gui.learning.projections import bregman_projections

_ROUNDS = 3
_SWEEPS = 5


class Strategy(NamedTuple):
    name: str
    constraints: Callable[[np.ndarray, np.ndarray], Constraints]
    slack_weight: float
    # How far the prior evens out the variance along the principal axes: 0 not at all, 1 fully.
    whitening: float = 0.0
    # It leaves alone the axes with less than this share of the mean variance, which are mostly noise.
    floor: float = 0.1


STRATEGIES = (
    Strategy("pairs", pair_constraints, 0.005),
    Strategy("pairs", pair_constraints, 0.04),
    Strategy("pairs", pair_constraints, 0.15, 0.3),
    Strategy("relative", relative_constraints, 0.012),
    Strategy("relative", relative_constraints, 0.012, 0.6),
    # For features whose units differ by orders of magnitude, such as counts.
    Strategy("pairs", pair_constraints, 0.04, 1.0, 1e-11),
)


def learn_root(strategy: Strategy, examples: Examples, progress: Progress) -> np.ndarray:
    """R, for the metric R Rᵀ on rows that are coordinates along principal axes.

    Each round finds the neighbours anew, and takes the last round's metric as its prior.
    """
    variances = examples.vectors.var(axis=0)
    prior = (1 + variances / (strategy.floor * variances.mean() or 1)) ** (-strategy.whitening / 2)
    # The weakest axis keeps the weight of the directions left out, which must not come to dominate.
    root = np.diag(prior / prior.max())
    for _ in range(_ROUNDS):
        progress(Step("Finding neighbours"))
        moved = examples.vectors @ root
        rows = triplets(examples._replace(vectors=moved))
        if not len(rows):
            break
        progress(Step("Setting constraints"))
        solution = bregman_projections(
            strategy.constraints(moved, rows),
            None,
            strategy.slack_weight,
            max_sweeps=_SWEEPS,
            progress=progress,
        )
        root = root @ np.linalg.cholesky(solution.matrix)
    return root
