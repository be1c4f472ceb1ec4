"""Sparse coding: the two kinds of coefficient matrix in section 2 of the paper."""

from typing import Any

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.errors import InputError
from gdl_gui.base.lanes import aligned_zeros, padded
from gdl_gui.base.threads import map_slices
from gdl_gui.dictionary import active_set, first_order
from gdl_gui.spd.factors import NOT_FINITE, as_real_array, as_stack, raise_for_faults

MAX_ATOMS = 4096
_FIRST_ORDER = {"spg": first_order.spg, "sbb": first_order.sbb, "lbfgsb": first_order.lbfgsb}
SOLVERS = ("active-set", *_FIRST_ORDER)


class Coder:
    """Problem (13) for one dictionary: the Gram matrix is (DᵀD)∘(DᵀD), the linear term diag(DᵀSD) − β."""

    def __init__(self, atoms: np.ndarray) -> None:
        p, self.count = atoms.shape
        self._rank = min(self.count, p * (p + 1) // 2)
        self._padded_gram = aligned_zeros((self.count, padded(self.count, 32)), np.float64)
        self.gram = self._padded_gram[:, : self.count]
        self.gram[:] = (atoms.T @ atoms) ** 2

    def solve(self, linear_terms: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        """The codes, written into `codes` if that array of zeros is given."""
        codes = np.zeros(linear_terms.shape) if codes is None else codes
        active_set.solve(self._padded_gram, linear_terms, self._rank, codes)
        return codes


@kernel
def fold(matrices: np.ndarray) -> np.ndarray:
    """Packed lower triangles, each entry off the diagonal added to its mirror image."""
    count, p = len(matrices), matrices.shape[1]
    folded = np.empty((count, p * (p + 1) // 2))
    for n in range(count):
        at = np.uint64(0)
        for i in range(p):
            for j in range(i):
                folded[n, at] = matrices[n, i, j] + matrices[n, j, i]
                at += np.uint64(1)
            folded[n, at] = matrices[n, i, i]
            at += np.uint64(1)
    return folded


def outer_products(atoms: np.ndarray) -> np.ndarray:
    """Column j is the lower triangle of d_j d_jᵀ, so that fold(S) times this is diag(DᵀSD)."""
    return np.concatenate([atoms[i] * atoms[: i + 1] for i in range(len(atoms))])


def coding_grain(atom_count: int) -> int:
    return max(64, 40_000 // atom_count)


def _checked(S: Any, D: Any, beta: float) -> tuple[np.ndarray, np.ndarray]:
    matrices, atoms = as_stack(S), as_real_array(D, "D").astype(np.float64, copy=False)
    if atoms.ndim != 2 or len(atoms) != matrices.shape[1] or not 0 < atoms.shape[1] <= MAX_ATOMS:
        raise InputError(
            f"D must have shape ({matrices.shape[1]}, 1 to {MAX_ATOMS} atoms), not {atoms.shape}."
        )
    if not np.isfinite(atoms).all():
        raise InputError("D has NaN or infinite entries.")
    if not 0 <= beta < np.inf:
        raise InputError(f"β must be zero or more, not {beta}.")
    return matrices, atoms


def _require_finite(values: np.ndarray, matrices: np.ndarray) -> None:
    """`values` is any linear image of some of the matrices, which is cheaper to check than they are."""
    if not np.isfinite(values).all():
        raise_for_faults(NOT_FINITE * ~np.isfinite(matrices).all(axis=(1, 2)), "S")
        raise InputError("S and D are so large that their product overflows; rescale them.")


def sparse_code(S: Any, D: Any, beta: float, solver: str = "active-set") -> np.ndarray:
    """Returns the (n, n_atoms) codes c ≥ 0 that minimise (13), ½‖S − D diag(c) Dᵀ‖² + β Σc.

    S: (n, p, p) symmetric matrices.
    D: (p, n_atoms), an atom in each column.
    beta: β, zero or more. Nothing is preprocessed, so it is in the units of S.
    solver: "active-set", or one of the paper's slower three: "spg", "sbb" and "lbfgsb".
    """
    matrices, atoms = _checked(S, D, beta)
    if solver not in SOLVERS:
        raise InputError(f"Unknown solver {solver!r}; choose from {', '.join(SOLVERS)}.")
    coder, outer = Coder(atoms), outer_products(atoms)
    codes = np.zeros((len(matrices), coder.count))

    def code(part: slice) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            linear_terms = fold(matrices[part]) @ outer
        _require_finite(linear_terms[:, 0], matrices)
        linear_terms -= beta
        if solver == "active-set":
            coder.solve(linear_terms, codes[part])
        else:
            gram = np.ascontiguousarray(coder.gram)
            for row, linear in enumerate(linear_terms, part.start):
                codes[row] = _FIRST_ORDER[solver](gram, linear)

    map_slices(code, len(matrices), coding_grain(coder.count))
    return codes


def low_rank_code(S: Any, D: Any, beta: float) -> np.ndarray:
    """Solves min ½‖S − D C Dᵀ‖² + β tr C over all positive semidefinite C.

    With D = UΣVᵀ the solution is closed: ΣVᵀCVΣ is the positive part of UᵀSU − βΣ⁻².

    S: (n, p, p) symmetric matrices.
    D: (p, n_atoms), an atom in each column.
    beta: β, zero or more.

    Returns F of shape (n, n_atoms, r), with C = F Fᵀ; columns past a matrix's own rank are zero.
    """
    matrices, atoms = _checked(S, D, beta)
    _require_finite(matrices, matrices)
    left, singular, right = np.linalg.svd(atoms, full_matrices=False)
    kept = singular > 1e-12 * singular[0]
    left, singular, right = left[:, kept], singular[kept], right[kept]
    values, vectors = np.linalg.eigh(left.T @ matrices @ left - np.diag(beta / singular**2))
    factors = right.T / singular @ (vectors * np.sqrt(np.maximum(values, 0))[:, None])
    return factors[..., ::-1][..., : (values > 0).sum(axis=1).max(initial=0)]


def reconstruct(codes: Any, D: Any) -> np.ndarray:
    """Returns the (n, p, p) matrices D C Dᵀ.

    codes: (n, n_atoms) from `sparse_code`, or (n, n_atoms, r) from `low_rank_code`.
    D: (p, n_atoms), an atom in each column.
    """
    codes, atoms = as_real_array(codes, "The codes"), as_real_array(D, "D")
    if atoms.ndim != 2:
        raise InputError(f"D must have shape (p, n_atoms), not {atoms.shape}.")
    count, is_low_rank = atoms.shape[1], codes.ndim == 3
    if not 1 <= codes.ndim <= 3 or codes.shape[1 if is_low_rank else -1] != count:
        raise InputError(f"The codes must have shape (n, {count}) or (n, {count}, r), not {codes.shape}.")
    if not is_low_rank and not ((codes >= 0) & (codes < np.inf)).all():
        raise InputError("The codes must be finite, and none negative.")
    halves = atoms @ codes if is_low_rank else atoms * np.sqrt(codes)[..., None, :]
    return halves @ halves.swapaxes(-1, -2)
