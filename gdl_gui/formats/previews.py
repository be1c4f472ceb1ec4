"""Small stored copies of large pictures. They are for showing only: no result depends on one."""

from pathlib import Path

import imagecodecs
import numpy as np

from gdl_gui.descriptors.picture import Picture

# Its name among the arrays that indexing derives from a picture.
PREVIEW = "preview"
# A picture up to this size is decoded about as soon as its preview would be read.
MOST_PIXELS_WITHOUT_PREVIEW = 1_500_000

_MOST_BYTES = 320_000
_LONGEST_SIDE = 1200
_QUALITY = 85


def preview_of(picture: Picture, file: Path) -> np.ndarray:
    """The finest level that fits: for a photograph the bytes of a JPEG, and otherwise (h, w, C) samples.

    A TIFF's channels may be separate markers, which JPEG would bleed into each other.
    """
    is_photograph = picture.level(0).dtype == np.uint8 and picture.channels in (1, 3)
    is_photograph &= file.suffix.lower() not in (".tif", ".tiff", ".btf")
    level = ((max(picture.width, picture.height) - 1) // _LONGEST_SIDE).bit_length()
    while True:
        stored = picture.level(level)
        if is_photograph:
            # The encoder refuses the strides of a grey picture's added axis.
            plain = stored[:, :, 0] if picture.channels == 1 else stored
            stored = np.frombuffer(imagecodecs.jpeg8_encode(plain, _QUALITY), np.uint8)
        if stored.nbytes <= _MOST_BYTES:
            return stored
        level += 1


def preview_pixels(stored: np.ndarray) -> np.ndarray:
    """Of what `preview_of` gave."""
    return imagecodecs.jpeg8_decode(stored.tobytes()) if stored.ndim == 1 else stored
