"""Reading pictures on a library's intensity scale, without decoding more than is needed."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.descriptors.picture import Picture, as_pixels
from gdl_gui.formats.images import read_image
from gdl_gui.formats.rendering import render
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.store import Store

# A larger picture is not decoded whole, nor kept, just for a thumbnail.
_ALWAYS_DECODED_PIXELS = 1_500_000


def is_quick(store: Store, image: Image) -> bool:
    """Whether the whole picture is at hand, or takes only a moment to decode."""
    is_small = 0 < image.width * image.height <= _ALWAYS_DECODED_PIXELS
    return image.is_matrix or is_small or store.cached_picture(image) is not None


def preview(store: Store, region: Region, longest: int) -> np.ndarray:
    """As `render`. An image whose size is not known yet is shown whole."""
    image, box = region.image, region.box
    if is_quick(store, image):
        picture = store.picture(image)
    else:
        pixels = read_image(image.file, image.page, max(box.w, box.h) // longest if image.width else 4)
        picture = Picture(pixels, store.intensity_range(pixels.dtype.name))
    if not image.width:
        return render(picture, Box(0, 0, picture.width, picture.height), longest)
    x, y, w, h = (int(value * picture.width / image.width) for value in box)
    return render(
        picture, Box(min(x, picture.width - 1), min(y, picture.height - 1), max(w, 1), max(h, 1)), longest
    )


def outside_picture(store: Store, source: Any, page: int = 0) -> Picture:
    """A file or array that is not in the library, on the library's intensity scale."""
    pixels = read_image(Path(source), page) if isinstance(source, str | os.PathLike) else as_pixels(source)
    return Picture(pixels, store.intensity_range(pixels.dtype.name))
