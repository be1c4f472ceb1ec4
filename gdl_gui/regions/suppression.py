"""Greedy overlap suppression: of boxes that overlap, the first in order stays."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gdl_gui.regions.boxes import SAME_PLACE, Box, intersection_over_smaller, intersection_over_union
from gdl_gui.regions.records import Region

# It broadcasts over arrays of boxes, and is 0 for boxes that do not meet.
Overlap = Callable[[Any, Any], np.ndarray]


def suppress_overlaps(
    boxes: Any, threshold: float, overlap: Overlap = intersection_over_union, scores: Any = None
) -> np.ndarray:
    """The indices of the boxes of one picture that stay, best first. Memory is linear in their number.

    boxes: (n, 4) as x, y, w, h, whole or fractional. Or (n, m, 4), for things with m boxes each, which
        overlap if any corresponding pair does.
    threshold: a box goes if it overlaps a better one that stays by more than this, which is 0 or more.
    overlap: the measure, such as `intersection_over_union` or `intersection_over_smaller`.
    scores: (n,), where higher is better and ties keep their order. With none, the boxes are in order.
    """
    if (count := len(boxes)) < 2:
        return np.arange(count)
    boxes = np.asarray(boxes, np.float64).reshape(count, -1, 4)
    near, far = boxes[..., :2].min(axis=1), (boxes[..., :2] + boxes[..., 2:]).max(axis=1)
    # Sorted by left edge, all that a box can meet lies in one run.
    by_left = np.argsort(near[:, 0], kind="stable")
    lefts, tops, rights, bottoms = np.hstack([near, far])[by_left].T.copy()
    starts = np.searchsorted(np.maximum.accumulate(rights), near[:, 0], "right")
    stops = np.searchsorted(lefts, far[:, 0])

    def overlapping(index: int) -> np.ndarray:
        run = slice(starts[index], stops[index])
        meets = (rights[run] > near[index, 0]) & (bottoms[run] > near[index, 1]) & (tops[run] < far[index, 1])
        others = by_left[run][meets]
        if len(others) < 2:
            return others
        return others[(overlap(boxes[index], boxes[others]) > threshold).any(axis=1)]

    order = range(count) if scores is None else np.argsort(-np.asarray(scores, float), kind="stable").tolist()
    return np.fromiter(keep_greedily(order, count, overlapping), np.int64)


def keep_greedily(
    order: Iterable[int], count: int, overlapping: Callable[[int], np.ndarray]
) -> Iterator[int]:
    """Lazily, for an order that is still being worked out. `overlapping` gives what an index suppresses."""
    suppressed = np.zeros(count, np.bool_)
    for index in order:
        if not suppressed[index]:
            suppressed[overlapping(index)] = True
            yield int(index)


def distinct_places(regions: Sequence[Region], extents: Sequence[Box] | None = None) -> list[int]:
    """The indices, ascending, of the first region on each place of each picture.

    Two regions are also on one place if their `extents` are: the objects that they are parts of.
    """
    by_image: dict[int, list[int]] = defaultdict(list)
    for index, region in enumerate(regions):
        by_image[region.image.id].append(index)
    kept = []
    for own in by_image.values():
        boxes = [(regions[index].box, extents[index]) if extents else regions[index].box for index in own]
        kept += [own[number] for number in suppress_overlaps(boxes, SAME_PLACE, intersection_over_smaller)]
    return sorted(kept)
