"""Eigen-decomposition of eight matrices at once, each relative to a reference.

For X = L Lᵀ and a reference R Rᵀ, the generalised eigenvalues are those of C Cᵀ with C = R⁻¹ L. They come
from Householder reduction and QL iteration. That loses the small ones when the spectrum is wide, so such
lanes are solved again by one-sided Jacobi rotations of C, which never forms the product.
No lane's result depends on its neighbours.
"""

import math
from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiled import allocating_routine, inlined_routine, routine
from gdl_gui.base.lanes import DOUBLES, bits, choose, larger, load, magnitude, root, scratch, spread, store
from gdl_gui.spd.triangles import divide, multiply_out, row_start

_EPSILON = 2.0**-52
_WIDEST_SPECTRUM = 1e7
_ALL_LANES = (1 << DOUBLES) - 1


class Workspace(NamedTuple):
    """Arrays of lanes. The caller fills `reference` and `factor`; `decompose` fills `values`."""

    p: int
    reference: np.ndarray
    factor: np.ndarray
    product: np.ndarray
    values: np.ndarray
    couplings: np.ndarray
    spare: np.ndarray
    rows: np.ndarray
    vectors: np.ndarray


@allocating_routine
def workspace(p: int) -> Workspace:
    room = scratch(3 * row_start(p) + 3 * p + 2 * p * p)
    triangle, line, square = row_start(p) * DOUBLES, p * DOUBLES, p * p * DOUBLES
    lines = 3 * triangle
    squares = lines + 3 * line
    return Workspace(
        p,
        room[:triangle],
        room[triangle : 2 * triangle],
        room[2 * triangle : lines],
        room[lines : lines + line],
        room[lines + line : lines + 2 * line],
        room[lines + 2 * line : squares],
        room[squares : squares + square],
        room[squares + square :],
    )


@routine
def _tridiagonalize(
    matrix: np.ndarray, diagonal: np.ndarray, couplings: np.ndarray, image: np.ndarray, p: int
) -> None:
    """Leaves in row i the vector u of its reflection I − u uᵀ. Coupling i joins i and i + 1."""
    for i in range(p - 1, 1, -1):
        u = row_start(i)
        squares = spread(0.0)
        for k in range(i):
            squares += load(matrix, u + k) * load(matrix, u + k)
        last, norm = load(matrix, u + i - 1), root(squares)
        coupling = choose(last > 0.0, 0.0 - norm, norm)
        store(couplings, i - 1, coupling)
        store(matrix, u + i - 1, last - coupling)
        scale = choose(squares > 1e-290, 1.0 / root(squares - last * coupling), 0.0)
        for k in range(i):
            store(matrix, u + k, load(matrix, u + k) * scale)

        quadratic = spread(0.0)
        for j in range(i):
            row, uj = row_start(j), load(matrix, u + j)
            inner = spread(0.0)
            for k in range(j):
                entry = load(matrix, row + k)
                inner += entry * load(matrix, u + k)
                store(image, k, load(image, k) + entry * uj)
            own = load(matrix, row + j) * uj
            store(image, j, inner + own)
            quadratic += uj * (inner + 0.5 * own)
        for j in range(i):
            row, uj = row_start(j), load(matrix, u + j)
            wj = load(image, j) - quadratic * uj
            store(image, j, wj)
            for k in range(j + 1):
                store(matrix, row + k, load(matrix, row + k) - uj * load(image, k) - wj * load(matrix, u + k))
    if p > 1:
        store(couplings, 0, load(matrix, 1))
    for i in range(p):
        store(diagonal, i, load(matrix, row_start(i) + i))


@routine
def _accumulate_reflections(reflections: np.ndarray, vectors: np.ndarray, p: int) -> None:
    for i in range(p):
        for k in range(p):
            store(vectors, i * p + k, 1.0 if i == k else 0.0)
    for i in range(2, p):
        u = row_start(i)
        for row in range(0, i * p, p):
            inner = spread(0.0)
            for k in range(i):
                inner += load(vectors, row + k) * load(reflections, u + k)
            for k in range(i):
                store(vectors, row + k, load(vectors, row + k) - inner * load(reflections, u + k))


@routine
def _rotate(rows: np.ndarray, i: int, j: int, cosine: float, sine: float, p: int) -> None:
    for k in range(p):
        first, second = load(rows, i * p + k), load(rows, j * p + k)
        store(rows, i * p + k, cosine * first - sine * second)
        store(rows, j * p + k, sine * first + cosine * second)


