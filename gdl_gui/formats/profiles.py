"""Embedded ICC colour profiles. Pictures are brought to sRGB, as a viewer would show them."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product

import imagecodecs
import numpy as np

# By the signature in a profile's header: the name that imagecodecs has for it, and its channels.
_SPACES = {b"GRAY": ("gray", 1), b"RGB ": ("rgb", 3), b"CMYK": ("cmyk", 4)}
# The many profiles that call themselves sRGB differ by this many of 255 levels.
_SAME_COLOUR = 2
# For fewer pixels, loading a kernel takes longer than it saves.
_MANY_PIXELS = 500_000


def to_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """(H, W, C) `pixels` under `profile`, as grey or RGB. They come back as they are unless it `applies`."""
    if profile is None or not applies(profile, pixels.dtype.name, pixels.shape[2]):
        return pixels
    is_photograph = pixels.dtype == np.uint8 and pixels.shape[2] == 3 and pixels.size >= 3 * _MANY_PIXELS
    if is_photograph and (quickly := _quick_transform(profile)):
        return quickly(pixels)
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
    probe = _probe(channels)
    try:
        shown = _transformed(probe, profile)
    except imagecodecs.CmsError:
        return False
    return channels == 4 or bool(np.abs(shown.astype(int) - probe).max() > _SAME_COLOUR)


@lru_cache(16)
def _quick_transform(profile: bytes) -> Callable[[np.ndarray], np.ndarray] | None:
    """None for a profile that tables do not reproduce."""
    from gdl_gui.formats.profile_tables import tables_of, through_tables

    transform, probe = partial(through_tables, tables=tables_of(profile)), _probe(3)
    error = np.abs(transform(probe).astype(int) - _transformed(probe, profile)).max()
    return transform if error <= _SAME_COLOUR else None


def _probe(channels: int) -> np.ndarray:
    return np.array([list(product((0, 24, 64, 128, 192, 255), repeat=channels))], np.uint8)


def _transformed(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels, pixels.dtype.name),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=_SPACES[profile[16:20]][0],
        outcolorspace="rgb",
        planar=False,
    )
