"""Successive Bregman projections under the LogDet divergence: the one solver behind every learner here.

It minimises D(A, A₀) + γ Σ (ξ − log ξ − 1) subject to uᵀAu − wᵀAw ≤ ξ b for each constraint (u, w, b).
A is held as the 8×8 tiles of its lower triangle, which halves the memory that each projection walks.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.base.errors import InputError
from gdl_gui.base.lanes import DOUBLES, aligned_zeros, load, padded, scratch, spread, store, total
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.learning.constraints import Constraints, require_constraints
from gdl_gui.spd.factors import as_stack, factorize
from gdl_gui.spd.triangles import row_start

# Matrix entries visited between two progress reports: some tens of milliseconds.
_WORK_PER_CALL = 200_000_000
# Conflicting constraints without slack would drive A to singularity, and then to NaN.
_LARGEST_SLACK_WEIGHT = 1e9


class Solution(NamedTuple):
    """`bounds` are the constraints' own after slack; a multiplier is zero where one does not bind."""

    matrix: np.ndarray
    multipliers: np.ndarray
    bounds: np.ndarray
    sweeps: int
    converged: bool


class _Matrix(NamedTuple):
    """A = tiles + weight[0] × pending pendingᵀ. `spare` is room for one vector."""

    tiles: np.ndarray
    pending: np.ndarray
    weight: np.ndarray
    spare: np.ndarray


