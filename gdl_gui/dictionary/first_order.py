"""The solvers that the paper names for min ½ cᵀGc − bᵀc over c ≥ 0. Each takes one b."""

import numpy as np

from gdl_gui.base.compiled import allocating_routine, kernel

_MAX_STEPS = 2_000_000
_TOLERANCE = 1e-9


@allocating_routine
def _is_optimal(code: np.ndarray, gradient: np.ndarray, linear: np.ndarray) -> bool:
    return np.abs(np.minimum(code, gradient)).max() <= _TOLERANCE * max(linear.max(), 0.0)


@kernel
def spg(gram: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Spectral projected gradient with a non-monotone line search (Birgin, Martínez and Raydan)."""
    code, gradient = np.zeros_like(linear), -linear
    value, recent, step = 0.0, np.zeros(10), 1.0
    for iteration in range(_MAX_STEPS):
        if _is_optimal(code, gradient, linear):
            return code
        direction = np.maximum(code - step * gradient, 0.0) - code
        bend = gram @ direction
        slope, curvature = gradient @ direction, direction @ bend
        accepted = value + slope + curvature / 2 <= recent.max() + 1e-4 * slope
        length = 1.0 if accepted else -slope / curvature
        code, gradient = code + length * direction, gradient + length * bend
        value += length * slope + length * length * curvature / 2
        recent[iteration % len(recent)] = value
        step = min(direction @ direction / curvature, 1e10) if curvature > 0 else 1e10
    raise ArithmeticError("SPG did not converge; the default solver is exact.")


@kernel
def sbb(gram: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Subspace Barzilai–Borwein (Kim, Sra and Dhillon): no line search, only a rare check of descent."""
    code, gradient = np.zeros_like(linear), -linear
    previous, checked, checked_gradient, damping = gradient, code, gradient, 1.0
    for iteration in range(1, _MAX_STEPS):
        if _is_optimal(code, gradient, linear):
            return code
        free = (code > 0) | (gradient < 0)
        probe = previous * free
        if not probe.any():
            probe = gradient * free
        bend = gram @ probe * free
        step = probe @ probe / (probe @ bend) if iteration % 2 else probe @ bend / (bend @ bend)
        code = np.maximum(code - damping * min(step, 1e10) * gradient, 0.0)
        previous, gradient = gradient, gram @ code - linear
        if iteration % 100 == 0:
            if (code - checked) @ (gradient + checked_gradient) >= 0:
                damping *= 0.99
            checked, checked_gradient = code, gradient
    raise ArithmeticError("SBB did not converge; the default solver is exact.")


def lbfgsb(gram: np.ndarray, linear: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    # SciPy's tolerances are absolute.
    scale = np.abs(linear).max() or 1.0

    def objective(code: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = gram @ code - linear / scale
        return code @ (gradient - linear / scale) / 2, gradient

    options = {"ftol": 0, "gtol": _TOLERANCE, "maxiter": _MAX_STEPS, "maxfun": _MAX_STEPS, "maxcor": 20}
    bounds = [(0, None)] * len(linear)
    code, value = np.zeros_like(linear), 0.0
    # On a singular G it stalls short of the optimum; forgetting its curvature pairs sets it going again.
    while (
        found := minimize(objective, code, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    ).fun < value:
        code, value = found.x, found.fun
    return code * scale
