"""What a TIFF's samples stand for: colours, stains, opacity, or no data."""

from typing import NamedTuple

import cv2
import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffPage, TiffPageSeries

from gdl_gui.base.errors import InputError
from gdl_gui.formats.no_data import value_in, value_spelt, voids_at
from gdl_gui.formats.pixels import (
    from_inks,
    is_faint,
    is_opacity,
    over_white,
    showing,
    white_of,
    without_voids,
)
from gdl_gui.formats.profiles import to_srgb

_COLOUR_SAMPLES = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
# Their decoders return RGB themselves.
_JPEG_COMPRESSIONS = (6, 7, 33003, 33005, 34892)
# Files of any other kind come from an instrument, or from a program for measuring pictures.
_PLAIN_KINDS = ("generic", "uniform", "shaped")
# How much of a sample that is tagged as alpha is looked at: strips or tiles, and values other than 0.
_ENOUGH_SEGMENTS, _ENOUGH_VALUES = 32, 20_000


class Meaning(NamedTuple):
    """The defaults take the samples as they are stored."""

    has_alpha: bool = False
    is_colour_mapped: bool = False
    is_inverted: bool = False
    is_cmyk: bool = False
    is_ycbcr: bool = False
    profile: bytes | None = None
    no_data: float | None = None


def require_supported(key: TiffPage) -> None:
    if key.photometric not in _COLOUR_SAMPLES:
        name = getattr(key.photometric, "name", key.photometric)
        raise InputError(f"its colour model ({name}) is not supported; save it as RGB or grey")
    if key.imagedepth > 1:
        raise InputError("it is a volume stored in one page; save it as a stack of pages")


def meaning_of(series: TiffPageSeries, as_stored: bool) -> Meaning:
    """as_stored: whether the samples are known to be channels or slices, and so no colours."""
    key = series.keyframe
    if as_stored:
        return Meaning(no_data=_no_data(key))
    has_alpha = _has_alpha(series)
    # ImageJ records an inverting look-up table so, and tifffile any array of booleans.
    is_as_measured = series.kind == "imagej" or (key.is_shaped and key.bitspersample == 1)
    return Meaning(
        has_alpha,
        _is_colour_mapped(series),
        key.photometric == PHOTOMETRIC.MINISWHITE and not is_as_measured,
        key.photometric == PHOTOMETRIC.SEPARATED and key.samplesperpixel - has_alpha == 4,
        key.photometric == PHOTOMETRIC.YCBCR and key.compression not in _JPEG_COMPRESSIONS,
        key.iccprofile,
        _no_data(key),
    )


def channel_count(key: TiffPage, meaning: Meaning) -> int:
    return 3 if meaning.is_colour_mapped or meaning.is_cmyk else key.samplesperpixel - meaning.has_alpha


