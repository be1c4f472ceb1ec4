"""Tells a TIFF's pictures from the thumbnails, slide labels, masks and pyramid levels beside them."""

import cv2
import numpy as np
from tifffile import TiffFile, TiffPage, TiffPageSeries

# What scanners, and the programs that convert their files, call the small pictures of a slide.
_EXTRAS = {"thumbnail", "label", "macro"}
# A larger page is not decoded just to be compared. If it is tiled, what follows it is its pyramid.
_MOST_COMPARED_SAMPLES = 50_000_000
_SAME_PICTURE = 0.8


def pictured_series(tiff: TiffFile) -> list[tuple[int, TiffPageSeries]]:
    """Each with its number among the file's series."""
    found = []
    for index, series in enumerate(tiff.series):
        if not _is_extra(tiff, series):
            found.append((index, series))
        # Among plain pages, tifffile takes any of a half, a third or a quarter of the size for a level.
        if series.kind == "generic" and not tiff.is_svs:
            levels = series.levels[1:]
            found += [(index, one) for one in levels if not _is_level(one.keyframe, series.keyframe)]
    return found or list(enumerate(tiff.series[:1]))


def _is_extra(tiff: TiffFile, series: TiffPageSeries) -> bool:
    key = series.keyframe
    if key.is_reduced or key.is_mask:
        return True
    if tiff.is_svs:
        return key.shape != tiff.pages.first.shape
    if series.kind == "ndpi" and series.name == "Map":
        return True
    names = series.name, key.description
    return series.kind != "shaped" and any(one.lower().removesuffix(" image") in _EXTRAS for one in names)


def _is_level(small: TiffPage, large: TiffPage) -> bool:
    if small.is_reduced or small.is_subifd:
        return True
    if large.size > _MOST_COMPARED_SAMPLES:
        return large.is_tiled
    try:
        one, other = _outline(small), _outline(large)
    # It is listed as a page, so that the damage is reported.
    except Exception:
        return False
    return bool(np.vdot(one, other) > _SAME_PICTURE * np.linalg.norm(one) * np.linalg.norm(other))


def _outline(page: TiffPage) -> np.ndarray:
    """A tiny copy without its broad shading, which unrelated pictures share too."""
    samples = page.asarray(squeeze=False).reshape(page.shaped)[0, 0, :, :, 0]
    side = min(32, *samples.shape)
    small = cv2.resize(np.nan_to_num(samples.astype(np.float32)), (side, side), interpolation=cv2.INTER_AREA)
    small = cv2.resize(small, (32, 32))
    return cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 4)
