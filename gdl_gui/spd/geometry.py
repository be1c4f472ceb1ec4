"""Distances, logarithms and the mean under the affine-invariant metric."""

from typing import Any

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.errors import InputError
from gdl_gui.base.lanes import DOUBLES
from gdl_gui.base.threads import map_slices
from gdl_gui.spd import eigen
from gdl_gui.spd.factors import (
    as_doubles,
    as_pair,
    as_real_array,
    as_stack,
    common_side,
    factorize,
    grain_for,
    side_of,
    to_matrices,
    unpack,
)
from gdl_gui.spd.triangles import broadcast, gather, gather_run


@kernel
def _log_spectra(
    factors: np.ndarray, rows: np.ndarray, references: np.ndarray, reference_rows: np.ndarray, out: np.ndarray
) -> None:
    work = eigen.workspace(out.shape[1])
    for first in range(0, len(rows), DOUBLES):
        used = min(DOUBLES, len(rows) - first)
        if first == 0 or len(references) > 1:
            gather(work.reference, references, reference_rows[first:], used if len(references) > 1 else 1)
        gather(work.factor, factors, rows[first:], used)
        eigen.decompose(work, np.bool_(False), used)
        for lane in range(used):
            for i in range(work.p):
                out[first + lane, i] = work.values[i * DOUBLES + lane]


@kernel
def _tangent_vectors(factors: np.ndarray, reference: np.ndarray, p: int, out: np.ndarray) -> None:
    work = eigen.workspace(p)
    broadcast(work.reference, reference)
    rows = np.empty(DOUBLES, np.int64)
    for first in range(0, len(factors), DOUBLES):
        used = gather_run(work.factor, factors, first, rows)
        eigen.logarithms(work, used)
        for lane in range(used):
            for entry in range(out.shape[1]):
                out[first + lane, entry] = work.product[entry * DOUBLES + lane]


def log_spectra(
    factors: np.ndarray, rows: np.ndarray, references: np.ndarray, reference_rows: np.ndarray
) -> np.ndarray:
    """(n, p): log of the generalised eigenvalues of each pair of packed factors, in no order."""
    p = common_side(factors, references)
    out = np.empty((len(rows), p))
    map_slices(
        lambda part: _log_spectra(factors, rows[part], references, reference_rows[part], out[part]),
        len(rows),
        2 * grain_for(p),
    )
    return out


