"""The logarithm of one large matrix, with the vector lanes along its rows.

`eigen` gives each lane a matrix of its own, so for one query it would leave seven of eight idle.
"""

import math

import numpy as np

from gdl_gui.base.compiled import allocating_routine, routine
from gdl_gui.base.lanes import DOUBLES, load, scratch, spread, store, total
from gdl_gui.spd.triangles import row_start

# Beyond this the small eigenvalues are lost, and `eigen` must take its slower route.
_WIDEST_SPECTRUM = 1e7


@allocating_routine
def room_for(p: int) -> np.ndarray:
    """Three squares, each with two spare rows."""
    blocks = (p + DOUBLES - 1) // DOUBLES
    return scratch(3 * (p + 2) * blocks).reshape((3, p + 2, blocks * DOUBLES))


@routine
def _combine(weights: np.ndarray, rows: np.ndarray, count: int, length: int, out: np.ndarray) -> None:
    """out[:length] ← the weighted sum of the first `count` rows."""
    stride = rows.shape[1] // DOUBLES
    for block in range((length + DOUBLES - 1) // DOUBLES):
        even = odd = spread(0.0)
        for k in range(0, count - 1, 2):
            even += weights[k] * load(rows, k * stride + block)
            odd += weights[k + 1] * load(rows, (k + 1) * stride + block)
        if count & 1:
            even += weights[count - 1] * load(rows, (count - 1) * stride + block)
        store(out, block, even + odd)


@routine
def _dot(left: np.ndarray, right: np.ndarray, blocks: int) -> float:
    inner = spread(0.0)
    for block in range(blocks):
        inner += load(left, block) * load(right, block)
    return total(inner)


@routine
def _tridiagonalize(matrix: np.ndarray, vectors: np.ndarray, p: int) -> None:
    """`vectors` gets the reflections' product, and in its spare rows the diagonal and the couplings."""
    image, diagonal, couplings = matrix[p], vectors[p], vectors[p + 1]
    for i in range(p - 1, -1, -1):
        u, blocks = matrix[i], (i + DOUBLES - 1) // DOUBLES
        diagonal[i] = u[i]
        for k in range(i, len(u)):
            u[k] = 0.0
        if not i:
            break
        squares, last = _dot(u, u, blocks), u[i - 1]
        couplings[i - 1] = coupling = -math.copysign(math.sqrt(squares), last)
        u[i - 1] -= coupling
        scale = 1 / math.sqrt(squares - last * coupling) if squares > 1e-290 else 0.0
        for block in range(blocks):
            store(u, block, load(u, block) * scale)
        _combine(u, matrix, i, i, image)
        half = 0.5 * _dot(u, image, blocks)
        for block in range(blocks):
            store(image, block, load(image, block) - half * load(u, block))
        for j in range(i):
            row, uj, wj = matrix[j], u[j], image[j]
            for block in range(blocks):
                store(row, block, load(row, block) - uj * load(image, block) - wj * load(u, block))
    for i in range(p):
        u, blocks = matrix[i], (i + DOUBLES - 1) // DOUBLES
        for k in range(len(u)):
            vectors[i, k] = k == i
        for j in range(i):
            row = vectors[j]
            inner = _dot(row, u, blocks)
            for block in range(blocks):
                store(row, block, load(row, block) - inner * load(u, block))


@routine
def _diagonalize(vectors: np.ndarray, p: int) -> bool:
    """QL with an implicit shift. Returns whether the eigenvalues can be trusted."""
    d, e, blocks = vectors[p], vectors[p + 1], vectors.shape[1] // DOUBLES
    size = 0.0
    for i in range(p):
        size = max(size, d[i])
    if not 1e-50 < size < 1e50:
        return False
    for top in range(p - 1):
        for sweep in range(61):
            end = top
            while end < p - 1 and abs(e[end]) > 1e-16 * size:
                end += 1
            if end == top:
                break
            if sweep == 60:
                return False
            gap = 0.5 * (d[top + 1] - d[top])
            shift = d[top] - e[top] ** 2 / (gap + math.copysign(math.sqrt(gap**2 + e[top] ** 2), gap))
            pivot, sine, cosine, moved = d[end] - shift, 1.0, 1.0, 0.0
            for i in range(end - 1, top - 1, -1):
                bulge, coupling = sine * e[i], cosine * e[i]
                squares = bulge * bulge + pivot * pivot
                e[i + 1] = radius = math.sqrt(squares)
                inverse, below = radius * (1 / squares), d[i + 1] - moved
                sine, cosine = bulge * inverse, pivot * inverse
                turned = (d[i] - below) * sine + 2 * cosine * coupling
                moved, pivot = sine * turned, cosine * turned - coupling
                d[i + 1] = below + moved
                for at in range(i * blocks, (i + 1) * blocks):
                    first, second = load(vectors, at), load(vectors, at + blocks)
                    store(vectors, at, cosine * first - sine * second)
                    store(vectors, at + blocks, sine * first + cosine * second)
            d[top], e[top], e[end] = d[top] - moved, pivot, 0.0
    trusted = True
    for i in range(p):
        trusted &= d[i] * _WIDEST_SPECTRUM > size
    return trusted


@routine
def logarithm(factor: np.ndarray, reference: np.ndarray, room: np.ndarray, out: np.ndarray) -> bool:
    """What `eigen.logarithms` gives, into the first lane of `out`. Returns whether that can be trusted."""
    p, matrix, vectors, columns = room.shape[1] - 2, room[0], room[1], room[2]
    line, weights = matrix[p], matrix[p + 1]
    # The rows of C = R⁻¹ L go into `vectors`, and then C Cᵀ into `matrix`.
    for i in range(p):
        row = row_start(i)
        for k in range(i):
            weights[k] = reference[row + k]
        _combine(weights, vectors, i, i + 1, line)
        inverse = 1 / reference[row + i]
        for k in range(len(line)):
            vectors[i, k] = (factor[row + k] - line[k]) * inverse if k <= i else 0.0
    for k in range(p):
        for i in range(len(line)):
            columns[k, i] = vectors[i, k] if i < p else 0.0
    for i in range(p):
        _combine(vectors[i], columns, i + 1, p, matrix[i])
    _tridiagonalize(matrix, vectors, p)
    if not _diagonalize(vectors, p):
        return False
    for k in range(p):
        vectors[p, k] = math.log(vectors[p, k])
    for i in range(p):
        for k in range(p):
            weights[k] = vectors[p, k] * vectors[k, i]
        _combine(weights, vectors, p, i + 1, line)
        for j in range(i + 1):
            out[(row_start(i) + j) * DOUBLES] = line[j] * (math.sqrt(2.0) if j < i else 1.0)
    return True
