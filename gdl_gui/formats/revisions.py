"""How version 0.2.0 read a file, so that an older library knows which of its pictures have changed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from gdl_gui.base.errors import Cancelled
from gdl_gui.base.progress import Progress
from gdl_gui.formats import images, pillow, tiff
from gdl_gui.formats.profiles import applies
from gdl_gui.formats.tiff_layout import Entry, Plane, channel_groups, entries, opened, place_in_file, plane_of
from gdl_gui.formats.tiff_samples import interpreted, is_tagged_alpha


class Successor(NamedTuple):
    """What has become of one page."""

    # None if it is no longer a picture.
    page: int | None
    has_same_pixels: bool


def successors(path: Path, progress: Progress) -> list[Successor]:
    """One for each page that 0.2.0 found in the file `path`. Raises InputError if it cannot be read."""
    with images.reading(path, progress) as file:
        if not images.is_tiff(file):
            is_same = not pillow.has_profile_applied(file) and pillow.read_header(file).channels < 4
            return [Successor(0, is_same)]
        now, found = entries(path), list[Successor]()
        starting_at = {entry.planes[0].offsets: page for page, entry in reversed(list(enumerate(now)))}
        with opened(file) as opened_tiff:
            for planes, key in _former_pages(opened_tiff):
                page = (
                    starting_at.get(planes[0].offsets) if planes[0].offsets else min(len(found), len(now) - 1)
                )
                found.append(
                    Successor(page, page is not None and _is_same(opened_tiff, planes, key, now[page]))
                )
        return found


def _former_pages(file: TiffFile) -> list[tuple[list[Plane], TiffPage]]:
    """It believed tifffile's series, levels and axes."""
    pages = [
        (place_in_file(series, group[0]), [plane_of(series, number) for number in group], series.keyframe)
        for index, series in enumerate(file.series)
        if not (index and (series.keyframe.is_reduced or series.keyframe.is_mask))
        for group in channel_groups(series).tolist()
    ]
    return [page[1:] for page in sorted(pages, key=lambda page: page[0])]


def _is_same(file: TiffFile, planes: list[Plane], key: TiffPage, entry: Entry) -> bool:
    """It believed every tag, but knew no colour profile, and no-data only in floats of one plane."""
    meaning, header, is_single = entry.meaning, entry.header, len(planes) == 1
    if planes != entry.planes or entry.planes_are_rows or entry.sample is not None or entry.mask:
        return False
    was_mapped = (
        key.photometric == PHOTOMETRIC.PALETTE and key.colormap is not None and key.bitspersample <= 8
    )
    was = is_tagged_alpha(key), was_mapped, key.photometric == PHOTOMETRIC.MINISWHITE
    if is_single and was != (meaning.has_alpha, meaning.is_colour_mapped, meaning.is_inverted):
        return False
    if applies(meaning.profile, header.sample_type, 4 if meaning.is_cmyk else header.channels):
        return False
    is_float = np.dtype(key.dtype).kind == "f"
    if meaning.no_data is None and not is_float:
        return True
    try:
        samples = tiff.stored_samples(file, entry)[0]
    except Cancelled:
        raise
    # Describing this page again reports the damage, and the file's other pages are spared.
    except Exception:
        return False
    with np.errstate(over="ignore"):
        counted = np.isfinite(samples.astype(np.float32))
    if is_float and is_single and "GDAL_NODATA" in key.tags:
        counted &= samples != key.nodata
    pixels = interpreted(samples, key, meaning)
    counts = np.isfinite(np.asarray(pixels)) & ~np.ma.getmaskarray(pixels)
    return np.array_equal(counted.all(axis=2), counts.all(axis=2))
