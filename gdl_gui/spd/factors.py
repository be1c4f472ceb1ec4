"""Validation, and the form every kernel works on: Cholesky factors, lower triangle packed row by row."""

import math
from typing import Any

import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.base.errors import InputError
from gdl_gui.base.lanes import DOUBLES, scratch, store
from gdl_gui.base.threads import map_slices
from gdl_gui.spd.triangles import cholesky_lanes, gather_run, multiply_out, row_start

MAX_SIDE = 1024
NOT_FINITE, ASYMMETRIC, NOT_POSITIVE = 1, 2, 3
# Relative to the diagonal. It lets through matrices that were computed in single precision.
_SYMMETRY_TOLERANCE = 1e-5
_FAULTS = {
    NOT_FINITE: "NaN or infinite entries; remove or recompute them",
    ASYMMETRIC: "not symmetric; if that is only rounding, use (S + Sᵀ) / 2",
    NOT_POSITIVE: "not positive definite; regularise with gdl.shrink(S, 0.01), or import with shrinkage",
}


def common_side(factors: np.ndarray, others: np.ndarray) -> int:
    """Kernels check no bounds, so sizes are compared before one is called."""
    if factors.shape[-1] != others.shape[-1]:
        raise InputError(f"Matrices of side {side_of(factors)} and {side_of(others)} cannot be compared.")
    return side_of(factors)


def side_of(factors: np.ndarray) -> int:
    """p, for packed factors of p×p matrices."""
    return math.isqrt(2 * factors.shape[-1])


def diagonal_places(p: int) -> np.ndarray:
    """Where the diagonal lies in a packed triangle of side p."""
    return np.cumsum(np.arange(1, p + 1)) - 1


@routine
def _pack_checked(matrix: np.ndarray, packed: np.ndarray, lane: int) -> int:
    fault, at = 0, lane
    for i in range(len(matrix)):
        for j in range(i + 1):
            below, above = matrix[i, j], matrix[j, i]
            packed[at] = 0.5 * below + 0.5 * above
            at += DOUBLES
            if below - above != 0:
                if not (math.isfinite(below) and math.isfinite(above)):
                    return NOT_FINITE
                scale = math.sqrt(abs(matrix[i, i])) * math.sqrt(abs(matrix[j, j]))
                if abs(below - above) > _SYMMETRY_TOLERANCE * scale:
                    fault = ASYMMETRIC
    return fault


@kernel
def factor_into(matrices: np.ndarray, factors: np.ndarray, faults: np.ndarray) -> None:
    """Fills in each matrix's packed factor, and its fault: 0, NOT_FINITE, ASYMMETRIC or NOT_POSITIVE."""
    count, p = len(matrices), matrices.shape[1]
    size = row_start(p)
    packed = scratch(size)
    for first in range(0, count, DOUBLES):
        used = min(DOUBLES, count - first)
        if used < DOUBLES:
            for at in range(size):
                store(packed, at, 0.0)
        for lane in range(used):
            faults[first + lane] = _pack_checked(matrices[first + lane], packed, lane)
        sound = cholesky_lanes(packed, p)
        for lane in range(used):
            if not faults[first + lane] and not sound >> lane & 1:
                faults[first + lane] = NOT_POSITIVE
            for at in range(size):
                factors[first + lane, at] = packed[at * DOUBLES + lane]


def as_real_array(values: Any, name: str, if_ragged: str = "must have rows of one length") -> np.ndarray:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} must be dense, not sparse; use its toarray().")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} {if_ragged}.") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def as_matrices(values: Any, name: str = "S") -> np.ndarray:
    """`values` as a contiguous float64 array of shape (..., p, p)."""
    array = as_real_array(values, name, "must hold matrices of one size")
    if array.ndim < 2 or array.shape[-1] != array.shape[-2] or not array.shape[-1]:
        raise InputError(f"{name} must have shape (..., p, p), not {array.shape}.")
    if array.shape[-1] > MAX_SIDE:
        raise InputError(f"{name} has matrices of side {array.shape[-1]}; the limit is {MAX_SIDE}.")
    return np.ascontiguousarray(array, np.float64)


def as_pair(X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray]:
    """`as_matrices` of two arrays whose matrices are of one size, and whose leading axes broadcast."""
    first, second = as_matrices(X, "X"), as_matrices(Y, "Y")
    sizes = zip(first.shape[::-1], second.shape[::-1], strict=False)
    if first.shape[-1] != second.shape[-1] or any(a != b and 1 not in (a, b) for a, b in sizes):
        raise InputError(f"X of shape {first.shape} and Y of shape {second.shape} do not broadcast.")
    return first, second


