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

    An empty `valid` counts every pixel. `sums` is square, padded to a multiple of eight, and only its lower triangle is complete.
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
def to_descriptors(sums: np.ndarray, ridges: np.ndarray, mean_weights: np.ndarray, out: np.ndarray) -> None:
    """C + diag(ridges), or with one more row in `out`, [[C + ridge + mmᵀ, m], [mᵀ, 1]] for m = weights × mean."""
    count = len(ridges)
    mean = np.empty(count)
    for n in range(len(sums)):
        pixels = sums[n, count, count]
        for i in range(count):
            mean[i] = sums[n, count, i] / pixels if pixels > 1e-6 else 0.0
        scale = 1 / max(pixels - 1, 1.0)
        for i in range(count):
            weighted = mean_weights[i] * mean[i]
            for j in range(i + 1):
                covariance = (sums[n, i, j] - sums[n, count, i] * mean[j]) * scale
                out[n, i, j] = out[n, j, i] = covariance + weighted * (mean_weights[j] * mean[j])
            out[n, i, i] += ridges[i]
            if out.shape[1] > count:
                out[n, count, i] = out[n, i, count] = weighted
        if out.shape[1] > count:
            out[n, count, count] = 1.0
