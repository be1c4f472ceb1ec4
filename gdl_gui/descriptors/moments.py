"""Sums of f fᵀ over rectangles, where f is a pixel's features followed by a 1, and the matrices they give."""

import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.base.lanes import DOUBLES, load, scratch, spread, store, zipped

# So many pixels are summed at a time, in whole rows, so that they stay in the processor's cache.
_STRIP = 1024


@routine
def _stage(planes: np.ndarray, valid: np.ndarray, channel: int, start: int, out: np.ndarray) -> None:
    """One feature of flat `planes`. After those come a 1 and zeros. Invalid pixels are all zero."""
    first = np.uint64(start)
    if channel < len(planes):
        for x in range(len(out)):
            out[x] = planes[channel, first + np.uint64(x)]
    else:
        for x in range(len(out)):
            out[x] = channel == len(planes)
    for x in range(len(out) if len(valid) else 0):
        if not valid[first + np.uint64(x)]:
            out[x] = 0.0


@routine
def _interleave(staged: np.ndarray, runs: int, strip: np.ndarray, at: int, step: int) -> None:
    """From eight rows of features to a vector for each pixel, eight pixels at a time."""
    row = staged.shape[1] // DOUBLES
    for run in range(runs):
        a, b = load(staged, run), load(staged, run + row)
        c, d = load(staged, run + 2 * row), load(staged, run + 3 * row)
        e, f = load(staged, run + 4 * row), load(staged, run + 5 * row)
        g, h = load(staged, run + 6 * row), load(staged, run + 7 * row)
        for _ in range(3):
            (a, b), (c, d), (e, f), (g, h) = zipped(a, e), zipped(b, f), zipped(c, g), zipped(d, h)
        for pixel in (a, b, c, d, e, f, g, h):
            store(strip, at, pixel)
            at += step


@routine
def _add_block(
    strip: np.ndarray, first: int, columns: int, rows: int, stride: int, i: int, j: int, sums: np.ndarray
) -> None:
    """Adds block (i, j), eight by eight, of the outer products of some pixels of a strip."""
    blocks = sums.shape[1] // DOUBLES
    # Four rows at a time, since eight would not fit in AVX2's registers.
    for feature in range(i * DOUBLES, (i + 1) * DOUBLES, 4):
        a = b = c = d = spread(0.0)
        for row in range(rows):
            for pixel in range(first + row * stride, first + row * stride + columns):
                right, at = load(strip, pixel * blocks + j), np.uint64(pixel * blocks * DOUBLES + feature)
                a, b = a + strip[at] * right, b + strip[at + np.uint64(1)] * right
                c, d = c + strip[at + np.uint64(2)] * right, d + strip[at + np.uint64(3)] * right
        out = feature * blocks + j
        for part in (a, b, c, d):
            store(sums, out, load(sums, out) + part)
            out += blocks


