"""The filter responses that a region's matrix is made of, as pictures."""

import math

import cv2
import numpy as np

from gdl_gui.descriptors.filtered import FilteredDescriptor
from gdl_gui.descriptors.picture import Picture
from gdl_gui.regions.boxes import Box, clipped_boxes


def main_level(descriptor: FilteredDescriptor, box: Box) -> int:
    """The pyramid level that has the larger share in the box's matrix."""
    return max(0, round(math.log2(box.w * box.h / descriptor.full_detail**2) / 2))


def feature_planes(descriptor: FilteredDescriptor, picture: Picture, box: Box) -> np.ndarray:
    """(features, h, w), at the box's main level. A saved box may lie outside a picture that has shrunk."""
    box = Box._make(clipped_boxes(box, picture.width, picture.height)[0].tolist())
    level = main_level(descriptor, box)
    x, y = box.x >> level, box.y >> level
    right, bottom = x + max(box.w >> level, 1), y + max(box.h >> level, 1)
    return descriptor.features(picture, level, (x, y, right, bottom))


def stretched(plane: np.ndarray, longest: int) -> np.ndarray:
    """Resized, with its own least and greatest values at 0 and 1."""
    size = [max(1, round(side * longest / max(plane.shape))) for side in plane.shape[::-1]]
    small = cv2.resize(np.ascontiguousarray(plane), size, interpolation=cv2.INTER_AREA)
    # A flat plane stays flat, instead of showing its rounding errors.
    return (small - small.min()) / max(float(np.ptp(small)), 1e-4)
