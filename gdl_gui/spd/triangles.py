"""Routines on eight lower triangles at once, each packed row by row."""

import numpy as np

from gdl_gui.base.compiled import inlined_routine, integer, routine
from gdl_gui.base.lanes import DOUBLES, bits, choose, load, magnitude, root, spread, store

# A pivot this small beside its diagonal entry is rounding noise: the matrix is singular.
_SMALLEST_PIVOT = 1e-14


@routine
def row_start(row: int) -> int:
    """Where a row begins in a packed triangle; also the length of a triangle with that many rows."""
    return row * (row + 1) >> 1


@routine
def gather(lanes: np.ndarray, factors: np.ndarray, rows: np.ndarray, used: int) -> None:
    """Puts factors[rows[:used]] in the first lanes, and the last of them in the rest."""
    last = used - 1
    a, b = factors[rows[0]], factors[rows[min(1, last)]]
    c, d = factors[rows[min(2, last)]], factors[rows[min(3, last)]]
    e, f = factors[rows[min(4, last)]], factors[rows[min(5, last)]]
    g, h = factors[rows[min(6, last)]], factors[rows[last]]
    for entry in range(factors.shape[1]):
        at = entry * DOUBLES
        lanes[at], lanes[at + 1], lanes[at + 2], lanes[at + 3] = a[entry], b[entry], c[entry], d[entry]
        lanes[at + 4], lanes[at + 5], lanes[at + 6], lanes[at + 7] = e[entry], f[entry], g[entry], h[entry]


@inlined_routine
def gather_run(lanes: np.ndarray, factors: np.ndarray, first: int, rows: np.ndarray) -> int:
    """Gathers up to eight consecutive factors, and returns how many. `rows` is room for their numbers."""
    used = min(DOUBLES, len(factors) - first)
    for lane in range(used):
        rows[lane] = first + lane
    gather(lanes, factors, rows, used)
    return used


@routine
def broadcast(lanes: np.ndarray, factor: np.ndarray) -> None:
    for entry in range(len(factor)):
        store(lanes, entry, factor[entry])


@routine
def cholesky_lanes(packed: np.ndarray, p: int) -> int:
    """Factors in place. Returns a bit for each lane that was positive definite."""
    sound = (1 << DOUBLES) - 1
    for j in range(p):
        top = row_start(j)
        diagonal = pivot = load(packed, top + j)
        for k in range(j):
            pivot -= load(packed, top + k) * load(packed, top + k)
        positive = pivot > _SMALLEST_PIVOT * magnitude(diagonal)
        sound &= bits(positive)
        pivot = root(choose(positive, pivot, 1.0))
        store(packed, top + j, pivot)
        inverse = spread(1.0) / pivot
        for i in range(j + 1, p):
            row = row_start(i)
            entry = load(packed, row + j)
            for k in range(j):
                entry -= load(packed, row + k) * load(packed, top + k)
            store(packed, row + j, entry * inverse)
    return sound


@routine
def divide(reference: np.ndarray, factor: np.ndarray, p: int) -> None:
    """factor ← reference⁻¹ factor, four rows at a time. Equal factors give exactly the identity."""
    for i in range(p):
        row = row_start(i)
        k = integer(0)
        while k + 4 <= i:
            a, b = load(reference, row + k), load(reference, row + k + 1)
            c, d = load(reference, row + k + 2), load(reference, row + k + 3)
            ra, rb, rc, rd = row_start(k), row_start(k + 1), row_start(k + 2), row_start(k + 3)
            for j in range(k + 1):
                entry = load(factor, row + j) - a * load(factor, ra + j) - b * load(factor, rb + j)
                store(factor, row + j, entry - c * load(factor, rc + j) - d * load(factor, rd + j))
            entry = load(factor, row + k + 1) - b * load(factor, rb + k + 1) - c * load(factor, rc + k + 1)
            store(factor, row + k + 1, entry - d * load(factor, rd + k + 1))
            entry = load(factor, row + k + 2) - c * load(factor, rc + k + 2)
            store(factor, row + k + 2, entry - d * load(factor, rd + k + 2))
            store(factor, row + k + 3, load(factor, row + k + 3) - d * load(factor, rd + k + 3))
            k += 4
        for rest in range(k, i):
            a, ra = load(reference, row + rest), row_start(rest)
            for j in range(rest + 1):
                store(factor, row + j, load(factor, row + j) - a * load(factor, ra + j))
        pivot = load(reference, row + i)
        for j in range(i + 1):
            store(factor, row + j, load(factor, row + j) / pivot)


@routine
def multiply_out(factor: np.ndarray, product: np.ndarray, p: int) -> None:
    """product ← factor factorᵀ, two columns at a time."""
    for i in range(p):
        row = row_start(i)
        for j in range(0, i + 1, 2):
            following = min(j + 1, i)
            first_row, second_row = row_start(j), row_start(following)
            first = spread(0.0)
            second = load(factor, row + following) * load(factor, second_row + following)
            for k in range(j + 1):
                entry = load(factor, row + k)
                first += entry * load(factor, first_row + k)
                second += entry * load(factor, second_row + k)
            store(product, row + following, second)
            store(product, row + j, first)
