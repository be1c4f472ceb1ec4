"""How much structure of each kind lies round each pixel: the filters of the `appearance` descriptor.

A large photograph is described at hundreds of small boxes, whose surroundings have several times their area.
So each filter covers only what the next one reads.

Planes are flat, and are worked on 16 pixels at a time. What lands past the end of a row is never used.
"""

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.lanes import SINGLES, load_at, magnitude, padded, root, store_at

_POOL = 13
_POOL_REACH, _BLUR_REACH = _POOL // 2, 10
# The derivatives reach one pixel more, and one is to spare.
REACH = _POOL_REACH + _BLUR_REACH + 2
# For each scale: its Gaussian, the width by which derivatives are scaled, and how many planes it gives.
_SCALES = (
    (np.ones(1, np.float32), 0.5, 4),
    (cv2.getGaussianKernel(9, 1.2, cv2.CV_32F).ravel(), 1.2, 5),
    (cv2.getGaussianKernel(2 * _BLUR_REACH + 1, 3.5, cv2.CV_32F).ravel(), 3.5, 2),
)
# Added under a square root, which is otherwise steep enough at 0 to amplify noise.
_FLOOR, _SIGNED_FLOOR = 1e-4, 1e-3
_MIRROR = cv2.BORDER_REFLECT_101


def fill_structure(brightness: np.ndarray, left: int, top: int, oriented: bool, out: np.ndarray) -> None:
    """Measures the part of a plane that starts at (left, top).

    brightness: (H, W) float32. It reaches `REACH` past that part, or to the picture's edge.
    oriented: whether the finest planes tell horizontal from vertical.
    out: (12, h, w). It gets 4 fine, 5 medium and 2 coarse planes, and the smoothed brightness.
    """
    (_, height, width), (all_rows, all_columns) = out.shape, brightness.shape
    # The derivatives' border is mirrored first, and the blurs mirror that. Stored matrices depend on it.
    sharp = cv2.copyMakeBorder(brightness, 1, 1, 1, 1, _MIRROR)
    above, below = REACH - top, REACH + top + height - all_rows
    sharp = cv2.copyMakeBorder(sharp, above, below, REACH - left, REACH + left + width - all_columns, _MIRROR)
    rows, stride = height + 2 * _POOL_REACH, padded(width + 2 * _POOL_REACH + 2, SINGLES)
    work = np.empty((7, (height + 2 * REACH) * stride), np.float32)
    spare, smooth, first = work[5], work[6], 0
    for taps, scale, count in _SCALES:
        skipped, measured = REACH - _POOL_REACH - len(taps) // 2, work[:count]
        source = sharp.ravel()[skipped * sharp.shape[1] + skipped :]
        _convolve(source, sharp.shape[1], 1, taps, rows + 1 + len(taps), stride, spare)
        _convolve(spare, stride, stride, taps, rows + 2, stride, smooth)
        _measure(smooth, stride, rows, scale, oriented and not first, measured)
        planes = measured.reshape(count, -1, stride)[:, :rows]
        _mirror_past_edges(planes, left, width, all_columns)
        _mirror_past_edges(planes.mT, top, height, all_rows)
        _pool(measured, stride, height * stride, spare)
        _pool(measured, 1, height * stride, spare)
        out[first : first + count] = planes[:, :height, :width]
        first += count
    corner = _POOL_REACH + 1
    out[first] = smooth.reshape(-1, stride)[corner : corner + height, corner : corner + width]


@kernel
def _convolve(
    source: np.ndarray,
    source_stride: int,
    step: int,
    taps: np.ndarray,
    rows: int,
    stride: int,
    out: np.ndarray,
) -> None:
    """Each value of `out` weighs those that start at its place in `source` and lie `step` apart.

    The `taps` are symmetric.
    """
    middle = len(taps) // 2
    for y in range(rows):
        for x in range(0, stride, SINGLES):
            at = y * source_stride + x + middle * step
            total = taps[middle] * load_at(source, at)
            for away in range(1, middle + 1):
                pair = load_at(source, at - away * step) + load_at(source, at + away * step)
                total += taps[np.uint64(middle + away)] * pair
            store_at(out, y * stride + x, total)


@kernel
def _measure(
    smooth: np.ndarray, stride: int, rows: int, scale: float, oriented: bool, out: np.ndarray
) -> None:
    """Fills 4 fine, 5 medium or 2 coarse planes from a plane with a border of one pixel."""
    first, second, (count, plane) = scale / 2, scale * scale, out.shape
    for at in range(0, rows * stride, SINGLES):
        row, below = at + stride, at + 2 * stride
        up, down, middle = load_at(smooth, at + 1), load_at(smooth, below + 1), load_at(smooth, row + 1)
        left, right = load_at(smooth, row), load_at(smooth, row + 2)
        dx, dy = (right - left) * first, (down - up) * first
        dxx, dyy = (left + right - middle - middle) * second, (up + down - middle - middle) * second
        if oriented:
            a, b, c, d = dx, dy, dxx, dyy
        else:
            twist = load_at(smooth, below + 2) + load_at(smooth, at)
            twist = (twist - load_at(smooth, below) - load_at(smooth, at + 2)) * (second / 4)
            bend, uneven = dxx + dyy, (dxx - dyy) * 0.5
            slope, stretch = root(dx * dx + dy * dy), root(uneven * uneven + twist * twist)
            a, b, c, d = slope, stretch, bend, bend
            if count == 5:
                b, c, d = bend, bend * 0.5 + stretch, bend * 0.5 - stretch
            if count >= 4:
                store_at(out, (count - 1) * plane + at, bend / root(magnitude(bend) + _SIGNED_FLOOR))
        store_at(out, at, root(magnitude(a) + _FLOOR))
        store_at(out, plane + at, root(magnitude(b) + _FLOOR))
        if count >= 4:
            store_at(out, 2 * plane + at, root(magnitude(c) + _FLOOR))
        if oriented or count == 5:
            store_at(out, 3 * plane + at, root(magnitude(d) + _FLOOR))


def _mirror_past_edges(planes: np.ndarray, start: int, length: int, whole: int) -> None:
    """Along the last axis, which begins `_POOL_REACH` before `start` in a line of `whole` pixels."""
    origin = start - _POOL_REACH
    for at in (*range(origin, 0), *range(whole, start + length + _POOL_REACH)):
        planes[..., at - origin] = planes[..., cv2.borderInterpolate(at, whole, _MIRROR) - origin]


@kernel
def _pool(planes: np.ndarray, step: int, length: int, triples: np.ndarray) -> None:
    """Each of the first `length` values becomes the mean of the 13 that start there and lie `step` apart."""
    for plane in range(0, planes.size, planes.shape[1]):
        for at in range(0, length + 9 * step, SINGLES):
            own = plane + at
            three = load_at(planes, own) + load_at(planes, own + step) + load_at(planes, own + 2 * step)
            store_at(triples, at, three)
        for at in range(0, length, SINGLES):
            six = load_at(triples, at) + load_at(triples, at + 3 * step)
            twelve = six + load_at(triples, at + 6 * step) + load_at(triples, at + 9 * step)
            store_at(planes, plane + at, (twelve + load_at(planes, plane + at + 12 * step)) * (1 / _POOL))
