"""Coordinates whose Euclidean distance never exceeds the geodesic one, arranged for a fast scan.

Each matrix becomes its logarithm at the data's mean. The leading principal components of that, and the
length of the remainder, form a short prefix. Prefixes are grouped into leaves of 64 near points, each leaf
with a bounding box. For large matrices, whose distances are dear, the whole logarithm is kept as well.
"""

from typing import NamedTuple

import numpy as np

from gdl_gui.base.lanes import DOUBLES, SINGLES, aligned_zeros, padded
from gdl_gui.base.pca import randomised_pca
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.threads import core_count, map_slices
from gdl_gui.spd.factors import grain_for, side_of
from gdl_gui.spd.geometry import rough_mean_factor, tangent_vectors

LEAF = 4 * SINGLES
_BOXED_DIMENSIONS = 16
_PREFIX = 32
# A low byte counts this many parts of a high one.
LOW_PARTS = 254
_PCA_SAMPLE = 1024
# The key of stored bounds. Raise it whenever their arrays change meaning.
BOUNDS_VERSION = "2"


class Bounds(NamedTuple):
    """Immutable, so a search may go on while a successor is built. It covers rows 0 to `row_count`."""

    reference: np.ndarray  # the packed factor at which logarithms are taken
    centre: np.ndarray
    axes: np.ndarray  # (logarithm's length, components padded to lanes)
    leaves: np.ndarray  # (leaves, prefix, 64); empty slots are NaN
    slot_rows: np.ndarray  # (leaves × 64)
    boxes: np.ndarray  # (leaves / 16, boxed dimensions, low and high, 16)
    whole: np.ndarray  # (high and low byte, slots, length padded to lanes or 0): the centred logarithm
    # (slots or 0, 3): a high byte's unit, the length that high bytes leave out, and their sum of squares
    whole_scales: np.ndarray
    row_count: int


