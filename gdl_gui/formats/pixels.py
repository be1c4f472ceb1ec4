"""What all image formats share: the size limits, orientation, transparency and missing data."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.picture import MAX_CHANNELS, as_pixels

MAX_PIXELS = 1_000_000_000
MAX_DECODED_BYTES = 4 * 2**30

_NEARLY_OPAQUE = 0.98
# Shares of the pixels that show. A stain reaches the top of its range in spots at most.
_OPAQUE_IN_A_CUT_OUT, _OPAQUE_IN_A_FADE = 0.25, 0.01
# A drawn fade has at most this share of the grain of the picture under it.
_SMOOTHER, _ENOUGH_SAMPLES = 0.4, 200_000
# Programs mark missing data with the largest float, or one near it, and round it as they please.
LARGEST_DATA = 1e30


class Header(NamedTuple):
    """What `read_image` would give, learnt without decoding. The size is upright."""

    width: int
    height: int
    # The EXIF orientation that is undone, 1 to 8.
    orientation: int
    sample_type: str
    channels: int


def checked_header(width: int, height: int, tag: object, dtype: Any, channels: int) -> Header:
    if dtype is None or np.dtype(dtype).kind not in "fiub":
        raise InputError("its samples are not real numbers of a known size")
    if width < 1 or height < 1:
        raise InputError("it holds no pixels")
    if channels > MAX_CHANNELS:
        raise InputError(f"its {channels} channels are past the limit of {MAX_CHANNELS}")
    pixels = width * height
    if pixels > MAX_PIXELS or pixels * channels * np.dtype(dtype).itemsize > MAX_DECODED_BYTES:
        raise InputError(f"{width}×{height} is past the limit of {MAX_PIXELS:,} pixels and 4 GB decoded")
    orientation = int(tag) if isinstance(tag, int) and 1 <= tag <= 8 else 1
    size = (height, width) if orientation >= 5 else (width, height)
    return Header(*size, orientation, _sample_type(dtype), channels)


@cache
def _sample_type(stored: Any) -> str:
    return as_pixels(np.zeros((1, 1), stored)).dtype.name


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    flips_rows, flips_columns = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    # NumPy would take twice as long to turn a photograph as it took to decode it.
    if type(pixels) is np.ndarray and pixels.dtype == np.uint8 and pixels.shape[2:] == (3,):
        pixels = cv2.transpose(pixels) if orientation >= 5 else pixels
        pixels = cv2.flip(pixels, 0) if flips_rows else pixels
        return cv2.flip(pixels, 1) if flips_columns else pixels
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if flips_rows else 1, :: -1 if flips_columns else 1]


def white_of(pixels: np.ndarray) -> float:
    return float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else 1.0


def from_inks(cmyk: np.ndarray) -> np.ndarray:
    """RGB, for inks that no profile describes."""
    white = white_of(cmyk)
    paper = cmyk.dtype.type(white) - cmyk
    return cv2.multiply(paper[:, :, :3], paper[:, :, [3, 3, 3]], scale=1 / white)


def over_white(colour: np.ndarray, alpha: np.ndarray, premultiplied: bool = False) -> np.ndarray:
    """What a viewer shows: the colours hidden under transparent pixels are arbitrary."""
    white = white_of(colour)
    if alpha.min() >= white:
        return colour
    out = np.empty(colour.shape, colour.dtype)
    for top in range(0, len(out), 256):
        rows = slice(top, top + 256)
        opacity = np.clip(alpha[rows, :, None] / np.float32(white), 0, 1)
        mixed = colour[rows] * (np.float32(1) if premultiplied else opacity) + white * (1 - opacity)
        out[rows] = np.rint(np.minimum(mixed, white)) if white > 1 else mixed
    return out


def showing(pixels: np.ndarray) -> np.ndarray:
    """(n, samples): those of `pixels` whose last sample is not 0, row after row."""
    return pixels[pixels[..., -1] != 0]


def is_opacity(samples: np.ndarray, is_by_default: bool) -> bool:
    """Whether a last sample that is tagged as alpha is that, and not a stain or a band.

    samples: some of those that `showing` gives.
    is_by_default: whether the file's writer tags any fourth sample so.
    """
    if not len(samples):
        return False
    values, white = samples[:, -1], white_of(samples)
    opaque = np.mean((values >= _NEARLY_OPAQUE * white) & (values <= white))
    if opaque >= _OPAQUE_IN_A_CUT_OUT or white / 4 <= values.min() == values.max():
        return True
    return bool(opaque >= _OPAQUE_IN_A_FADE) and (not is_by_default or _is_drawn(samples))


def is_faint(samples: np.ndarray) -> bool:
    """Whether `samples`, as `showing` gives them, could hardly be seen anywhere if the last were alpha."""
    return len(samples) > 0 and samples[:, -1].min() < samples[:, -1].max() < white_of(samples) / 4


def _is_drawn(samples: np.ndarray) -> bool:
    """Whether the last sample is far smoother than the others. What was measured has their grain too."""
    if len(samples) < 3 or samples.shape[1] < 2:
        return False
    bends = np.sort(np.abs(np.diff(samples[:_ENOUGH_SAMPLES].astype(np.float64), 2, axis=0)), axis=0)
    # The largest are at edges and at the ends of rows.
    grain = bends[: len(bends) - len(bends) // 10].mean(axis=0)
    return bool(grain[-1] < _SMOOTHER * grain[:-1].min())


def without_voids(pixels: np.ndarray, voids: np.ndarray | None = None) -> np.ndarray:
    """Marks the (H, W) `voids`, and floats too large to be data: with NaN, or whole numbers with a mask."""
    if pixels.dtype.kind != "f":
        if voids is None or not voids.any():
            return pixels
        return np.ma.array(pixels, mask=np.broadcast_to(voids[:, :, None], pixels.shape))
    if (
        pixels.itemsize > 2
        and not -LARGEST_DATA < np.fmin.reduce(pixels, None) <= np.fmax.reduce(pixels, None) < LARGEST_DATA
    ):
        pixels = np.where(np.abs(pixels) < LARGEST_DATA, pixels, pixels.dtype.type(np.nan))
    if voids is not None:
        pixels[voids] = np.nan
    return pixels
