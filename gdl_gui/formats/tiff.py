"""TIFF and its dialects. A picture is one plane of the file, or the planes that are its channels."""

import math
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from gdl_gui.base.errors import InputError
from gdl_gui.formats.pixels import Header, checked_header, over_white, white_of

STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PLANES = 50_000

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


class _Plane(NamedTuple):
    # Where the tags are that say how it is encoded.
    tags_at: int
    offsets: tuple[int, ...]
    byte_counts: tuple[int, ...]
    jpeg_tables: bytes | None = None


class Position(NamedTuple):
    """Where a page is for a microscopy viewer."""

    series: int
    z: int
    t: int


class _Picture(NamedTuple):
    header: Header
    planes: list[_Plane]
    # None in a file that does not name its axes.
    position: Position | None


def tiff_headers(path: Path) -> list[Header]:
    return [picture.header for picture in _pictures(path)]


def tiff_position(path: Path, page: int) -> Position:
    """Bio-Formats takes the pages of a plain TIFF for time points."""
    return _picture(path, page).position or Position(0, 0, page)


def read_tiff(path: Path, file: IO[bytes], page: int) -> tuple[np.ndarray, Header]:
    header, planes, _ = _picture(path, page)
    with _opened(file) as tiff:
        parts = [_read_plane(tiff, plane) for plane in planes]
    if len(parts) == 1:
        return _colours(*parts[0]), header
    return np.concatenate([samples for samples, _ in parts], axis=2), header


def _opened(file: Path | IO[bytes]) -> TiffFile:
    """Each file of an OME set is read alone; otherwise every one would show the pictures of all."""
    return TiffFile(file, _multifile=False)


def _picture(path: Path, page: int) -> _Picture:
    pictures = _pictures(path)
    if not 0 <= page < len(pictures):
        raise InputError(f"it has no page {page}")
    return pictures[page]


