"""Greedy overlap suppression: of boxes that overlap, the first in order stays."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.regions.boxes import SAME_PLACE, Box
from gdl_gui.regions.records import Region


def suppress_overlaps(
    boxes: Any, scores: Any = None, *, over_union: float = np.inf, over_smaller: float = np.inf
) -> np.ndarray:
    """The indices of the boxes of one picture that stay, best first. Memory is linear in their number.

    boxes: (n, 4) as x, y, w, h, whole or fractional. Or (n, m, 4), for things with m boxes each, which
        overlap if any corresponding pair does.
    scores: (n,), where higher is better and ties keep their order. With none, the boxes are in order.
    over_union, over_smaller: a box goes if what it shares with a better one that stays is more than this
        much of their union, or of the smaller of the two.
    """
    if (count := len(boxes)) < 2:
        return np.arange(count)
    boxes = np.asarray(boxes, np.float64).reshape(count, -1, 4)
    lefts, rights = boxes[..., 0].min(axis=1), (boxes[..., 0] + boxes[..., 2]).max(axis=1)
    # Sorted by left edge, all that a box can meet lies in one run.
    by_left = np.argsort(lefts, kind="stable")
    starts = np.searchsorted(np.maximum.accumulate(rights[by_left]), lefts[by_left], "right")
    stops = np.searchsorted(lefts[by_left], rights[by_left])
    order = np.arange(count) if scores is None else np.argsort(-np.asarray(scores, float), kind="stable")
    places, stays = np.argsort(by_left)[order], np.ones(count, np.bool_)
    _suppress(boxes[by_left], places, starts, stops, float(over_union), float(over_smaller), stays)
    return order[stays[places]]


@kernel
def _suppress(
    boxes: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    over_union: float,
    over_smaller: float,
    stays: np.ndarray,
) -> None:
    for best in order:
        if not stays[best]:
            continue
        for part in range(boxes.shape[1]):
            x, y, w, h = boxes[best, part]
            for other in range(starts[best], stops[best]):
                top, height = boxes[other, part, 1], boxes[other, part, 3]
                shared_height = min(y + h, top + height) - max(y, top)
                if shared_height > 0 and other != best:
                    left, _, width, _ = boxes[other, part]
                    shared, area = shared_height * (min(x + w, left + width) - max(x, left)), width * height
                    if shared > min(over_union * (w * h + area - shared), over_smaller * min(w * h, area)):
                        stays[other] = False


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
        kept += [own[number] for number in suppress_overlaps(boxes, over_smaller=SAME_PLACE)]
    return sorted(kept)
