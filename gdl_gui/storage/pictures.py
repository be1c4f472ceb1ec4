"""Reading pictures on a library's intensity scale, without decoding more than is needed."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.descriptors.picture import Picture, as_pixels
from gdl_gui.formats.display import Display
from gdl_gui.formats.images import read_image
from gdl_gui.formats.previews import MOST_PIXELS_WITHOUT_PREVIEW, PREVIEW, preview_of, preview_pixels
from gdl_gui.formats.rendering import render
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.store import Store

# A stored preview is sharp enough for a box that spans this share of the pixels asked for.
_SHARP_SHARE = 0.45


def is_quick(store: Store, image: Image) -> bool:
    """Whether the whole picture is at hand, or takes only a moment to decode."""
    is_small = 0 < image.width * image.height <= MOST_PIXELS_WITHOUT_PREVIEW
    return image.is_matrix or is_small or store.cached_picture(image) is not None


def draft(
    store: Store, region: Region, longest: int, display: Display | None
) -> tuple[np.ndarray, bool] | None:
    """As `preview`, and whether it is sharp; or None if it cannot be had in a moment."""
    image = region.image
    if is_quick(store, image):
        return _crop(store.picture(image), region, longest, display), True
    if not image.width or (stored := store.derived(image, PREVIEW)) is None:
        return None
    reduced = Picture(preview_pixels(stored), store.intensity_range(image.sample_type))
    crop = _crop(reduced, region, longest, display)
    return crop, max(crop.shape[:2]) >= _SHARP_SHARE * longest


def preview(store: Store, region: Region, longest: int, display: Display | None = None) -> np.ndarray:
    """As `render`, but only for showing: its pixels vary with what is cached.

    An image whose size is not known yet is shown whole.
    """
    image, drafted = region.image, draft(store, region, longest, display)
    if drafted and drafted[1]:
        return drafted[0]
    if not image.width:
        pixels = read_image(image.file, image.page, reduction=4)
        return _crop(Picture(pixels, store.intensity_range(pixels.dtype.name)), region, longest, None)
    picture = store.picture(image)
    # Until it is indexed, neither its fingerprint nor its intensity range is settled.
    if not drafted and (image.fingerprint or image.page):
        store.keep_derived(image, {PREVIEW: preview_of(picture, image.file)})
    return _crop(picture, region, longest, display)


def _crop(picture: Picture, region: Region, longest: int, display: Display | None) -> np.ndarray:
    """`picture` may be a reduced copy of the region's."""
    width, height = picture.width, picture.height
    if not region.image.width:
        return render(picture, Box(0, 0, width, height), longest)
    x, y, w, h = (int(value * width / region.image.width) for value in region.box)
    return render(picture, Box(min(x, width - 1), min(y, height - 1), max(w, 1), max(h, 1)), longest, display)


def outside_picture(store: Store, source: Any, page: int = 0) -> Picture:
    """A file or array that is not in the library, on the library's intensity scale."""
    pixels = read_image(Path(source), page) if isinstance(source, str | os.PathLike) else as_pixels(source)
    return Picture(pixels, store.intensity_range(pixels.dtype.name))