def _pictures(path: Path) -> list[_Picture]:
    status = path.stat()
    return _survey(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(16)
def _survey(path: Path, _status: tuple[int, ...]) -> list[_Picture]:
    """Remembered, or reading each page of a long stack would go through the tags of them all."""
    pictures: list[tuple[int, _Picture]] = []
    with _opened(path) as tiff:
        _check_count(len(tiff.pages))
        count = 0
        for index, series in enumerate(tiff.series):
            key = series.keyframe
            # Thumbnails, the levels of a slide's pyramid and masks are not pictures of their own.
            if pictures and (key.is_reduced or key.is_mask):
                continue
            groups = _channel_groups(series, count)
            count += groups.size
            header = _header(key, groups.shape[1])
            for group in groups.tolist():
                # tifffile gathers plain pages by their shape, which is not their order in the file.
                plain = series[group[0]] if series.kind == "generic" else None
                planes = [_plane(series, number) for number in group]
                picture = _Picture(header, planes, _position(series, index, group[0]))
                pictures.append((0 if plain is None else plain.index, picture))
    if not pictures:
        raise InputError("it holds no picture")
    return [picture for _, picture in sorted(pictures, key=lambda one: one[0])]


def _position(series: TiffPageSeries, index: int, plane: int) -> Position | None:
    if series.kind not in ("ome", "imagej"):
        return None
    rest, along = plane * series.keyframe.size, {}
    for axis, length in zip(series.axes[::-1], series.shape[::-1], strict=True):
        rest, along[axis] = divmod(rest, length)
    # ImageJ calls the planes of a stack without axes its slices.
    return Position(index, along.get("Z", along.get("I", 0)), along.get("T", 0))


def _check_count(planes: int) -> None:
    if planes > MAX_PLANES:
        raise InputError(f"it has more than the limit of {MAX_PLANES:,} planes")


def _channel_groups(series: TiffPageSeries, counted: int) -> np.ndarray:
    """The numbers of a series' planes, as (pictures, channels)."""
    count = max(1, math.prod(series.shape) // max(1, series.keyframe.size))
    _check_count(counted + count)
    outer = next(n for n in range(len(series.shape) + 1) if math.prod(series.shape[:n]) >= count)
    planes, axis = np.arange(count), series.axes[:outer].find("C")
    if axis < 0:
        return planes[:, None]
    return np.moveaxis(planes.reshape(series.shape[:outer]), axis, -1).reshape(-1, series.shape[axis])


def _plane(series: TiffPageSeries, number: int) -> _Plane:
    key = series.keyframe
    # ImageJ writes large stacks with the tags of the first plane only, and the others straight after it.
    if series.is_truncated:
        shift = number * key.nbytes
        return _Plane(key.offset, tuple(offset + shift for offset in key.dataoffsets), key.databytecounts)
    if (stored := series[number]) is None:
        return _Plane(key.offset, (), ())
    return _Plane(
        (stored.keyframe or key).offset, stored.dataoffsets, stored.databytecounts, stored.jpegtables
    )


def _read_plane(tiff: TiffFile, plane: _Plane) -> tuple[np.ndarray, TiffPage]:
    if not plane.offsets or max(np.add(plane.offsets, plane.byte_counts)) > tiff.filehandle.size:
        raise InputError("the file is truncated")
    tiff.filehandle.seek(plane.tags_at)
    key = TiffPage(tiff, 0)
    key.dataoffsets, key.databytecounts = plane.offsets, plane.byte_counts
    key.jpegtables = plane.jpeg_tables or key.jpegtables
    # Its axes are planar samples, depth, rows, columns and interleaved samples.
    samples = key.asarray(squeeze=False, buffersize=2**23).reshape(key.shaped)[:, 0]
    return (samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)), key


def _has_alpha(key: TiffPage) -> bool:
    return key.samplesperpixel == _COLOUR_SAMPLES[PHOTOMETRIC(key.photometric)] + 1 and any(key.extrasamples)


def _is_colour_mapped(key: TiffPage) -> bool:
    """A map on deeper samples is only a display setting."""
    return key.photometric == PHOTOMETRIC.PALETTE and key.colormap is not None and key.bitspersample <= 8


def _is_cmyk(key: TiffPage) -> bool:
    return key.photometric == PHOTOMETRIC.SEPARATED and key.samplesperpixel - _has_alpha(key) == 4


def _header(key: TiffPage, planes: int) -> Header:
    if key.photometric not in _COLOUR_SAMPLES:
        name = getattr(key.photometric, "name", key.photometric)
        raise InputError(f"its colour model ({name}) is not supported; save it as RGB or grey")
    if key.imagedepth > 1:
        raise InputError("it is a volume stored in one page; save it as a stack of pages")
    channels = 3 if _is_colour_mapped(key) or _is_cmyk(key) else key.samplesperpixel - _has_alpha(key)
    channels = channels if planes == 1 else planes * key.samplesperpixel
    tag = key.tags.valueof("Orientation")
    return checked_header(key.imagewidth, key.imagelength, tag, key.dtype, channels)


def _colours(pixels: np.ndarray, key: TiffPage) -> np.ndarray:
    """tifffile returns samples as stored."""
    alpha = None
    if _has_alpha(key):
        pixels, alpha = pixels[:, :, :-1], pixels[:, :, -1]
    if _is_colour_mapped(key):
        colours = np.asarray(key.colormap).T
        colours = (colours >> (8 if colours.max() > 255 else 0)).astype(np.uint8)
        pixels = colours[pixels[:, :, 0].view(np.uint8)]
    elif pixels.dtype.kind == "b" or key.bitspersample in (2, 4):
        pixels = pixels * np.uint8(255 // (2**key.bitspersample - 1))
    elif pixels.dtype.kind == "f" and "GDAL_NODATA" in key.tags:
        pixels[pixels == key.nodata] = np.nan
    white = white_of(pixels)
    if key.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = pixels.dtype.type(min(white, 2 ** max(key.bitspersample, 8) - 1)) - pixels
    elif _is_cmyk(key):
        paper = pixels.dtype.type(white) - pixels
        pixels = cv2.multiply(paper[:, :, :3], paper[:, :, [3, 3, 3]], scale=1 / white)
    elif key.photometric == PHOTOMETRIC.YCBCR and key.compression not in _JPEG_COMPRESSIONS:
        pixels = cv2.cvtColor(pixels[:, :, [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return pixels if alpha is None else over_white(pixels, alpha, premultiplied=key.extrasamples[0] == 1)
