"""Reads the pictures that `tiff_layout` finds in a TIFF."""

from pathlib import Path
from typing import IO

import numpy as np
from tifffile import TiffFile, TiffPage

from gdl_gui.base.errors import InputError
from gdl_gui.formats.pixels import Header, without_voids
from gdl_gui.formats.tiff_layout import Entry, Plane, Position, entries, opened
from gdl_gui.formats.tiff_samples import interpreted

__all__ = [
    "STARTS",
    "Position",
    "has_profile",
    "read_tiff",
    "stored_samples",
    "tiff_headers",
    "tiff_position",
]

STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def tiff_headers(path: Path) -> list[Header]:
    return [entry.header for entry in entries(path)]


def tiff_position(path: Path, page: int) -> Position:
    """Bio-Formats takes the pages of a plain TIFF for time points."""
    return _entry(path, page).position or Position(0, 0, page)


def has_profile(path: Path, page: int) -> bool:
    return _entry(path, page).meaning.profile is not None


def read_tiff(path: Path, file: IO[bytes], page: int, uses_profile: bool) -> tuple[np.ndarray, Header]:
    entry = _entry(path, page)
    meaning = entry.meaning if uses_profile else entry.meaning._replace(profile=None)
    with opened(file) as tiff:
        pixels = interpreted(*stored_samples(tiff, entry), meaning)
        if entry.mask and (mask := _read_plane(tiff, entry.mask, {})).shape[:2] == pixels.shape[:2]:
            pixels = without_voids(pixels, mask.min(axis=2) == 0)
        return pixels, entry.header


def stored_samples(tiff: TiffFile, entry: Entry) -> tuple[np.ndarray, TiffPage]:
    """(H, W, samples), and the tags of their first plane."""
    keys: dict[int, TiffPage] = {}
    parts = [_read_plane(tiff, plane, keys) for plane in entry.planes]
    if entry.planes_are_rows:
        samples = np.stack(parts)[..., 0]
    else:
        samples = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
    if entry.sample is not None:
        samples = samples[:, :, entry.sample, None]
    return samples, keys[entry.planes[0].tags_at]


def _entry(path: Path, page: int) -> Entry:
    found = entries(path)
    if not 0 <= page < len(found):
        raise InputError(f"it has no page {page}")
    return found[page]


def _read_plane(tiff: TiffFile, plane: Plane, keys: dict[int, TiffPage]) -> np.ndarray:
    """(rows, columns, samples). `keys` collects the tags that have been parsed, by their place."""
    if not plane.offsets or max(np.add(plane.offsets, plane.byte_counts)) > tiff.filehandle.size:
        raise InputError("the file is truncated")
    if plane.tags_at not in keys:
        tiff.filehandle.seek(plane.tags_at)
        keys[plane.tags_at] = TiffPage(tiff, 0)
    key = keys[plane.tags_at]
    key.dataoffsets, key.databytecounts = plane.offsets, plane.byte_counts
    key.jpegtables = plane.jpeg_tables or key.jpegtables
    # Its axes are planar samples, depth, rows, columns and interleaved samples.
    samples = key.asarray(squeeze=False, buffersize=2**23).reshape(key.shaped)[:, 0]
    return samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
