"""Descriptors of any picture, with no library."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.base.arguments import TEXT, WHOLE_NUMBER, require, require_range
from gdl_gui.descriptors.catalogue import DEFAULT_DESCRIPTOR, descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.images import read_image
from gdl_gui.regions.boxes import clipped_boxes


def describe(
    image: Any,
    boxes: Any = None,
    descriptor: str = DEFAULT_DESCRIPTOR,
    *,
    intensity_range: tuple[float, float] | None = None,
    page: int = 0,
) -> np.ndarray:
    """Returns the (n, p, p) descriptors of boxes in a picture.

    image: a file, or an (h, w) or (h, w, channels) array of pixels.
    boxes: (n, 4), as x, y, w, h. They are cut to the image. With none, the whole image is described.
    descriptor: its name, which decides p.
    intensity_range: the sample values of black and white. It is 0 to 255 for 8-bit images and is otherwise
        taken from this image alone, so pass it when comparing deeper images.
    page: which page of the file, from 0.
    """
    require(TEXT, descriptor=descriptor)
    require(WHOLE_NUMBER, page=page)
    if intensity_range is not None:
        require_range(intensity_range)
    pixels = read_image(Path(image).expanduser(), page) if isinstance(image, str | os.PathLike) else image
    picture = Picture(pixels, intensity_range)
    size = (picture.width, picture.height)
    wanted = clipped_boxes((0, 0, *size) if boxes is None else boxes, *size)
    return descriptor_named(descriptor, picture.channels).describe(picture, wanted)
