"""Sums of f fᵀ over rectangles, where f is a pixel's features followed by a 1, and the matrices they give."""

import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.base.lanes import DOUBLES, load, scratch, spread, store

_STRIP = 4


@routine
def _add_block(
    strip: np.ndarray, first: int, columns: int, rows: int, stride: int, i: int, j: int, sums: np.ndarray
) -> None:
    """Adds block (i, j), eight by eight, of the outer products of some pixels of a strip."""
    blocks = sums.shape[1] // DOUBLES
    a = b = c = d = e = f = g = h = spread(0.0)
    for row in range(rows):
        for pixel in range(first + row * stride, first + row * stride + columns):
            right, at = load(strip, pixel * blocks + j), np.uint64((pixel * blocks + i) * DOUBLES)
            a, b = a + strip[at] * right, b + strip[at + np.uint64(1)] * right
            c, d = c + strip[at + np.uint64(2)] * right, d + strip[at + np.uint64(3)] * right
            e, f = e + strip[at + np.uint64(4)] * right, f + strip[at + np.uint64(5)] * right
            g, h = g + strip[at + np.uint64(6)] * right, h + strip[at + np.uint64(7)] * right
    out = i * DOUBLES * blocks + j
    for part in (a, b, c, d, e, f, g, h):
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
    channels, width, side = planes.shape[0], planes.shape[2], sums.shape[1]
    strip = scratch(_STRIP * width * side // DOUBLES)
    strip[:] = 0.0
    strip[channels::side] = 1.0
    for top in range(rectangles[:, 1].min(), rectangles[:, 3].max(), _STRIP):
        bottom = min(top + _STRIP, planes.shape[1])
        first, last = width, 0
        for r in range(len(rectangles)):
            if rectangles[r, 1] < bottom and rectangles[r, 3] > top:
                first, last = min(first, rectangles[r, 0]), max(last, rectangles[r, 2])
        for y in range(top, bottom):
            for start in range(first, last, 64):
                for channel in range(channels):
                    at = np.uint64(((y - top) * width + start) * side + channel)
                    for value in planes[channel, y, start : min(start + 64, last)]:
                        strip[at] = value
                        at += np.uint64(side)
            for x in range(first, last if len(valid) else first):
                pixel = ((y - top) * width + x) * side
                strip[pixel + channels] = 1.0
                if not valid[y, x]:
                    strip[pixel : pixel + side] = 0.0
        for r in range(len(rectangles)):
            upper, lower = max(rectangles[r, 1], top), min(rectangles[r, 3], bottom)
            if upper < lower:
                corner, columns = (
                    (upper - top) * width + rectangles[r, 0],
                    rectangles[r, 2] - rectangles[r, 0],
                )
                for i in range(side // DOUBLES):
                    for j in range(i + 1):
                        _add_block(strip, corner, columns, lower - upper, width, i, j, sums[targets[r]])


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