@routine
def _inner(first: np.ndarray, second: np.ndarray) -> float:
    products = spread(0.0)
    for at in range(len(first) // DOUBLES):
        products += load(first, at) * load(second, at)
    return total(products)


@routine
def _multiply(matrix: _Matrix, vector: np.ndarray, image: np.ndarray) -> None:
    """image ← A vector, four rows at a time. The pending term is added to the tiles in the same pass."""
    tiles, pending, weight = matrix.tiles, matrix.pending, matrix.weight[0]
    matrix.weight[0] = 0
    for band in range(len(vector) // DOUBLES):
        store(image, band, 0.0)
        for offset in range(0, DOUBLES, 4):
            row, at = band * DOUBLES + offset, row_start(band) * DOUBLES + offset
            va, vb, vc, vd = vector[row], vector[row + 1], vector[row + 2], vector[row + 3]
            pa, pb = weight * pending[row], weight * pending[row + 1]
            pc, pd = weight * pending[row + 2], weight * pending[row + 3]
            sa = sb = sc = sd = spread(0.0)
            for column in range(band + 1):
                a, b, c, d = load(tiles, at), load(tiles, at + 1), load(tiles, at + 2), load(tiles, at + 3)
                if weight != 0:
                    part = load(pending, column)
                    a, b, c, d = a + part * pa, b + part * pb, c + part * pc, d + part * pd
                    store(tiles, at, a)
                    store(tiles, at + 1, b)
                    store(tiles, at + 2, c)
                    store(tiles, at + 3, d)
                store(image, column, load(image, column) + a * va + b * vb + c * vc + d * vd)
                if column < band:
                    part = load(vector, column)
                    sa, sb, sc, sd = sa + a * part, sb + b * part, sc + c * part, sd + d * part
                at += DOUBLES
            matrix.spare[row], matrix.spare[row + 1] = total(sa), total(sb)
            matrix.spare[row + 2], matrix.spare[row + 3] = total(sc), total(sd)
    for band in range(len(vector) // DOUBLES):
        store(image, band, load(image, band) + load(matrix.spare, band))


@routine
def _add_outer(matrix: _Matrix, vector: np.ndarray, weight: float) -> None:
    """A += weight × vector vectorᵀ, left pending. An earlier pending term goes into the tiles first."""
    if matrix.weight[0] != 0:
        _multiply(matrix, vector, matrix.spare)
    for band in range(len(vector) // DOUBLES):
        store(matrix.pending, band, load(vector, band))
    matrix.weight[0] = weight


@routine
def _step_length(value: float, area: float, bound: float, give: float) -> float:
    """The α for which A⁻¹ + α(uuᵀ − wwᵀ) meets the loosened bound exactly: a root of a quadratic.

    `area` is the Gram determinant of u and w under A, and `give` is 1/γ. Infinite if no α does.
    """
    a, b, c = area * bound * (1 + 2 * give), 2 * area + value * bound * (1 + give), value - bound
    radical = math.sqrt(max(b * b - 4 * a * c, 0.0))
    if b > 0:
        return 2 * c / (b + radical)
    return (b - radical) / (2 * a) if a != 0 else math.copysign(math.inf, c)


@routine
def _project(
    matrix: _Matrix, u: np.ndarray, w: np.ndarray, state: np.ndarray, give: float, room: np.ndarray
) -> float:
    """Projects onto one constraint, whose `state` is its multiplier and bound. Returns the step taken.

    An empty u or w stands for zero.
    """
    au, aw = room[0], room[1]
    uu = ww = uw = 0.0
    if len(u):
        _multiply(matrix, u, au)
        uu = _inner(u, au)
    if len(w):
        _multiply(matrix, w, aw)
        ww = _inner(w, aw)
        uw = _inner(u, aw)
    area = uu * ww - uw * uw
    area = area if area > 1e-12 * uu * ww else 0.0
    # The correction: a constraint may take back what it pushed earlier, and no more.
    step = max(_step_length(uu - ww, area, state[1], give), -state[0])
    determinant = 1 + step * (uu - ww) - step * step * area
    if step == 0 or not 0 < determinant < math.inf:
        return 0.0
    state[0] += step
    state[1] /= 1 - step * state[1] * give
    # Adding the positive term to A⁻¹ first keeps A definite in between.
    first, second, own = (au, aw, uu) if step > 0 else (aw, au, ww)
    growth = 1 + abs(step) * own
    if own > 0:
        _add_outer(matrix, first, -abs(step) / growth)
    if (ww if step > 0 else uu) > 0:
        if own > 0:
            for at in range(len(first) // DOUBLES):
                store(second, at, load(second, at) - load(first, at) * (abs(step) * uw / growth))
        _add_outer(matrix, second, abs(step) * growth / determinant)
    return step


@kernel
def _sweep(
    tiles: np.ndarray, terms: np.ndarray, lengths: np.ndarray, states: np.ndarray, give: float
) -> float:
    """Projects onto each constraint in turn. Returns the total change in the multipliers."""
    room = scratch(4 * terms.shape[2] // DOUBLES).reshape(4, terms.shape[2])
    room[:] = 0
    matrix = _Matrix(tiles, room[2], np.zeros(1), room[3])
    moved = 0.0
    for at in range(len(terms)):
        u, w = terms[at, 0, : lengths[at, 0]], terms[at, 1, : lengths[at, 1]]
        moved += abs(_project(matrix, u, w, states[at], give, room))
    _add_outer(matrix, room[0], 0.0)
    return moved


class Projector:
    """A positive definite matrix that constraints move. `start` is A₀, or its side for the identity."""

    def __init__(self, start: Any, slack_weight: float) -> None:
        if not slack_weight > 0:
            raise InputError(f"The slack weight must be above 0, not {slack_weight}.")
        if isinstance(start, int | np.integer):
            if start < 1:
                raise InputError(f"A metric needs at least one dimension, not {start}.")
            start = np.eye(int(start))
        else:
            stack = as_stack(start, "The prior")
            if len(stack) != 1:
                raise InputError(f"The prior must be one matrix, not {len(stack)}.")
            factorize(stack, "The prior")
            start = stack[0]
        self._give = 1 / min(slack_weight, _LARGEST_SLACK_WEIGHT)
        self._side, self._width = len(start), padded(len(start), DOUBLES)
        self._places = np.tril_indices(self._width // DOUBLES)
        square = np.zeros((self._width, self._width))
        square[: self._side, : self._side] = start
        self._tiles = aligned_zeros((len(self._places[0]), DOUBLES, DOUBLES), np.float64)
        self._tiles[:] = self._tiled(square)[self._places]

    def __reduce__(self) -> tuple[Any, ...]:
        """The tiles must be aligned and writable, which an unpickled array need not be."""
        return Projector, (self.matrix, 1 / self._give)

    def _tiled(self, square: np.ndarray) -> np.ndarray:
        return square.reshape(-1, DOUBLES, self._width // DOUBLES, DOUBLES).swapaxes(1, 2)

    @property
    def matrix(self) -> np.ndarray:
        square = np.empty((self._width, self._width))
        self._tiled(square.T)[self._places] = self._tiles
        self._tiled(square)[self._places] = self._tiles
        # The tiles on the diagonal are symmetric only up to rounding.
        diagonal = np.diag_indices(self._width // DOUBLES)
        self._tiled(square)[diagonal] = (self._tiled(square)[diagonal] + self._tiled(square.T)[diagonal]) / 2
        return np.ascontiguousarray(square[: self._side, : self._side])

    def run(
        self, constraints: Constraints, tolerance: float, max_sweeps: int, progress: Progress = silent
    ) -> Solution:
        """Moves the matrix on from where it is. The parameters are those of `bregman_projections`."""
        if constraints.dimension != self._side:
            raise InputError(
                f"The constraints have {constraints.dimension} dimensions, but the metric has {self._side}."
            )
        count = len(constraints)
        terms = aligned_zeros((count, 2, self._width), np.float64)
        terms[:, 0, : self._side], terms[:, 1, : self._side] = constraints.shorter, constraints.longer
        lengths = np.where(terms.any(axis=2), self._width, 0)
        states = np.column_stack([np.zeros(count), constraints.bounds])
        grain = _WORK_PER_CALL // self._width**2 + 1
        parts = [slice(start, start + grain) for start in range(0, count, grain)]
        sweeps, converged, size = 0, False, 0.0
        while sweeps < max_sweeps and not converged:
            moved = 0.0
            for part in parts:
                progress(Step("Projecting", sweeps, max_sweeps))
                moved += _sweep(self._tiles, terms[part], lengths[part], states[part], self._give)
            previous, size = size, math.sqrt(states[:, 0] @ states[:, 0])
            sweeps, converged = sweeps + 1, moved <= tolerance * (size + previous)
        return Solution(self.matrix, states[:, 0], states[:, 1], sweeps, converged)


def bregman_projections(
    constraints: Constraints,
    prior: Any = None,
    slack_weight: float = 1.0,
    *,
    tolerance: float = 1e-3,
    max_sweeps: int = 1000,
    progress: Progress = silent,
) -> Solution:
    """Finds the matrix nearest to a prior in LogDet divergence that meets linear constraints.

    constraints: m `Constraints` in d dimensions.
    prior: a (d, d) SPD matrix; by default the identity.
    slack_weight: a bound may be scaled by ξ at this × (ξ − log ξ − 1). Infinity makes bounds hard.
    tolerance: it stops once a sweep changes the multipliers by under this share of their size.
    max_sweeps: the most passes over the constraints.
    progress: called with each step; it cancels by raising `Cancelled`.

    Returns a `Solution`: the (d, d) `matrix`, (m,) `multipliers` and `bounds`, `sweeps` and `converged`.
    """
    require_constraints(constraints)
    u, w, side = constraints.shorter, constraints.longer, constraints.dimension
    terms = np.vstack([u[u.any(axis=1)], w[w.any(axis=1)]]) if len(constraints) < side else None
    if prior is not None or terms is None or not 0 < 2 * len(terms) < side:
        projector = Projector(side if prior is None else prior, slack_weight)
        return projector.run(constraints, tolerance, max_sweeps, progress)
    # The identity changes only within the span of the constraints.
    span = np.linalg.qr(terms.T).Q
    within = Constraints(u @ span, w @ span, constraints.bounds)
    solution = Projector(len(terms), slack_weight).run(within, tolerance, max_sweeps, progress)
    matrix: np.ndarray = span @ (solution.matrix - np.eye(len(terms))) @ span.T
    np.fill_diagonal(matrix, matrix.diagonal() + 1)
    return solution._replace(matrix=matrix)
