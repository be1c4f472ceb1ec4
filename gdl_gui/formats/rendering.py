"""Pictures and parts of them as 8-bit RGB, for showing."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.descriptors.picture import Picture, as_colour
from gdl_gui.regions.boxes import Box

PREVIEW_SIDE = 192


class Display(NamedTuple):
    """How pictures are shown; it never affects a search. The levels are shares of the intensity range."""

    black: float = 0.0
    white: float = 1.0
    channel: int | None = None


_AS_STORED = Display()


def displayed(
    picture: Picture, level: int, rows: slice, columns: slice, display: Display = _AS_STORED
) -> np.ndarray:
    crop = picture.unit_crop(level, rows, columns)
    if display.channel is not None and display.channel < picture.channels:
        crop = crop[:, :, display.channel, None]
    above_black = np.maximum(as_colour(crop) - np.float32(display.black), 0)
    return cv2.convertScaleAbs(above_black, alpha=255 / max(display.white - display.black, 1e-3))


def render(picture: Picture, box: Box, longest: int) -> np.ndarray:
    """The box, reduced if its longer side is more than `longest`."""
    level = max(0, int(math.log2(max(box.w, box.h) / longest)))
    rows, columns = (slice(at >> level, -(-(at + n) >> level)) for at, n in ((box.y, box.h), (box.x, box.w)))
    crop = displayed(picture, level, rows, columns)
    if (scale := longest / max(crop.shape[:2])) >= 1:
        return crop
    size = [max(1, round(side * scale)) for side in crop.shape[1::-1]]
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
