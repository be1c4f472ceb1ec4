"""YOLO for segmentation: a data set whose rows are a class number and one polygon. `yolo` reads them."""

import numpy as np

from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files
from gdl_gui.formats.annotations.yolo_data_set import data_set


def write(export: Export) -> Files:
    """The data set of `export`, as `yolo_data_set` lays it out."""
    return data_set(export, _fractions)


def _fractions(region: ExportRegion) -> list[float]:
    ring = _joined([ring for part in region.parts() for ring in part])
    return (ring / (region.image.width, region.image.height)).ravel().tolist()


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """One ring, which reaches holes and other parts by cuts of no width along the edges of pixels."""
    main, *others = sorted(rings, key=len, reverse=True)
    detours = []
    for ring in others:
        at = int(np.abs(main - ring[0]).sum(axis=1).argmin())
        ring = np.roll(ring, -int(np.abs(ring - main[at]).sum(axis=1).argmin()), axis=0)
        bend = (ring[0, 0], main[at, 1])
        detours.append((at, np.vstack([main[at], bend, ring, ring[0], bend])))
    if not detours:
        return main
    places = np.concatenate([np.full(len(points), at) for at, points in detours])
    return np.insert(main, places, np.concatenate([points for _, points in detours]), axis=0)