@routine
def _diagonalize(d: np.ndarray, e: np.ndarray, vectors: np.ndarray, p: int, with_vectors: bool) -> int:
    """QL with an explicit shift, which survives zero couplings. Returns a bit for each lane to trust."""
    size = spread(0.0)
    for i in range(p):
        size = larger(size, load(d, i))
    negligible = size * _EPSILON
    trusted = bits((size > 1e-50) & (size <= 1e50))
    for top in range(p - 1):
        for sweep in range(60):
            coupling = load(e, top)
            busy = magnitude(coupling) > negligible
            if not bits(busy):
                break
            if sweep == 59:
                trusted &= _ALL_LANES - bits(busy)
            gap = 0.5 * (load(d, top + 1) - load(d, top))
            radius = root(gap * gap + coupling * coupling)
            shift = load(d, top) - coupling * coupling / choose(gap > 0.0, gap + radius, gap - radius)
            pivot, cosine, sine = load(d, p - 1) - shift, spread(1.0), spread(0.0)
            # Carried beside the pivot, so that one rotation need not wait for the last one's square root.
            pivot_squared = pivot * pivot
            for i in range(p - 2, top - 1, -1):
                coupling, shifted = load(e, i), load(d, i) - shift
                g, h = cosine * coupling, cosine * pivot
                squares = pivot_squared + coupling * coupling
                turns, radius, reciprocal = busy & (squares > 1e-200), root(squares), 1.0 / squares
                store(e, i + 1, choose(busy, sine * radius, load(e, i + 1)))
                inverse, raw = radius * reciprocal, pivot * shifted - coupling * g
                sine, cosine = choose(turns, coupling * inverse, 0.0), choose(turns, pivot * inverse, 1.0)
                pivot = choose(turns, raw * inverse, shifted)
                pivot_squared = choose(turns, raw * reciprocal * raw, shifted * shifted)
                store(
                    d, i + 1, choose(busy, h + sine * (cosine * g + sine * shifted) + shift, load(d, i + 1))
                )
                if with_vectors:
                    _rotate(vectors, i, i + 1, cosine, sine, p)
            store(e, top, choose(busy, sine * pivot, load(e, top)))
            store(d, top, choose(busy, cosine * pivot + shift, load(d, top)))
    for i in range(p):
        trusted &= bits(load(d, i) * _WIDEST_SPECTRUM > size)
    return trusted


@routine
def _solve_by_jacobi(work: Workspace, trusted: int, with_vectors: bool) -> None:
    """Rotates the rows of C until they are orthogonal: their squared lengths are the eigenvalues."""
    p, rows, vectors = work.p, work.rows, work.vectors
    for lane in range(DOUBLES):
        work.spare[lane] = 1 - (trusted >> lane & 1)
    redo = load(work.spare, 0) > 0.0
    for i in range(p):
        for k in range(p):
            store(rows, i * p + k, load(work.factor, row_start(i) + k) if k <= i else spread(0.0))
            if with_vectors:
                store(vectors, i * p + k, choose(redo, 1.0 if i == k else 0.0, load(vectors, i * p + k)))
    for _ in range(60):
        moved = 0
        for i in range(p):
            for j in range(i + 1, p):
                first = second = inner = spread(0.0)
                for k in range(p):
                    a, b = load(rows, i * p + k), load(rows, j * p + k)
                    first, second, inner = first + a * a, second + b * b, inner + a * b
                turns = redo & (magnitude(inner) > 1e-14 * root(first) * root(second))
                if bits(turns):
                    moved = 1
                    ratio = (second - first) / (2.0 * inner)
                    radius = root(1.0 + ratio * ratio)
                    tangent = choose(turns, 1.0 / choose(ratio > 0.0, ratio + radius, ratio - radius), 0.0)
                    cosine = 1.0 / root(1.0 + tangent * tangent)
                    _rotate(rows, i, j, cosine, cosine * tangent, p)
                    if with_vectors:
                        _rotate(vectors, i, j, cosine, cosine * tangent, p)
        if not moved:
            break
    for i in range(p):
        squares = spread(0.0)
        for k in range(p):
            squares += load(rows, i * p + k) * load(rows, i * p + k)
        store(work.values, i, choose(redo, squares, load(work.values, i)))


@inlined_routine
def decompose(work: Workspace, with_vectors: bool, used: int) -> None:
    """Leaves the eigenvalues' logarithms in the first `used` lanes of `values`, and their vectors in rows."""
    p = work.p
    divide(work.reference, work.factor, p)
    multiply_out(work.factor, work.product, p)
    _tridiagonalize(work.product, work.values, work.couplings, work.spare, p)
    if with_vectors:
        _accumulate_reflections(work.product, work.vectors, p)
    trusted = _diagonalize(work.values, work.couplings, work.vectors, p, with_vectors)
    if trusted != _ALL_LANES:
        _solve_by_jacobi(work, trusted, with_vectors)
    for i in range(0, p * DOUBLES, DOUBLES):
        for lane in range(used):
            work.values[i + lane] = math.log(work.values[i + lane])


@routine
def geodesics(work: Workspace, used: int) -> None:
    """Leaves each lane's distance from its reference in `spare`."""
    decompose(work, np.bool_(False), used)
    squares = spread(0.0)
    for i in range(work.p):
        squares += load(work.values, i) * load(work.values, i)
    store(work.spare, 0, root(squares))


@inlined_routine
def logarithms(work: Workspace, used: int) -> None:
    """Leaves log(C Cᵀ) in `product`, packed, with off-diagonal entries times √2 to keep its norm."""
    decompose(work, np.bool_(True), used)
    _recompose(work)


@routine
def _recompose(work: Workspace) -> None:
    p, vectors, product = work.p, work.vectors, work.product
    for entry in range(row_start(p)):
        store(product, entry, 0.0)
    for k in range(0, p, 2):
        first, second = k * p, min(k + 1, p - 1) * p
        first_log = load(work.values, k) * math.sqrt(2.0)
        second_log = load(work.values, k + 1) * math.sqrt(2.0) if k + 1 < p else spread(0.0)
        for i in range(p):
            row = row_start(i)
            a = first_log * load(vectors, first + i)
            b = second_log * load(vectors, second + i)
            for j in range(i + 1):
                entry = load(product, row + j) + a * load(vectors, first + j)
                store(product, row + j, entry + b * load(vectors, second + j))
    for i in range(p):
        store(product, row_start(i) + i, load(product, row_start(i) + i) * math.sqrt(0.5))
