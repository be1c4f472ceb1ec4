"""Embedded ICC colour profiles. Pictures are brought to sRGB, as a viewer would show them."""

from functools import lru_cache
from itertools import product

import imagecodecs
import numpy as np

# By the signature in a profile's header: the name that imagecodecs has for it, and its channels.
_SPACES = {b"GRAY": ("gray", 1), b"RGB ": ("rgb", 3), b"CMYK": ("cmyk", 4)}
# The many profiles that call themselves sRGB differ by this many of 255 levels.
_SAME_COLOUR = 2


def to_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """(H, W, C) `pixels` under `profile`, as grey or RGB. They come back as they are unless it `applies`."""
    if profile is None or not applies(profile, pixels.dtype.name, pixels.shape[2]):
        return pixels
    if pixels.shape[2] > 1:
        return _transformed(pixels, profile)
    levels = np.arange(np.iinfo(pixels.dtype).max + 1, dtype=pixels.dtype)
    return _transformed(levels[None, :, None], profile)[0, :, 1][pixels]


def applies(profile: bytes | None, sample_type: str, channels: int) -> bool:
    """Not if it is sRGB, damaged or for other channels, nor to floats, which are measurements."""
    return (
        isinstance(profile, bytes)
        and sample_type in ("uint8", "uint16")
        and _SPACES.get(profile[16:20], ("", 0))[1] == channels
        and _changes_colours(profile)
    )


@lru_cache(16)
def _changes_colours(profile: bytes) -> bool:
    channels = _SPACES[profile[16:20]][1]
    probe = np.array([list(product((0, 24, 64, 128, 192, 255), repeat=channels))], np.uint8)
    try:
        shown = _transformed(probe, profile)
    except imagecodecs.CmsError:
        return False
    return channels == 4 or bool(np.abs(shown.astype(int) - probe).max() > _SAME_COLOUR)


def _transformed(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels, pixels.dtype.name),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=_SPACES[profile[16:20]][0],
        outcolorspace="rgb",
        planar=False,
    )
