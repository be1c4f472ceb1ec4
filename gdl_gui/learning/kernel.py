"""Kernel learning: K = Φ A Φᵀ for K₀ = Φ Φᵀ, which makes it metric learning in the coordinates Φ."""

from typing import Any, Self

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.learning.constraints import Constraints
from gdl_gui.learning.inputs import as_kernel, as_vectors
from gdl_gui.learning.linear import Stretch, leading_eigenpairs, squared_lengths
from gdl_gui.learning.projections import bregman_projections
from gdl_gui.learning.supervised import LearningReport, learn_from_labels

# An upper bound that the fixed part of K₀ already breaks asks the learned part to shrink to this share.
_SMALLEST_SHARE = 0.05


class LogDetKernel:
    """Learns the kernel nearest to K₀ in LogDet divergence, and extends it to unseen points.

    With a `rank` r, only the r leading eigenvectors of K₀ are reweighted, at O(r²) a projection. The result
    is then K₀ plus a matrix of rank r, or with `keep_base=False` is itself of rank r.
    After fitting, `kernel_` is the learned (n, n) matrix.
    """

    def __init__(self, rank: int | None = None, keep_base: bool = True, random_state: int | None = 0) -> None:
        if rank is not None and rank < 1:
            raise InputError(f"The rank must be at least 1, not {rank}.")
        self.rank, self.keep_base, self.random_state = rank, keep_base, random_state
        self.report_ = LearningReport()
        self._base = self._projection = np.empty((0, 0))
        self._stretch: Stretch | None = None

    @property
    def kernel_(self) -> np.ndarray:
        return self.extend(self._base, self._base, self._base)

    def fit(self, K0: Any, labels: Any, progress: Progress = silent, groups: Any = None) -> Self:
        """Learns from labels as `LogDetMetric` does, with the same validation and `report_`."""
        base, projection = self._decompose(K0)
        stretch, self.report_ = learn_from_labels(
            lambda rows: base[rows] @ projection, len(base), labels, groups, self.random_state, progress
        )
        self._base, self._projection, self._stretch = base, projection, stretch
        return self

    def fit_constraints(
        self, K0: Any, constraints: Constraints, slack_weight: float = 1.0, **options: Any
    ) -> Self:
        """Learns under constraints on K, in which point i is row i of the identity.

        `options` go to `bregman_projections`.
        """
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
        self._base, self._projection, self.report_ = base, projection, LearningReport()
        self._stretch = Stretch.of(solution.matrix, np.eye(points.shape[1]))
        return self

    def transform(self, to_training: Any) -> np.ndarray:
        """Learned coordinates, from the (m, n) values of K₀ between any points and the training points.

        They leave out the part of K₀ that is not reweighted, which `extend` adds.
        """
        return self._coordinates(to_training)[1]

    def extend(self, first: Any, second: Any, between: Any = None) -> np.ndarray:
        """The (a, b) learned kernel between any two sets: K₀(x, y) + Σ θᵢⱼ K₀(x, xᵢ) K₀(y, xⱼ).

        `first` and `second` hold their K₀ with the training points; `between`, needed with `keep_base`,
        holds their K₀ with each other.
        """
        (x, learned_x), (y, learned_y) = self._coordinates(first), self._coordinates(second)
        learned = learned_x @ learned_y.T
        if not self.keep_base:
            return learned
        if between is None or np.shape(between) != learned.shape:
            raise InputError(f"The base kernel between the two sets is needed, with shape {learned.shape}.")
        return as_vectors(between, "The base kernel") + learned - x @ y.T

    def _coordinates(self, to_training: Any) -> tuple[np.ndarray, np.ndarray]:
        if self._stretch is None:
            raise InputError("This LogDetKernel has not been fitted yet; call fit first.")
        plain = as_vectors(to_training, "The base kernel", len(self._base)) @ self._projection
        return plain, self._stretch.apply(plain)

    def _decompose(self, K0: Any) -> tuple[np.ndarray, np.ndarray]:
        """K₀, and the matrix that takes its rows to Φ."""
        base = as_kernel(K0)
        values, vectors = leading_eigenpairs(base)
        # The positive eigenvalues exceed the trace by just as much as there are negative ones.
        if not len(values) or values.sum() - np.trace(base) > 1e-5 * values.sum():
            raise InputError("The kernel must be positive semidefinite and not zero.")
        return base, (vectors / np.sqrt(values))[:, : self.rank]
