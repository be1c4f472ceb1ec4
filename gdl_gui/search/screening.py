"""A lower bound within about 1% of the geodesic distance, at a fifth of its cost, for 16 matrices at once.

Let x be the logarithm of a generalised eigenvalue of X and Q, and h(x) = log((cosh x + 3) / 4). Then
x² ≥ 7.56 h(x), and not by much while |x| < 4. The sum of h needs no eigenvalues. With t + 1/t = 6 it is
log(det(X + tQ) det(X + Q/t) / (8ᵖ det X det Q)), from two Cholesky factorisations in single precision.

A triangle is kept by pairs of rows, interleaved, so that four inner products share their loads.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.compiled import allocating_routine, routine
from gdl_gui.base.lanes import SINGLES, load, root, scratch, spread, store
from gdl_gui.spd.triangles import row_start

_SHIFT = 3 + math.sqrt(8)
_WEIGHT = 7.56
_ROUNDOFF = 2.0**-24


class Screen(NamedTuple):
    p: int
    # They give the query a unit diagonal, which keeps everything within the range of single precision.
    scales: np.ndarray
    query: np.ndarray
    factors: np.ndarray
    matrices: np.ndarray
    # For each lane: the bound, and the ratio of determinants not yet counted in it.
    bounds: np.ndarray
    ratios: np.ndarray


@routine
def _at(row: int, column: int) -> int:
    pair = row >> 1
    return 2 * pair * (pair + 1) + 2 * column + (row & 1)


@allocating_routine
def screen_for(p: int) -> Screen:
    size = _at(p + (p & 1), np.int64(0))
    factors, matrices = scratch(size).view(np.float32), scratch(size).view(np.float32)
    query = np.zeros(size, np.float32)
    return Screen(p, np.empty(p), query, factors, matrices, np.empty(SINGLES), np.empty(SINGLES))


@routine
def aim(screen: Screen, query: np.ndarray) -> None:
    """Readies the screen for one packed factor. An odd side is padded with a row of the identity."""
    p = screen.p
    for i in range(p):
        for j in range(i, -1, -1):
            entry = 0.0
            for k in range(j + 1):
                entry += query[np.uint64(row_start(i) + k)] * query[np.uint64(row_start(j) + k)]
            if j == i:
                screen.scales[i] = 1 / math.sqrt(entry)
            screen.query[_at(i, j)] = entry * screen.scales[i] * screen.scales[j]
    if p & 1:
        screen.query[_at(p, p)] = 1


@routine
def _inner_products(rows: np.ndarray, first: int, second: int, length: int) -> Any:
    """Of each of the pair of rows that starts at `first`, with each of the pair at `second`."""
    a = b = c = d = spread(np.float32(0))
    for k in range(0, 2 * length, 2):
        left, right = load(rows, second + k), load(rows, second + k + 1)
        upper, lower = load(rows, first + k), load(rows, first + k + 1)
        a, b, c, d = a + upper * left, b + upper * right, c + lower * left, d + lower * right
    return a, b, c, d


@routine
def _multiply_out(screen: Screen, factors: np.ndarray, rows: np.ndarray, used: int) -> None:
    p, lanes = screen.p, screen.factors
    for i in range(0, p, 2):
        top = _at(i, np.int64(0))
        for lane in range(SINGLES):
            factor = factors[rows[min(lane, used - 1)]]
            upper, lower, at = row_start(i), row_start(min(i + 1, p - 1)), top * SINGLES + lane
            upper_scale, lower_scale = screen.scales[i], screen.scales[i + 1] if i + 1 < p else 0.0
            for k in range(i + 1):
                lanes[np.uint64(at + 2 * k * SINGLES)] = factor[np.uint64(upper + k)] * upper_scale
                lanes[np.uint64(at + (2 * k + 1) * SINGLES)] = factor[np.uint64(lower + k)] * lower_scale
            lanes[at + (2 * i + 2) * SINGLES] = 0
            lanes[at + (2 * i + 3) * SINGLES] = factor[lower + min(i + 1, p - 1)] * lower_scale
        for j in range(0, i + 1, 2):
            a, b, c, d = _inner_products(lanes, top, _at(j, np.int64(0)), j + 2)
            store(screen.matrices, top + 2 * j, a)
            store(screen.matrices, top + 2 * j + 1, c)
            store(screen.matrices, top + 2 * j + 2, b)
            store(screen.matrices, top + 2 * j + 3, d)


@routine
def _factor_shifted(screen: Screen, shift: float) -> None:
    """Leaves the factor of X + shift Q in `factors`, with reciprocals on its diagonal; NaN where that fails.

    Rounding moves no entry by more than (2p + 16) roundoffs of the diagonal. The diagonal is lowered by
    p times that, so the determinant is never too large.
    """
    p, matrices, query, out = screen.p, screen.matrices, screen.query, screen.factors
    lowered, t = np.float32(1 - p * (2 * p + 16) * _ROUNDOFF), np.float32(shift)
    for j in range(0, p, 2):
        column = _at(j, np.int64(0))
        first = second = between = spread(np.float32(0))
        for i in range(j, p, 2):
            at = _at(i, j)
            a, b, c, d = _inner_products(out, at - 2 * j, column, j)
            upper_left, lower_left = (
                load(matrices, at) + t * query[at],
                load(matrices, at + 1) + t * query[at + 1],
            )
            lower_right = load(matrices, at + 3) + t * query[at + 3]
            if i == j:
                first = 1.0 / root(upper_left * lowered - a)
                between = (lower_left - c) * first
                second = 1.0 / root(lower_right * lowered - d - between * between)
                store(out, at, first)
                store(out, at + 3, second)
            else:
                upper, lower = (upper_left - a) * first, (lower_left - c) * first
                upper_right = load(matrices, at + 2) + t * query[at + 2]
                store(out, at, upper)
                store(out, at + 1, lower)
                store(out, at + 2, (upper_right - b - upper * between) * second)
                store(out, at + 3, (lower_right - d - lower * between) * second)


@routine
def bound(screen: Screen, factors: np.ndarray, rows: np.ndarray, used: int, query: np.ndarray) -> None:
    """Fills `bounds` for the first `used` of `rows`; with 0 where single precision cannot tell."""
    _multiply_out(screen, factors, rows, used)
    bounds, ratios = screen.bounds, screen.ratios
    for lane in range(used):
        bounds[lane], ratios[lane] = 0.0, 1.0
    for second in range(2):
        _factor_shifted(screen, 1 / _SHIFT if second else _SHIFT)
        for i in range(screen.p):
            diagonal, at = row_start(i) + i, _at(i, i) * SINGLES
            for lane in range(used):
                own = factors[rows[lane], diagonal] * math.sqrt(8.0) if second else query[diagonal]
                ratios[lane] *= screen.factors[at + lane] * (own * screen.scales[i])
                if not 1e-100 < ratios[lane] < 1e100:
                    bounds[lane], ratios[lane] = bounds[lane] + math.log(ratios[lane]), 1.0
    for lane in range(used):
        squared = -2 * _WEIGHT * (bounds[lane] + math.log(ratios[lane]))
        bounds[lane] = math.sqrt(squared) if 0 < squared < np.inf else 0.0
