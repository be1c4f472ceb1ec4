"""An atom's strongest examples as one picture, with what their labels say of it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.regions.boxes import Box, intersection_over_smaller
from gdl_gui.regions.records import Region
from gdl_gui.storage.snapshot import Snapshot

ACROSS, _TILE, _GAP = 3, 72, 2
# What a network makes of a box depends on what lies round it: so much of the picture's height or width.
_SURROUNDINGS = 0.25


def mosaic(
    examples: Sequence[Region], preview: Callable[[Region], np.ndarray], with_surroundings: bool
) -> np.ndarray:
    """RGB. An example whose picture cannot be read leaves its square grey."""
    step = _TILE + _GAP
    pixels = np.full((ACROSS * step - _GAP, ACROSS * step - _GAP, 3), 160, np.uint8)
    for number, region in enumerate(examples):
        try:
            crop = preview(_squared(region, with_surroundings))
        except InputError:
            continue
        enlarging = cv2.INTER_NEAREST if region.image.is_matrix else cv2.INTER_LINEAR
        top, left = (step * at for at in divmod(number, ACROSS))
        pixels[top : top + _TILE, left : left + _TILE] = cv2.resize(
            crop, (_TILE, _TILE), interpolation=cv2.INTER_AREA if len(crop) > _TILE else enlarging
        )
    return pixels


def usual_label(snapshot: Snapshot, examples: Sequence[Region]) -> str:
    """The label of the boxes that most of the examples lie on, if there is one."""
    votes = Counter[str]()
    for region in examples:
        labelled = [one for one in snapshot.saved.get(region.image.id, {}).values() if one.label]
        boxes = np.array([one.box for one in labelled]).reshape(-1, 4)
        areas, own = boxes[:, 2] * boxes[:, 3], region.box.w * region.box.h
        covered = intersection_over_smaller(region.box, boxes) * np.minimum(areas, own) / own
        # The smallest: a tie, and not the person who wears it.
        if len(under := np.flatnonzero(covered > 0.5)):
            votes[labelled[under[areas[under].argmin()]].label] += 1
    return next((label for label, count in votes.items() if count > len(examples) / 2), "")


def _squared(region: Region, with_surroundings: bool) -> Region:
    image, (x, y, w, h) = region.image, region.box
    shorter = min(image.width, image.height)
    side = round(min(max(math.sqrt(w * h), _SURROUNDINGS * shorter * with_surroundings), shorter))
    left = min(max(x + (w - side) // 2, 0), image.width - side)
    top = min(max(y + (h - side) // 2, 0), image.height - side)
    return region._replace(box=Box(left, top, side, side))