@kernel
def add_moments(
    planes: np.ndarray, valid: np.ndarray, rectangles: np.ndarray, targets: np.ndarray, sums: np.ndarray
) -> None:
    """Adds to sums[targets[r]] the moments of (channels, h, w) `planes` over (left, top, right, bottom).

    An empty `valid` counts every pixel. `sums` is square, padded to a multiple of eight, and only its
    lower triangle is complete.
    """
    blocks, (channels, height, width) = sums.shape[1] // DOUBLES, planes.shape
    flat, flat_valid = planes.reshape(channels, height * width), valid.reshape(valid.size)
    rows = max(_STRIP // width, 2)
    # Odd, or the rows of `staged` would compete for the same lines of the cache.
    runs = -(-rows * width // DOUBLES) | 1
    strip, staged = scratch(runs * DOUBLES * blocks), np.empty((DOUBLES, runs * DOUBLES))
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        pixels = (bottom - top) * width
        for block in range(blocks):
            for lane in range(DOUBLES):
                _stage(flat, flat_valid, block * DOUBLES + lane, top * width, staged[lane, :pixels])
            _interleave(staged, -(-pixels // DOUBLES), strip, block, blocks)
        for r in range(len(rectangles)):
            left, right = rectangles[r, 0], rectangles[r, 2]
            upper, lower = max(rectangles[r, 1], top), min(rectangles[r, 3], bottom)
            corner = (upper - top) * width + left
            for i in range(blocks if upper < lower else 0):
                for j in range(i + 1):
                    _add_block(strip, corner, right - left, lower - upper, width, i, j, sums[targets[r]])


@kernel
def integrate(sums: np.ndarray, columns: int) -> None:
    """Turns the moments of a grid's cells, row by row, into those of all up to and including each cell."""
    vectors = sums[0].size // DOUBLES
    running = scratch(vectors)
    for cell in range(len(sums)):
        for i in range(vectors):
            along = load(sums, cell * vectors + i)
            if cell % columns:
                along += load(running, i)
            store(running, i, along)
            if cell >= columns:
                along += load(sums, (cell - columns) * vectors + i)
            store(sums, cell * vectors + i, along)


@routine
def _between(edges: np.ndarray, position: float) -> tuple[int, float]:
    """The cell that holds a position, and how far across it that lies."""
    cell = 0
    while cell < len(edges) - 2 and edges[cell + 1] <= position:
        cell += 1
    return cell, min(max((position - edges[cell]) / (edges[cell + 1] - edges[cell]), 0.0), 1.0)


@kernel
def look_up(integral: np.ndarray, xs: np.ndarray, ys: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The moments over any rectangles, taking each cell that one cuts in proportion."""
    vectors, side = integral[0].size // DOUBLES, integral.shape[1]
    sums = scratch(len(corners) * vectors)
    for n in range(len(corners)):
        for i in range(vectors):
            store(sums, n * vectors + i, 0.0)
        for corner in range(4):
            column, across = _between(xs, corners[n, corner & 2])
            row, down = _between(ys, corners[n, 1 + 2 * (corner & 1)])
            for near in range(4):
                x, y = column - (near & 1), row - (near >> 1)
                weight = (1 - across if near & 1 else across) * (1 - down if near >> 1 else down)
                if x >= 0 and y >= 0 and weight > 0:
                    weight, first = weight if corner % 3 == 0 else -weight, (y * (len(xs) - 1) + x) * vectors
                    for i in range(vectors):
                        store(
                            sums,
                            n * vectors + i,
                            load(sums, n * vectors + i) + weight * load(integral, first + i),
                        )
    return sums.reshape(len(corners), side, side)


@kernel
def add_descriptors(
    sums: np.ndarray,
    ridges: np.ndarray,
    mean_weights: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    matrices: np.ndarray,
) -> None:
    """Adds to each target its share of C + diag(ridges), for the covariance C that the moments give.

    With mean weights it adds [[C + diag(ridges) + mmᵀ, m], [mᵀ, 1]] instead, for m = weights × mean.
    """
    count = len(ridges)
    mean, weighted = np.empty(count), np.zeros(count)
    for n in range(len(sums)):
        pixels, out, share = sums[n, count, count], matrices[targets[n]], shares[targets[n]]
        for i in range(count):
            mean[i] = sums[n, count, i] / pixels if pixels > 1e-3 else 0.0
        for i in range(len(mean_weights)):
            weighted[i] = mean_weights[i] * mean[i]
            out[count, i] = out[i, count] = out[count, i] + share * weighted[i]
        if len(mean_weights):
            out[count, count] += share
        scale = share / max(pixels - 1, 1.0)
        for i in range(count):
            total, own = sums[n, count, i], share * weighted[i]
            for j in range(i + 1):
                out[j, i] = out[i, j] = (
                    out[i, j] + (sums[n, i, j] - total * mean[j]) * scale + own * weighted[j]
                )
            out[i, i] += share * ridges[i]
