"""Boxes: x, y, w, h in whole pixels of the upright image."""

from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError

# Boxes that overlap this much, by intersection over union, are two attempts at one object.
SAME_OBJECT = 0.4
# Boxes that share more than this much of the smaller one show one place.
SAME_PLACE = 0.4


class Box(NamedTuple):
    x: int
    y: int
    w: int
    h: int

    def __str__(self) -> str:
        return ",".join(map(str, self))


def clipped_boxes(values: Any, width: int, height: int) -> np.ndarray:
    """(n, 4) int64, cut to the image. A box with nothing inside it is an error."""
    try:
        boxes = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("Each box must be four numbers: x, y, width, height.") from error
    if boxes.size and (boxes.ndim not in (1, 2) or boxes.shape[-1] != 4 or not np.isfinite(boxes).all()):
        raise InputError("Each box must be four finite numbers: x, y, width, height.")
    boxes = boxes.reshape(-1, 4)
    near = np.clip(np.rint(boxes[:, :2]), 0, (width, height))
    far = np.clip(np.rint(boxes[:, :2] + boxes[:, 2:]), 0, (width, height))
    for box in boxes[(far <= near).any(axis=1)]:
        cause = "has no area" if (box[2:] < 1).any() else f"lies outside the {width}×{height} image"
        raise InputError(f"The box {','.join(f'{number:g}' for number in box)} {cause}.")
    return np.hstack([near, far - near]).astype(np.int64)


def corners_of(boxes: np.ndarray) -> np.ndarray:
    """Left, top, right and bottom, along the last axis."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def whole_boxes(corners: np.ndarray, width: int, height: int) -> np.ndarray:
    """The nearest int64 boxes to fractional `corners` that have an area and lie within the image."""
    near = corners[..., :2].round().clip(0, (width - 1, height - 1))
    far = corners[..., 2:].round().clip(near + 1, (width, height))
    return np.concatenate([near, far - near], axis=-1).astype(np.int64)


def _shared_and_own_areas(boxes: Any, others: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second = np.asarray(boxes, np.float64), np.asarray(others, np.float64)
    far = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    sides = np.maximum(far - np.maximum(first[..., :2], second[..., :2]), 0)
    return sides[..., 0] * sides[..., 1], first[..., 2] * first[..., 3], second[..., 2] * second[..., 3]


def intersection_over_union(boxes: Any, others: Any) -> np.ndarray:
    shared, first, second = _shared_and_own_areas(boxes, others)
    return shared / (first + second - shared)


def intersection_over_smaller(boxes: Any, others: Any) -> np.ndarray:
    """1 if either box lies inside the other."""
    shared, first, second = _shared_and_own_areas(boxes, others)
    return shared / np.minimum(first, second)


def share_inside(boxes: Any, others: Any) -> np.ndarray:
    """How much of each box's own area lies within the other."""
    shared, own, _ = _shared_and_own_areas(boxes, others)
    return shared / own


def same_place(boxes: Any, others: Any) -> np.ndarray:
    """Whether two boxes show the same thing: they overlap much, or one lies mostly inside the other."""
    return intersection_over_smaller(boxes, others) > SAME_PLACE
