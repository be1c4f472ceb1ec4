"""Which planes of a TIFF make each of its pictures, in whatever dialect it was written."""

import math
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from tifffile import PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPageSeries

from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.picture import MAX_CHANNELS
from gdl_gui.formats.pixels import Header, checked_header
from gdl_gui.formats.tiff_extras import pictured_series
from gdl_gui.formats.tiff_samples import Meaning, channel_count, meaning_of, require_supported

MAX_PLANES = 50_000

# No picture is this narrow, so a stack of such planes is one picture with its channels last.
_SLIVER = 8


class Plane(NamedTuple):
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


class Entry(NamedTuple):
    """One picture of the file."""

    header: Header
    # Its channels, or else its rows.
    planes: list[Plane]
    meaning: Meaning
    # None in a file that does not name its axes.
    position: Position | None
    planes_are_rows: bool = False
    # Which of the plane's samples it is, where they are slices.
    sample: int | None = None
    # GDAL's, which is 0 where there is no data.
    mask: Plane | None = None


def opened(file: Path | IO[bytes]) -> TiffFile:
    """Each file of an OME set is read alone; otherwise every one would show the pictures of all."""
    return TiffFile(file, _multifile=False)


def entries(path: Path) -> list[Entry]:
    """In the order of the pages that a library lists."""
    status = path.stat()
    return _survey(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(16)
def _survey(path: Path, _status: tuple[int, ...]) -> list[Entry]:
    """Remembered, or reading each page of a long stack would go through the tags of them all."""
    found: list[tuple[int, Entry]] = []
    with opened(path) as tiff:
        _check_count(len(tiff.pages))
        count = 0
        for index, series in pictured_series(tiff):
            _check_count(count := count + _plane_count(series))
            found += ((place_in_file(series, first), entry) for first, entry in _entries_of(series, index))
        if not found:
            raise InputError("it holds no picture")
        ordered = [entry for _, entry in sorted(found, key=lambda one: one[0])]
        if len(ordered) == 1:
            ordered = [ordered[0]._replace(mask=_mask_of(tiff, ordered[0].header))]
        # The pages that were cut off stand as one that cannot be read, which makes the file a problem.
        return ordered + [ordered[-1]._replace(planes=[Plane(0, (), ())])] * _is_cut_short(tiff)


def _mask_of(tiff: TiffFile, header: Header) -> Plane | None:
    masks = (one for one in tiff.series if one.keyframe.is_mask)
    return next((plane_of(one, 0) for one in masks if one.shape == (header.height, header.width)), None)


def place_in_file(series: TiffPageSeries, plane: int) -> int:
    """tifffile gathers plain pages by their shape, which is not their order in the file."""
    plain = series[plane] if series.kind == "generic" else None
    return 0 if plain is None else plain.index


def channel_groups(series: TiffPageSeries) -> np.ndarray:
    """The numbers of a series' planes as (pictures, channels), going by the names of its axes."""
    count = _plane_count(series)
    outer = next(n for n in range(len(series.shape) + 1) if math.prod(series.shape[:n]) >= count)
    planes, axis = np.arange(count), series.axes[:outer].find("C")
    if axis < 0:
        return planes[:, None]
    return np.moveaxis(planes.reshape(series.shape[:outer]), axis, -1).reshape(-1, series.shape[axis])


def plane_of(series: TiffPageSeries, number: int) -> Plane:
    key = series.keyframe
    # ImageJ writes large stacks with the tags of the first plane only, and the others straight after it.
    if series.is_truncated:
        shift = number * key.nbytes
        return Plane(key.offset, tuple(offset + shift for offset in key.dataoffsets), key.databytecounts)
    if (stored := series[number]) is None:
        return Plane(key.offset, (), ())
    return Plane(
        (stored.keyframe or key).offset, stored.dataoffsets, stored.databytecounts, stored.jpegtables
    )


def _entries_of(series: TiffPageSeries, index: int) -> Iterator[tuple[int, Entry]]:
    """Each with the number of its first plane."""
    key = series.keyframe
    require_supported(key)
    size, rows, sliced = (
        (key.imagewidth, key.imagelength),
        _rows_as_planes(series),
        _has_slices_as_samples(series),
    )
    groups = np.arange(_plane_count(series)).reshape(-1, rows) if rows else channel_groups(series)
    # Writers call any outer axis channels unless they are told otherwise.
    if not rows and (
        groups.shape[1] > MAX_CHANNELS or key.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    ):
        groups = np.arange(groups.size)[:, None]
    # Before any samples are looked at.
    checked_header(*size, None, key.dtype, key.samplesperpixel)
    meaning = meaning_of(series, as_stored=sliced or groups.shape[1] > 1)
    channels = groups.shape[1] * (1 if sliced else channel_count(key, meaning))
    if rows:
        size, channels = (key.imagelength, rows), key.imagewidth
    header = checked_header(*size, key.tags.valueof("Orientation"), key.dtype, channels)
    for group in groups.tolist():
        planes = [plane_of(series, number) for number in group]
        entry = Entry(header, planes, meaning, _position(series, index, group[0]), bool(rows))
        for sample in range(key.samplesperpixel) if sliced else [None]:
            yield group[0], entry._replace(sample=sample)


def _rows_as_planes(series: TiffPageSeries) -> int:
    """The height of a (…, height, width, channels) array that was stored one row to a plane, or else 0."""
    key, axes, shape = series.keyframe, series.axes, series.shape
    while len(shape) > 3 and shape[-1] == 1:
        axes, shape = axes[:-1], shape[:-1]
    if key.samplesperpixel > 1 or len(shape) < 3 or shape[-2:] != key.shape:
        return 0
    if axes[-3:] in ("YXC", "YXS"):
        return shape[-3]
    channels, side = shape[-1], min(shape[-3:-1])
    # An array with no names may be anything; other files say that they hold planes, and mostly do.
    most = {"QYX": side // 3, "CYX": side // 6, "IYX": _SLIVER}.get(axes[-3:])
    is_sliver = most is not None and channels <= min(max(most, _SLIVER), MAX_CHANNELS)
    return shape[-3] if is_sliver and channels < side and side > _SLIVER else 0


def _has_slices_as_samples(series: TiffPageSeries) -> bool:
    """tifffile stores three or four slices as the colours of one plane, whatever their axis is called."""
    key = series.keyframe
    is_planar = key.samplesperpixel > 1 and key.planarconfig == PLANARCONFIG.SEPARATE
    return series.kind == "shaped" and is_planar and series.axes[-3:] in ("ZYX", "TYX")


def _position(series: TiffPageSeries, index: int, plane: int) -> Position | None:
    if series.kind not in ("ome", "imagej"):
        return None
    rest, along = plane * series.keyframe.size, {}
    for axis, length in zip(series.axes[::-1], series.shape[::-1], strict=True):
        rest, along[axis] = divmod(rest, length)
    # ImageJ calls the planes of a stack without axes its slices.
    return Position(index, along.get("Z", along.get("I", 0)), along.get("T", 0))


def _plane_count(series: TiffPageSeries) -> int:
    return max(1, math.prod(series.shape) // max(1, series.keyframe.size))


def _check_count(planes: int) -> None:
    if planes > MAX_PLANES:
        raise InputError(f"it has more than the limit of {MAX_PLANES:,} planes")


def _is_cut_short(tiff: TiffFile) -> bool:
    """Whether a file of plain pages points to one more, past its end."""
    if tiff.series[0].kind not in ("generic", "uniform") or (at := tiff.pages.next_page_offset) is None:
        return False
    tiff.filehandle.seek(at)
    link = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
    return bool(struct.unpack(tiff.tiff.offsetformat, link)[0] >= tiff.filehandle.size)
