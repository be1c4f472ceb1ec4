"""Pictures and parts of them as 8-bit RGB, for showing."""

import math

import cv2
import numpy as np

from gdl_gui.descriptors.picture import Picture, as_colour
from gdl_gui.formats.display import Display, composite, plain_display
from gdl_gui.regions.boxes import Box

PREVIEW_SIDE = 192


def displayed(
    picture: Picture, level: int, rows: slice, columns: slice, display: Display | None = None
) -> np.ndarray:
    """Part of one level. With no `display` it has fixed colours, on which results may depend."""
    crop = picture.unit_crop(level, rows, columns)
    # A file that has changed since it was indexed may have other channels.
    if display is None or len(display) != picture.channels or _is_as_stored(picture, display):
        shown = cv2.convertScaleAbs(np.maximum(as_colour(crop), 0), alpha=255)
    else:
        shown = cv2.convertScaleAbs(composite(crop, picture.range, display))
    # For the filters' sake, pixels without data were given the colour of their surroundings.
    if display and (valid := picture.valid_crop(level, rows, columns)) is not None:
        shown[~valid] = 0
    return shown


def _is_as_stored(picture: Picture, display: Display) -> bool:
    return picture.channels <= 3 and display == plain_display(picture.channels, picture.range)


def render(picture: Picture, box: Box, longest: int, display: Display | None = None) -> np.ndarray:
    """The box, reduced if its longer side is more than `longest`."""
    level = max(0, int(math.log2(max(box.w, box.h) / longest)))
    rows, columns = (slice(at >> level, -(-(at + n) >> level)) for at, n in ((box.y, box.h), (box.x, box.w)))
    crop = displayed(picture, level, rows, columns, display)
    if (scale := longest / max(crop.shape[:2])) >= 1:
        return crop
    size = [max(1, round(side * scale)) for side in crop.shape[1::-1]]
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