def fit_bounds(factors: np.ndarray, keep_whole: bool, progress: Progress = silent) -> Bounds:
    length = factors.shape[1]
    reference = rough_mean_factor(factors)
    sample = tangent_vectors(factors[:: len(factors) // _PCA_SAMPLE + 1], reference)
    centre = sample.mean(axis=0)
    count = length if length <= 40 else _PREFIX - 1
    _, axes = randomised_pca(sample - centre, count, oversampling=16, iterations=2)
    return extend_bounds(empty_bounds(reference, centre, axes, keep_whole), factors, progress)


def empty_bounds(reference: np.ndarray, centre: np.ndarray, axes: np.ndarray, keep_whole: bool) -> Bounds:
    """They cover no rows yet. Unless the axes span everything, the prefix gains the remainder's length."""
    length, components = axes.shape
    prefix = min(components + 1, length)
    padded_axes = aligned_zeros((length, padded(components, DOUBLES)), np.float64)
    padded_axes[:, :components] = axes
    width = padded(length, 4 * SINGLES) if keep_whole and prefix < length else 0
    return Bounds(
        reference,
        centre,
        padded_axes,
        np.empty((0, prefix, LEAF), np.float32),
        np.empty(0, np.int32),
        np.empty((0, min(prefix, _BOXED_DIMENSIONS), 2, SINGLES), np.float32),
        np.empty((2, 0, width), np.int8),
        np.empty((0, 3), np.float32),
        0,
    )


def extend_bounds(bounds: Bounds, factors: np.ndarray, progress: Progress = silent) -> Bounds:
    """Bounds that cover all of `factors`, whose first rows `bounds` covers already."""
    known, count, length = bounds.row_count, len(factors), factors.shape[1]
    prefixes = np.empty((count - known, bounds.leaves.shape[1]), np.float32)
    width = bounds.whole.shape[2]
    whole, scales = np.zeros((2, count - known, width), np.int8), np.zeros((count - known, 3), np.float32)

    def place(first: int, part: slice) -> None:
        rows = slice(first + part.start, first + part.stop)
        logs = tangent_vectors(factors[known:][rows], bounds.reference)
        logs -= bounds.centre
        prefixes[rows] = _prefixes(logs, bounds.axes, prefixes.shape[1])
        if width:
            whole[:, rows, :length], scales[rows] = _quantised(logs.astype(np.float32))

    grain = grain_for(side_of(factors))
    for first in range(0, count - known, stride := 32 * grain * core_count()):
        progress(Step("Preparing the search", first, count - known))
        map_slices(lambda part: place(first, part), min(stride, count - known - first), grain)  # noqa: B023

    order = _near_points_together(prefixes, progress)
    old, new = len(bounds.leaves), padded(len(order), LEAF) // LEAF
    slots = np.full((new * LEAF, prefixes.shape[1]), np.nan, np.float32)
    slots[: len(order)] = prefixes[order]
    leaves = aligned_zeros((old + new, *bounds.leaves.shape[1:]), np.float32)
    leaves[:old], leaves[old:] = bounds.leaves, slots.reshape(new, LEAF, slots.shape[1]).swapaxes(1, 2)
    order = np.concatenate([order, np.zeros(len(slots) - len(order), np.int64)])
    whole = whole.take(order, axis=1)
    return bounds._replace(
        leaves=leaves,
        slot_rows=np.concatenate([bounds.slot_rows, order + known], dtype=np.int32),
        boxes=_boxes(bounds.boxes, leaves, old),
        whole=np.concatenate([bounds.whole, whole], axis=1) if old else whole,
        whole_scales=np.concatenate([bounds.whole_scales, scales[order]]) if width else bounds.whole_scales,
        row_count=count,
    )


def _quantised(logs: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    units = np.maximum(np.abs(logs).max(axis=1, keepdims=True), 1e-20) / 127
    logs /= units
    high = np.rint(logs)
    logs -= high
    # Rounded down, so that a bound made from it is never too large.
    squares = np.square(high).sum(axis=1, dtype=np.float64) * (1 - 1e-7)
    left_out = units[:, 0] * np.sqrt(np.vecdot(logs, logs))
    return [high, np.rint(logs * LOW_PARTS)], np.column_stack([units, left_out, squares])


def _prefixes(logs: np.ndarray, axes: np.ndarray, prefix: int) -> np.ndarray:
    leading = logs @ axes
    if prefix < logs.shape[1]:
        leading[:, prefix - 1] = np.sqrt(np.maximum(np.vecdot(logs, logs) - np.vecdot(leading, leading), 0))
    return leading[:, :prefix]


def _near_points_together(points: np.ndarray, progress: Progress) -> np.ndarray:
    """The order of a k-d tree's leaves, all full but the last."""
    order = np.arange(len(points))
    columns = np.ascontiguousarray(points[:, :_BOXED_DIMENSIONS].T)
    pending = [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        if stop - start <= LEAF:
            continue
        if stop - start > 256 * LEAF:
            progress(Step("Arranging the search", start, len(points)))
        rows = order[start:stop]
        sample = columns[:, rows[:: len(rows) // 128 + 1]]
        widest = np.argmax(np.vecdot(sample, sample) * sample.shape[1] - sample.sum(axis=1) ** 2)
        half = padded(len(rows) // 2, LEAF) if len(rows) > 2 * LEAF else LEAF
        order[start:stop] = rows[np.argpartition(columns[widest, rows], half)]
        pending += [(start + half, stop), (start, start + half)]
    return order


def _boxes(known: np.ndarray, leaves: np.ndarray, known_count: int) -> np.ndarray:
    dimensions = known.shape[1]
    by_leaf = np.zeros((padded(len(leaves), SINGLES), dimensions, 2), np.float32)
    by_leaf[:known_count] = np.moveaxis(known, 3, 1).reshape(-1, dimensions, 2)[:known_count]
    for side, extreme in enumerate((np.fmin, np.fmax)):
        by_leaf[known_count : len(leaves), :, side] = extreme.reduce(
            leaves[known_count:, :dimensions], axis=2
        )
    boxes = aligned_zeros((len(by_leaf) // SINGLES, dimensions, 2, SINGLES), np.float32)
    boxes[:] = np.moveaxis(by_leaf.reshape(-1, SINGLES, dimensions, 2), 1, 3)
    return boxes
