"""Other ways to compare two matrices than the geodesic distance."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.spd.factors import (
    NOT_POSITIVE,
    as_doubles,
    as_pair,
    diagonal_places,
    factor_into,
    factorize,
    raise_for_faults,
    to_matrices,
)
from gdl_gui.spd.geometry import broadcast_log_spectra, distances_from, log_spectra, logarithm_vectors

# Rounding can carry a singular matrix through Cholesky, but only with a pivot below this share of its entry.
_DOUBTFUL_PIVOT = 1e-7
_NULL_EIGENVALUE = 1e-14
_RANGE_TOLERANCE = 1e-7


def _logdet(logs: np.ndarray) -> Any:
    return (np.expm1(logs) - logs).sum(axis=-1)


def _jensen_bregman(logs: np.ndarray) -> Any:
    """Σ log cosh(l / 2), in a form that keeps its digits near zero."""
    return np.log1p(2 * np.sinh(logs / 4) ** 2).sum(axis=-1)


def _diagonal_scales(matrices: np.ndarray) -> np.ndarray:
    """What to divide by for a unit diagonal, so that the features' units do not decide the rank."""
    roots = np.sqrt(np.abs(np.einsum("...ii->...i", matrices)))
    roots[roots == 0] = 1
    return roots[..., None] * roots[..., None, :]


def _ranks(matrices: np.ndarray, name: str) -> np.ndarray:
    """Raises InputError unless all are symmetric and positive semidefinite."""
    p = matrices.shape[-1]
    stack = matrices.reshape(-1, p, p)
    factors, faults = np.empty((len(stack), p * (p + 1) // 2)), np.empty(len(stack), np.uint8)
    factor_into(stack, factors, faults)
    raise_for_faults(np.where(faults == NOT_POSITIVE, 0, faults), name)
    pivots = factors[:, diagonal_places(p)] ** 2
    doubtful = (faults > 0) | (pivots < _DOUBTFUL_PIVOT * np.einsum("nii->ni", stack)).any(axis=1)
    values = np.linalg.eigvalsh(stack[doubtful] / _diagonal_scales(stack[doubtful]))
    noise = _NULL_EIGENVALUE * values[:, -1:]
    faults[doubtful] = NOT_POSITIVE * (values < -noise).any(axis=1)
    raise_for_faults(faults, name)
    ranks = np.full(len(stack), p)
    ranks[doubtful] = (values > noise).sum(axis=1)
    return ranks.reshape(matrices.shape[:-2])


def _on_shared_range(
    first: np.ndarray, second: np.ndarray, first_ranks: np.ndarray, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both in the eigenbasis of the second, with the identity on its null space, where it adds nothing."""
    p, scales = first.shape[-1], _diagonal_scales(second)
    basis = np.linalg.eigh(second / scales)[1]
    first, second = (basis.mT @ (matrices / scales) @ basis for matrices in (first, second))
    null = np.arange(p) < p - ranks[..., None]
    outside = null[..., None] | null[..., None, :]
    leaks = np.abs(first * outside).max(axis=(-2, -1)) > _RANGE_TOLERANCE * np.abs(first).max(axis=(-2, -1))
    if (leaks | (first_ranks != ranks)).any():
        raise InputError(
            "X or Y is not positive definite and they do not share a range, so their LogDet divergence is "
            "infinite; regularise with gdl.shrink(S, 0.01)."
        )
    return np.where(outside, np.eye(p), first), np.where(outside, np.eye(p), second)


def logdet_divergence(X: Any, Y: Any) -> Any:
    """Returns tr(XY⁻¹) − log det(XY⁻¹) − p, as in Dhillon et al.

    X, Y: (..., p, p) SPD matrices. They broadcast over their leading axes, which give the result its shape.
        Semidefinite matrices that share a range are compared on that range.
    """
    first, second = as_pair(X, Y)
    ranks = _ranks(first, "X"), _ranks(second, "Y")
    if any((each < first.shape[-1]).any() for each in ranks):
        first, second = _on_shared_range(first, second, *ranks)
    return _logdet(broadcast_log_spectra(first, second))


def jensen_bregman_divergence(X: Any, Y: Any) -> Any:
    """Returns log det((X + Y) / 2) − ½ log det(XY), the symmetric form of the LogDet divergence.

    X, Y: (..., p, p) SPD matrices. They broadcast over their leading axes, which give the result its shape.
    """
    return _jensen_bregman(broadcast_log_spectra(X, Y))


def frobenius_distance(X: Any, Y: Any) -> Any:
    """Returns ‖X − Y‖_F. The matrices need not be definite.

    X, Y: (..., p, p) matrices. They broadcast over their leading axes, which give the result its shape.
    """
    first, second = as_pair(X, Y)
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise InputError("X and Y must not hold NaN or infinite entries.")
    return np.linalg.norm(first - second, axis=(-2, -1))


def log_euclidean_distance(X: Any, Y: Any) -> Any:
    """Returns ‖log X − log Y‖_F.

    X, Y: (..., p, p) SPD matrices. They broadcast over their leading axes, which give the result its shape.
    """
    logs = []
    for matrices, name in zip(as_pair(X, Y), "XY", strict=True):
        vectors = logarithm_vectors(factorize(matrices.reshape(-1, *matrices.shape[-2:]), name))
        logs.append(vectors.reshape(*matrices.shape[:-2], vectors.shape[1]))
    return np.linalg.norm(logs[0] - logs[1], axis=-1)


def _spectra_from(query: np.ndarray, factors: np.ndarray) -> np.ndarray:
    rows = np.arange(len(factors))
    return log_spectra(as_doubles(factors), rows, as_doubles(query[None]), np.zeros_like(rows))


# From one packed factor to each of many. The query is the LogDet divergence's second argument.
MEASURES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "geodesic": distances_from,
    "logdet": lambda query, factors: _logdet(_spectra_from(query, factors)),
    "jensen-bregman": lambda query, factors: _jensen_bregman(_spectra_from(query, factors)),
    "frobenius": lambda query, factors: frobenius_distance(to_matrices(factors), to_matrices(query[None])),
    "log-euclidean": lambda query, factors: np.linalg.norm(
        logarithm_vectors(factors) - logarithm_vectors(query[None]), axis=1
    ),
}
