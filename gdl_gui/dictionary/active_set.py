"""The default solver of min ½ cᵀGc − bᵀc over c ≥ 0, which is problem (13).

The coefficients in use are always optimal among themselves. The atom with the steepest descent grows until
it is optimal too, and any atom that it drives to zero on the way leaves. An atom that depends linearly on
those in use simply displaces one, so G may be singular. The inverse of G on the atoms in use is kept as
TᵀT, with the columns of T stored as rows.
"""

import math

import numpy as np

from gdl_gui.base.compiled import integer, kernel, routine
from gdl_gui.base.lanes import (
    DOUBLES,
    bits,
    larger,
    largest,
    load,
    lowest_bit,
    scratch,
    spread,
    store,
    total,
)

_TOLERANCE = 1e-11


@routine
def _steepest(
    gram: np.ndarray,
    linear: np.ndarray,
    atoms: np.ndarray,
    weights: np.ndarray,
    size: int,
    descent: np.ndarray,
) -> int:
    """Fills `descent` with b − Gc, four vectors at a time, and returns where it is largest."""
    width = gram.shape[1] // DOUBLES
    best = spread(-np.inf)
    for block in range(0, width, 4):
        a, b = load(linear, block), load(linear, block + 1)
        c, d = load(linear, block + 2), load(linear, block + 3)
        for i in range(np.uint64(size)):
            weight, at = weights[i], atoms[i] * width + block
            a, b = a - weight * load(gram, at), b - weight * load(gram, at + 1)
            c, d = c - weight * load(gram, at + 2), d - weight * load(gram, at + 3)
        store(descent, block, a)
        store(descent, block + 1, b)
        store(descent, block + 2, c)
        store(descent, block + 3, d)
        best = larger(best, larger(larger(a, b), larger(c, d)))
    peak, atom = largest(best), 0
    for block in range(width - 1, -1, -1):
        found = bits(spread(peak) <= load(descent, block))
        atom = block * DOUBLES + lowest_bit(found) if found else atom
    return atom


@routine
def _drop(inverse: np.ndarray, stride: int, size: int, leaving: int, mirror: np.ndarray) -> None:
    """Reflects T so that column `leaving` lies in the last row alone, then forgets both."""
    last, blocks = size - 1, (size + DOUBLES - 1) // DOUBLES
    squares = spread(0.0)
    for block in range(blocks):
        column = load(inverse, leaving * stride + block)
        squares += column * column
        store(mirror, block, column)
        store(inverse, leaving * stride + block, load(inverse, last * stride + block))
    norm = math.copysign(math.sqrt(total(squares)), mirror[last])
    mirror[last] += norm
    scale = 1.0 / (norm * mirror[last])
    for i in range(last):
        inner = spread(0.0)
        for block in range(blocks):
            inner += load(inverse, i * stride + block) * load(mirror, block)
        amount = total(inner) * scale
        for block in range(blocks):
            store(
                inverse, i * stride + block, load(inverse, i * stride + block) - amount * load(mirror, block)
            )
        inverse[i * stride * DOUBLES + last] = 0.0


@kernel
def solve(gram: np.ndarray, linear_terms: np.ndarray, rank: int, codes: np.ndarray) -> None:
    """Adds each solution into its row of `codes`. The rows of `gram` are padded to a multiple of 32."""
    count, width = gram.shape[0], gram.shape[1] // DOUBLES
    stride = rank // DOUBLES + 1
    inverse, projection = scratch((rank + 1) * stride), scratch(stride)
    linear, descent = scratch(width), scratch(width)
    atoms, weights, direction = np.empty(rank + 1, np.int64), np.empty(rank + 1), np.empty(rank + 1)
    for block in range(width):
        store(linear, block, -np.inf)
    for row in range(len(linear_terms)):
        for atom in range(count):
            linear[atom] = linear_terms[row, atom]
        size, floor = integer(0), -1.0
        for _ in range(20 * count + 100):
            atom = _steepest(gram, linear, atoms, weights, size, descent)
            slope, weight = descent[atom], 0.0
            if floor < 0:
                floor = _TOLERANCE * abs(slope)
            if not slope > floor:
                break
            # An atom in use, or one that rounding keeps out, is not chosen again.
            linear[atom] = -np.inf
            while True:
                blocks = (size + DOUBLES - 1) // DOUBLES
                squares = spread(0.0)
                for block in range(blocks):
                    part = spread(0.0)
                    for i in range(size):
                        part += gram[np.uint64(atom), np.uint64(atoms[i])] * load(inverse, i * stride + block)
                    store(projection, block, part)
                    squares += part * part
                curvature = gram[atom, atom] - total(squares)
                independent = size < rank and curvature > 1e-13 * gram[atom, atom]
                # The atom whose weight falls fastest, found without a branch that could be mispredicted.
                fastest, leaving = 0.0, integer(-1)
                for i in range(size):
                    inner = spread(0.0)
                    for block in range(blocks):
                        inner += load(inverse, i * stride + block) * load(projection, block)
                    direction[i] = total(inner)
                    rate = direction[i] / max(weights[i], 1e-300)
                    leaving, fastest = i if rate > fastest else leaving, max(fastest, rate)
                step = slope / curvature if independent else np.inf
                if fastest * step > 1:
                    step = weights[leaving] / direction[leaving]
                else:
                    leaving = integer(-1)
                if step == np.inf:
                    break
                weight += step
                for i in range(size):
                    weights[i] -= step * direction[i]
                if leaving < 0:
                    scale = 1.0 / math.sqrt(curvature)
                    for block in range(size // DOUBLES + 1):
                        store(inverse, size * stride + block, 0.0)
                    for i in range(size):
                        if size % DOUBLES == 0:
                            store(inverse, i * stride + size // DOUBLES, 0.0)
                        inverse[np.uint64(i * stride * DOUBLES + size)] = -direction[i] * scale
                    inverse[size * stride * DOUBLES + size] = scale
                    atoms[size], weights[size] = atom, weight
                    size += 1
                    break
                slope -= step * curvature
                linear[atoms[leaving]] = linear_terms[row, atoms[leaving]]
                _drop(inverse, stride, size, leaving, projection)
                size -= 1
                atoms[leaving], weights[leaving] = atoms[size], weights[size]
        for i in range(size):
            codes[row, atoms[i]] = max(weights[i], 0.0)
