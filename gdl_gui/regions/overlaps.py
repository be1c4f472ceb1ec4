"""Which boxes of one picture overlap which others, without a table of every pair."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gdl_gui.regions.boxes import intersection_over_union

# It broadcasts over arrays of boxes, and is 0 for boxes that do not meet.
Measure = Callable[[Any, Any], np.ndarray]

_BLOCK, _MOST_OTHERS = 64, 2048
# Against only a few others, blocks grow until they make this many pairs.
_FEWEST_PAIRS = 2**14


def overlapping_pairs(
    boxes: Any, others: Any, least: float, measure: Measure = intersection_over_union
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of pairs: an index into `boxes`, one into `others`, and their overlap.

    boxes, others: (n, 4) and (m, 4), as x, y, w, h.
    least: the smallest overlap that makes a pair; above 0.
    measure: such as `intersection_over_union`.
    """
    boxes, others = (np.asarray(some).reshape(-1, 4) for some in (boxes, others))
    lefts, tops, widths, heights = others.T
    rights, bottoms, areas = lefts + widths, tops + heights, widths * heights.astype(float)
    for block in _blocks_of_neighbours(boxes, max(_BLOCK, _FEWEST_PAIRS // max(len(others), 1))):
        own = boxes[block]
        (left, top), (right, bottom) = own[:, :2].min(axis=0), (own[:, :2] + own[:, 2:]).max(axis=0)
        near = np.flatnonzero((lefts < right) & (rights > left) & (tops < bottom) & (bottoms > top))
        if measure is intersection_over_union:
            # It never exceeds the ratio of the areas, so a large box need not meet each small one inside it.
            sizes = own[:, 2] * own[:, 3].astype(float)
            near = near[np.minimum(areas[near] / sizes.min(), sizes.max() / areas[near]) >= 0.999 * least]
        for first in range(0, len(near), _MOST_OTHERS):
            some = near[first : first + _MOST_OTHERS]
            overlaps = measure(own[:, None], others[some])
            rows, columns = np.nonzero(overlaps >= least)
            yield block[rows], some[columns], overlaps[rows, columns]


def best_matches(boxes: Any, others: Any, least: float) -> np.ndarray:
    """For each box, the index of the other with the largest intersection over union, or −1.

    boxes, others, least: as for `overlapping_pairs`.
    """
    matches, best = np.full(len(boxes), -1), np.zeros(len(boxes))
    for rows, columns, overlaps in overlapping_pairs(boxes, others, least):
        np.maximum.at(best, rows, overlaps)
        is_best = overlaps == best[rows]
        matches[rows[is_best]] = columns[is_best]
    return matches


def one_to_one(boxes: Any, others: Any, least: float) -> dict[int, int]:
    """Pairs each box with at most one other, and each other with at most one box, largest overlaps first.

    boxes, others, least: as for `overlapping_pairs`.
    """
    pairs = [
        pair
        for rows, columns, overlaps in overlapping_pairs(boxes, others, least)
        for pair in zip((-overlaps).tolist(), rows.tolist(), columns.tolist(), strict=True)
    ]
    matches, taken = {}, set()
    for _, row, column in sorted(pairs):
        if row not in matches and column not in taken:
            matches[row] = column
            taken.add(column)
    return matches


def _blocks_of_neighbours(boxes: np.ndarray, size: int) -> Iterator[np.ndarray]:
    if not len(boxes):
        return
    strips = math.isqrt(len(boxes) // size) + 1
    for strip in np.array_split(np.argsort(boxes[:, 1], kind="stable"), strips):
        along = strip[np.argsort(boxes[strip, 0], kind="stable")]
        yield from (along[first : first + size] for first in range(0, len(along), size))
