"""Kernel learning: K = Φ A Φᵀ for K₀ = Φ Φᵀ, which makes it metric learning in the coordinates Φ."""

from typing import Any, Self

import numpy as np

from gdl_gui.base.arguments import WHOLE_NUMBER, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.estimator import Transformer
from gdl_gui.base.progress import Progress, silent
from gdl_gui.learning.constraints import Constraints, require_constraints
from gdl_gui.learning.inputs import as_kernel, as_vectors
from gdl_gui.learning.linear import Stretch, leading_eigenpairs, squared_lengths
from gdl_gui.learning.projections import bregman_projections
from gdl_gui.learning.supervised import LearningReport, learn_from_labels

# An upper bound that the fixed part of K₀ already breaks asks the learned part to shrink to this share.
_SMALLEST_SHARE = 0.05


class LogDetKernel(Transformer):
    """Learns the kernel nearest to K₀ in LogDet divergence, and extends it to unseen points.

    rank: reweight only this many leading eigenvectors of K₀, at O(rank²) a projection. None takes all.
    keep_base: with a rank, the result is K₀ plus a matrix of that rank. If false, it is itself of that rank.
    random_state: seeds the sample and the folds of `fit`.

    After fitting, `kernel_` is the learned (n, n) matrix.
    """

    _inputs, _needs_labels = ("kernel",), True

    def __init__(self, rank: int | None = None, keep_base: bool = True, random_state: int | None = 0) -> None:
        self.rank, self.keep_base, self.random_state = rank, keep_base, random_state

    @property
    def kernel_(self) -> np.ndarray:
        self._require_fitted()
        return self.extend(self._base, self._base, self._base)

    def fit(self, K0: Any, y: Any, progress: Progress = silent, groups: Any = None) -> Self:
        """Learns from labels as `LogDetMetric` does, with the same `report_`. Returns the learner.

        K0: (n, n) positive semidefinite similarities of the training points.
        y: (n,) labels, all numbers or all text.
        progress: called with each step; it cancels by raising `Cancelled`.
        groups: (n,) such as each point's picture or subject. The points of a group are held out together.
        """
        base, projection = self._decompose(K0)
        stretch, report = learn_from_labels(
            lambda rows: base[rows] @ projection, len(base), y, groups, self.random_state, progress
        )
        return self._adopt(base, projection, stretch, report)

    def fit_constraints(
        self, K0: Any, constraints: Constraints, slack_weight: float = 1.0, **options: Any
    ) -> Self:
        """Learns under constraints on the kernel. Returns the learner.

        K0: (n, n) positive semidefinite similarities of the training points.
        constraints: `Constraints` in n dimensions, in which point i is row i of the identity.
        slack_weight, options: as for `bregman_projections`.
        """
        require_constraints(constraints)
        base, projection = self._decompose(K0)
        if constraints.dimension != len(base):
            raise InputError(f"The constraints are on {constraints.dimension} points, not on {len(base)}.")
        points = base @ projection
        shorter = constraints.shorter @ points
        longer = constraints.longer @ points
        bounds = constraints.bounds
        if self.keep_base and self.rank is not None:
            bounds = -constraints.excess(base - points @ points.T)
            # Slack scales a bound, so the bound must keep its sign.
            least = _SMALLEST_SHARE * squared_lengths(shorter)
            bounds = np.where((constraints.bounds > 0) & (bounds <= 0), least, bounds)
        solution = bregman_projections(Constraints(shorter, longer, bounds), None, slack_weight, **options)
        stretch = Stretch.of(solution.matrix, np.eye(points.shape[1]))
        return self._adopt(base, projection, stretch, LearningReport())

    def transform(self, to_training: Any) -> np.ndarray:
        """Returns (m, r) learned coordinates, without the part of K₀ that is not reweighted.

        to_training: (m, n) values of K₀ between any points and the training points.
        """
        return self._coordinates(to_training)[1]

    def extend(self, first: Any, second: Any, between: Any = None) -> np.ndarray:
        """Returns the (a, b) learned kernel between any two sets: K₀(x, y) + Σ θᵢⱼ K₀(x, xᵢ) K₀(y, xⱼ).

        first, second: (a, n) and (b, n) values of K₀ between each set and the training points.
        between: (a, b) values of K₀ between the two sets; needed with `keep_base`.
        """
        (x, learned_x), (y, learned_y) = self._coordinates(first), self._coordinates(second)
        learned = learned_x @ learned_y.T
        if not self.keep_base:
            return learned
        if between is None or np.shape(between) != learned.shape:
            raise InputError(f"The base kernel between the two sets is needed, with shape {learned.shape}.")
        return as_vectors(between, "The base kernel") + learned - x @ y.T

    def _adopt(
        self, base: np.ndarray, projection: np.ndarray, stretch: Stretch, report: LearningReport
    ) -> Self:
        self._base, self._projection, self._stretch = base, projection, stretch
        self.report_, self.n_features_in_ = report, len(base)
        return self

    def _coordinates(self, to_training: Any) -> tuple[np.ndarray, np.ndarray]:
        self._require_fitted()
        plain = as_vectors(to_training, "The base kernel", len(self._base)) @ self._projection
        return plain, self._stretch.apply(plain)

    def _decompose(self, K0: Any) -> tuple[np.ndarray, np.ndarray]:
        """K₀, and the matrix that takes its rows to Φ."""
        require_or_none(WHOLE_NUMBER, rank=self.rank)
        if self.rank is not None and self.rank < 1:
            raise InputError(f"The rank must be at least 1, not {self.rank}.")
        base = as_kernel(K0)
        values, vectors = leading_eigenpairs(base)
        # The positive eigenvalues exceed the trace by just as much as there are negative ones.
        if not len(values) or values.sum() - np.trace(base) > 1e-5 * values.sum():
            raise InputError("The kernel must be positive semidefinite and not zero.")
        return base, (vectors / np.sqrt(values))[:, : self.rank]