def distances_from(reference: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Geodesic distances from one packed factor to each of many."""
    return distance_table(factors, reference[None])[:, 0]


def distance_table(factors: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(n, m) geodesic distances between two sets of packed factors."""
    shape = (len(references), len(factors))
    reference_rows, rows = np.indices(shape).reshape(2, -1)
    logs = log_spectra(as_doubles(factors), rows, as_doubles(references), reference_rows)
    return np.sqrt(np.einsum("ij,ij->i", logs, logs)).reshape(shape).T


def tangent_vectors(factors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """log(R⁻¹ X R⁻ᵀ) as vectors, for packed factors of X and the packed factor R.

    The Euclidean distance between two of them never exceeds the geodesic distance.
    """
    p = common_side(factors, reference)
    out = np.empty(factors.shape)
    map_slices(
        lambda part: _tangent_vectors(as_doubles(factors[part]), reference, p, out[part]),
        len(out),
        grain_for(p),
    )
    return out


def logarithm_vectors(factors: np.ndarray) -> np.ndarray:
    """log X as vectors: the tangent vectors at the identity."""
    p = side_of(factors)
    return tangent_vectors(factors, np.eye(p)[np.tril_indices(p)])


def broadcast_log_spectra(X: Any, Y: Any) -> np.ndarray:
    """(..., p): `log_spectra` of two arrays of SPD matrices, broadcast over their leading axes."""
    first, second = as_pair(X, Y)
    p, shape = first.shape[-1], np.broadcast_shapes(first.shape[:-2], second.shape[:-2])
    arguments = []
    for matrices, name in ((first, "X"), (second, "Y")):
        factors = factorize(matrices.reshape(-1, p, p), name)
        rows = np.broadcast_to(np.arange(len(factors)).reshape(matrices.shape[:-2]), shape).flatten()
        arguments += [factors, rows]
    return log_spectra(*arguments).reshape(*shape, p)


def geodesic_distance(X: Any, Y: Any) -> Any:
    """Returns ‖log λ(X, Y)‖ over the generalised eigenvalues: equation (1) of Sra and Cherian.

    X, Y: (..., p, p) SPD matrices. They broadcast over their leading axes, which give the result its shape.
    """
    return np.linalg.norm(broadcast_log_spectra(X, Y), axis=-1)


def symmetric_matrix(vector: np.ndarray) -> np.ndarray:
    """(..., p, p) for (..., p(p + 1)/2) tangent vectors."""
    lower = unpack(vector)
    return (lower + lower.mT) / np.where(np.eye(lower.shape[-1]), 2, np.sqrt(2))


def roots_at(vectors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The inverse of `tangent_vectors`: (..., p, p) roots B, where B Bᵀ is each vector's matrix."""
    values, axes = np.linalg.eigh(symmetric_matrix(vectors))
    return unpack(reference) @ axes * np.exp(values / 2)[..., None, :]


def as_weights(values: Any, count: int) -> np.ndarray:
    """`values` as (count,) weights, the largest of which is 1."""
    weights = as_real_array(values, "The weights", "must be one number for each matrix").astype(np.float64)
    if weights.shape != (count,):
        raise InputError(f"There are {count} matrices, but the weights have shape {weights.shape}.")
    if not (((weights >= 0) & (weights < np.inf)).all() and weights.any()):
        raise InputError("The weights must be finite, none negative and not all zero.")
    return weights / weights.max()


def mean_factor(
    factors: np.ndarray, tolerance: float, max_steps: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """The packed factor of the Karcher mean, and the norm of the gradient there.

    Gradient descent with Barzilai–Borwein steps, kept within what the curvature allows.
    """
    p = side_of(factors)
    triangle = np.tril_indices(p)
    lower = np.eye(p)
    previous, step = np.zeros((p, p)), 1.0
    best = (lower[triangle], np.inf)
    for iteration in range(max_steps):
        tangents = tangent_vectors(factors, lower[triangle])
        direction = symmetric_matrix(np.average(tangents, axis=0, weights=weights))
        norm = float(np.linalg.norm(direction))
        improved = norm < best[1]
        if improved:
            best = (lower[triangle], norm)
        if norm <= tolerance:
            break
        # The first step lands on the log-Euclidean mean; it says nothing of the curvature.
        if iteration:
            reach = np.linalg.norm(tangents, axis=1) / np.sqrt(2) + 1e-9
            safe = 2 / (1 + np.average(reach / np.tanh(reach), weights=weights))
            bend = np.vdot(previous, previous - direction)
            step = (
                np.clip(step * np.vdot(previous, previous) / bend, safe, 1) if improved and bend > 0 else safe
            )
        values, vectors = np.linalg.eigh(direction)
        turn, upper = np.linalg.qr((lower @ vectors * np.exp(step * values / 2)).T)
        signs = np.sign(np.diag(upper))
        lower, turn = upper.T * signs, turn * signs
        previous = turn.T * values @ turn if iteration else previous
    return best


def rough_mean_factor(factors: np.ndarray) -> np.ndarray:
    """Near enough to the Karcher mean to whiten by, from a few steps on an even sample."""
    return mean_factor(factors[:: len(factors) // 512 + 1], 0.02, 5)[0]


def karcher_mean(
    S: Any, tolerance: float = 1e-10, max_steps: int = 300, *, weights: Any = None
) -> np.ndarray:
    """Returns the (p, p) matrix with the least sum of squared geodesic distances to the given ones.

    S: (n, p, p) SPD matrices.
    tolerance: it stops when the gradient's norm is below this.
    max_steps: the most steps to take. If they do not suffice, it raises ArithmeticError.
    weights: (n,) weights of the squared distances, none negative; by default equal. Only their ratios count.
    """
    factors = factorize(as_stack(S))
    if not len(factors):
        raise InputError("The mean of no matrices is undefined.")
    if np.ndim(tolerance):
        raise InputError("The tolerance must be one number; give weights by name, as weights=.")
    weights = None if weights is None else as_weights(weights, len(factors))
    mean, gradient = mean_factor(factors, tolerance, max_steps, weights)
    # On ill-conditioned input, rounding keeps the gradient above a tight tolerance.
    if gradient > max(tolerance, 1e-6):
        raise ArithmeticError(f"The Karcher mean did not converge: its gradient is still {gradient:.2g}.")
    return to_matrices(mean[None])[0]