def as_stack(values: Any, name: str = "S", side: int | None = None) -> np.ndarray:
    """`values` with shape (n, p, p); one matrix counts as a stack of one."""
    array = as_matrices(values, name)
    if array.ndim > 3:
        raise InputError(f"{name} must have shape (n, p, p), not {array.shape}.")
    if side is not None and array.shape[-1] != side:
        found = array.shape[-1]
        raise InputError(f"{name} holds {found}×{found} matrices, but {side}×{side} are needed here.")
    return array if array.ndim == 3 else array[None]


def raise_for_faults(faults: np.ndarray, name: str) -> None:
    complaints = []
    for fault, text in _FAULTS.items():
        rows = np.flatnonzero(faults == fault)
        if len(rows):
            listed = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
            complaints.append(f"{'rows' if len(rows) > 1 else 'row'} {listed}: {text}")
    if complaints:
        raise InputError(f"{name}, {' — '.join(complaints)}.")


def grain_for(p: int) -> int:
    """How many matrices of side p are worth a task of their own: a few milliseconds."""
    return DOUBLES * max(1, 600_000 // (p**3 + 30 * p * p))


def factorize(matrices: np.ndarray, name: str = "S") -> np.ndarray:
    """The packed factors of a stack from `as_stack`. Raises InputError, naming rows, unless all are SPD."""
    count, p = matrices.shape[:2]
    factors, faults = np.empty((count, p * (p + 1) // 2)), np.empty(count, np.uint8)
    if count <= DOUBLES:
        factor_into(matrices, factors, faults)
    else:
        map_slices(
            lambda part: factor_into(matrices[part], factors[part], faults[part]), count, 4 * grain_for(p)
        )
    if np.count_nonzero(faults):
        raise_for_faults(faults, name)
    return factors


def are_factors(values: Any) -> bool:
    """Whether something read from a file is an array of packed factors."""
    if (
        not isinstance(values, np.ndarray)
        or values.ndim != 2
        or values.dtype != np.float64
        or not values.size
    ):
        return False
    diagonal = diagonal_places(side_of(values))
    fits = values.flags.c_contiguous and diagonal[-1] + 1 == values.shape[1]
    return bool(fits and np.isfinite(values).all() and (values[:, diagonal] > 0).all())


def unpack(factors: np.ndarray) -> np.ndarray:
    """Packed triangles as square lower-triangular float64 arrays."""
    p = side_of(factors)
    square = np.zeros((*factors.shape[:-1], p, p))
    square[(..., *np.tril_indices(p))] = factors
    return square


def as_doubles(factors: np.ndarray) -> np.ndarray:
    """The one array type that most kernels are compiled for."""
    return np.require(factors, np.float64, ("C", "W", "E"))


@kernel
def _multiply_out(factors: np.ndarray, matrices: np.ndarray) -> None:
    p = matrices.shape[1]
    lanes, products, rows = scratch(row_start(p)), scratch(row_start(p)), np.empty(DOUBLES, np.int64)
    for first in range(0, len(factors), DOUBLES):
        used = gather_run(lanes, factors, first, rows)
        multiply_out(lanes, products, p)
        for lane in range(used):
            matrix = matrices[first + lane]
            for i in range(p):
                for j in range(i + 1):
                    matrix[i, j] = matrix[j, i] = products[(row_start(i) + j) * DOUBLES + lane]


def to_matrices(factors: np.ndarray) -> np.ndarray:
    """L Lᵀ for each of (n, p(p + 1)/2) packed factors."""
    p = side_of(factors)
    matrices = np.empty((len(factors), p, p))
    _multiply_out(as_doubles(factors), matrices)
    return matrices


def shrink(S: Any, amount: float) -> np.ndarray:
    """Returns (1 − amount) S + amount (tr S / p) I, which makes semidefinite matrices definite.

    S: (..., p, p) matrices. The result has the same shape and traces.
    amount: from 0, which changes nothing, to 1.
    """
    if not 0 <= amount <= 1:
        raise InputError(f"Shrinkage must be between 0 and 1, not {amount}.")
    matrices = as_matrices(S)
    p = matrices.shape[-1]
    shrunk = (1 - amount) * matrices
    shrunk[..., range(p), range(p)] += amount * np.einsum("...ii", matrices)[..., None] / p
    return shrunk