def interpreted(pixels: np.ndarray, key: TiffPage, meaning: Meaning) -> np.ndarray:
    """The picture that (H, W, samples) as stored stand for."""
    alpha = None
    if meaning.has_alpha:
        pixels, alpha = pixels[:, :, :-1], pixels[:, :, -1]
    voids = voids_at(pixels, meaning.no_data)
    if meaning.is_colour_mapped:
        pixels = _palette(key)[pixels[:, :, 0].view(np.uint8)]
    elif pixels.dtype.kind == "b" or key.bitspersample in (2, 4):
        pixels = pixels * np.uint8(255 // (2**key.bitspersample - 1))
    white = white_of(pixels)
    if meaning.is_inverted:
        pixels = pixels.dtype.type(min(white, 2 ** max(key.bitspersample, 8) - 1)) - pixels
    elif meaning.is_ycbcr:
        pixels = cv2.cvtColor(pixels[:, :, [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    if meaning.is_cmyk or pixels.shape[2] < 4:
        pixels = to_srgb(pixels, meaning.profile)
    if meaning.is_cmyk and pixels.shape[2] == 4:
        pixels = from_inks(pixels)
    if alpha is not None:
        pixels = over_white(pixels, alpha, premultiplied=EXTRASAMPLE.ASSOCALPHA in key.extrasamples)
    return without_voids(pixels, voids)


def is_tagged_alpha(key: TiffPage) -> bool:
    return key.samplesperpixel == _COLOUR_SAMPLES[PHOTOMETRIC(key.photometric)] + 1 and any(key.extrasamples)


def _has_alpha(series: TiffPageSeries) -> bool:
    key = series.keyframe
    # OpenCV writes its fourth sample with no tag at all.
    is_untagged = key.photometric == PHOTOMETRIC.RGB and key.samplesperpixel == 4 and not key.extrasamples
    if not (is_tagged_alpha(key) or is_untagged) or series.axes.endswith("CYX"):
        return False
    # These tag any fourth sample as alpha. Other programs that sign their files mean it.
    is_from_gdal = key.is_geotiff or "GDAL_METADATA" in key.tags or "GDAL_NODATA" in key.tags
    is_by_default = is_from_gdal or key.is_shaped or key.software.startswith(("tifffile", "OME", "MATLAB"))
    # The ends of a stack are often empty.
    middle = None if series.is_truncated else series[len(series) // 2]
    samples = _showing_samples(key if middle is None else middle.aspage())
    if key.software and not (is_by_default or is_untagged):
        return not is_faint(samples)
    return is_opacity(samples, is_untagged or (is_by_default and EXTRASAMPLE.UNASSALPHA in key.extrasamples))


def _showing_samples(page: TiffPage) -> np.ndarray:
    """As `showing` gives them, from strips or tiles all over the page."""
    count = len(page.dataoffsets)
    first = count - count // page.samplesperpixel if page.planarconfig == PLANARCONFIG.SEPARATE else 0
    file, held = page.parent.filehandle, 0
    parts: list[np.ndarray] = []
    for done, index in enumerate(np.random.default_rng(0).permutation(range(first, count)).tolist()):
        if done >= _ENOUGH_SEGMENTS and held >= _ENOUGH_VALUES:
            break
        if page.dataoffsets[index] + page.databytecounts[index] > file.size:
            raise InputError("the file is truncated")
        file.seek(page.dataoffsets[index])
        content = file.read(page.databytecounts[index]) or None
        if (segment := page.decode(content, index, jpegtables=page.jpegtables)[0]) is not None:
            parts.append(showing(np.asarray(segment)))
            held += len(parts[-1])
    return np.concatenate(parts) if parts else np.empty((0, 1), page.dtype)


def _palette(key: TiffPage) -> np.ndarray:
    colours = np.asarray(key.colormap).T
    return (colours >> (8 if colours.max() > 255 else 0)).astype(np.uint8)


def _is_colour_mapped(series: TiffPageSeries) -> bool:
    """Whether the samples are the numbers of colours, and not intensities with a table for showing them."""
    key = series.keyframe
    if key.photometric != PHOTOMETRIC.PALETTE or key.colormap is None or key.bitspersample > 8:
        return False
    if len(colours := _palette(key).astype(int)) < 256:
        return True
    if series.kind in _PLAIN_KINDS:
        # Only a stain's tint, which runs evenly from black to one colour, is surely for show.
        is_ramp = np.abs(colours - np.linspace(0, colours[-1], 256)).max() <= 2
        return not (is_ramp and np.ptp(colours[-1]) > 0)
    # A table runs smoothly, or in flat steps, to its end. The palette of a photograph jumps about.
    steps = np.diff(colours, axis=0)
    moves = np.abs(steps).max(axis=1) > 0
    jumps = (np.abs(np.diff(steps, axis=0)).max(axis=1) > 3) & moves[1:] & moves[:-1]
    return bool(jumps.mean() > 0.15 or not moves[64:].any())


def _no_data(key: TiffPage) -> float | None:
    if "GDAL_NODATA" in key.tags:
        return value_spelt(key.tags.valueof("GDAL_NODATA"))
    return value_in(key.tags.valueof("GDAL_METADATA")) if "GDAL_METADATA" in key.tags else None
