"""A search result, and the rule that leaves one for each thing found."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from gdl_gui.descriptors.boxes import Box, same_place
from gdl_gui.dictionary.model import Tuple
from gdl_gui.library.records import Region


class Hit(NamedTuple):
    region: Region
    factor: np.ndarray
    distance: float
    # What the results are ordered by, if not the distance.
    score: float | None
    sct: Tuple | None
    # The object that the box is only a part of, if it is known to be.
    part_of: Box | None = None

    @property
    def value(self) -> float:
        return self.distance if self.score is None else self.score


def collapsed(hits: Iterable[Hit], marked: Collection[str]) -> list[Hit]:
    """Best first. On one place, a hit in `marked` stays, or else the best that is not a mere part."""
    by_image: dict[int, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_image[hit.region.image.id].append(hit)
    kept = []
    for rivals in by_image.values():
        rivals.sort(
            key=lambda hit: (not marked or hit.region.id not in marked, bool(hit.part_of), _order(hit))
        )
        boxes = np.array([[hit.region.box, hit.part_of or hit.region.box] for hit in rivals])
        free = np.ones(len(rivals), np.bool_)
        for number, hit in enumerate(rivals):
            if free[number]:
                kept.append(hit)
                if number + 1 < len(rivals):
                    free &= ~same_place(boxes[number], boxes).any(axis=1)
    return sorted(kept, key=_order)


def _order(hit: Hit) -> tuple[object, ...]:
    return hit.value, hit.region.image.path, hit.region.image.page, hit.region.box
