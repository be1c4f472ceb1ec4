"""An object's size, shape and brightness, by the definitions of scikit-image's `regionprops`."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.descriptors.picture import Picture
from gdl_gui.regions.boxes import Box

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
# Counts a pixel's neighbours as the digits of one number in base 5: sideways, up or down, and diagonal.
_NEIGHBOURS = np.array([[1, 5, 1], [25, 0, 25], [1, 5, 1]], np.float32)


class Measurement(NamedTuple):
    """Lengths are in the unit of the pixel size, and intensities are the file's own values."""

    # The mean of its pixels' places, where the picture's top left pixel is at 0, 0.
    centre_x: float
    centre_y: float
    area: float
    # Along the middles of its outermost pixels, round holes too.
    perimeter: float
    # Of the ellipse that has the same second moments.
    major_axis: float
    minor_axis: float
    # For each channel. Pixels with no data are left out, and an object that has only those gets NaN.
    means: tuple[float, ...]
    totals: tuple[float, ...]


def measurement_of(
    picture: Picture, box: Box, mask: np.ndarray, pixel_size: tuple[float, float] = (1.0, 1.0)
) -> Measurement:
    """Of the object that covers `mask` in `box` of `picture`, whose pixels have this width and height."""
    across, down = pixel_size
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    count = moments["m00"] or math.nan
    xx, yy, xy = moments["mu20"] * across**2, moments["mu02"] * down**2, moments["mu11"] * across * down
    middle, spread = (xx + yy) / 2 / count, math.hypot((xx - yy) / 2, xy) / count
    values = picture.as_read(slice(box.y, box.y + box.h), slice(box.x, box.x + box.w))[mask]
    if values.dtype.kind == "f":
        values = values[~np.isnan(values[:, 0])]
    totals = values.sum(axis=0, dtype=np.float64) if len(values) else np.full(picture.channels, np.nan)
    return Measurement(
        (box.x + moments["m10"] / count) * across,
        (box.y + moments["m01"] / count) * down,
        moments["m00"] * across * down,
        _perimeter(mask, across, down),
        4 * math.sqrt(middle + spread),
        4 * math.sqrt(max(middle - spread, 0)),
        tuple((totals / max(len(values), 1)).tolist()),
        tuple(totals.tolist()),
    )


def _steps() -> np.ndarray:
    """By a rim pixel's neighbours on the rim: its share of the steps sideways, up or down, and diagonal.

    This is the estimator of Benkrid and Crookes. Keeping the directions apart extends it to oblong pixels.
    """
    table = np.zeros((75, 3))
    for code in range(len(table)):
        sideways, upright, diagonal = code // 25, code // 5 % 5, code % 5
        straight = sideways + upright
        if straight in (2, 3) and diagonal <= 2:
            table[code] = sideways / straight, upright / straight, 0
        elif straight == 1 and diagonal in (1, 2):
            table[code] = sideways / 2, upright / 2, 0.5
        elif (straight, diagonal) in ((0, 2), (1, 3)):
            table[code] = 0, 0, 1
    return table


_STEPS = _steps()


def _perimeter(mask: np.ndarray, across: float, down: float) -> float:
    solid = mask.view(np.uint8)
    rim = solid - cv2.erode(solid, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    codes = cv2.filter2D(rim, -1, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT)[rim.view(bool)]
    return float(_STEPS[codes].sum(axis=0) @ (across, down, math.hypot(across, down)))
