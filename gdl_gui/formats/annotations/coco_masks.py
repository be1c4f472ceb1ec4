"""COCO's `segmentation`: polygons, or the lengths of runs down the picture's columns."""

from typing import Any

import numpy as np

from gdl_gui.formats.annotations.areas import Area, Polygons, bitmap_of, lines_of_runs, ring_of, ring_of_pairs
from gdl_gui.formats.annotations.document import recorded_size
from gdl_gui.formats.annotations.parsing import Fault, as_list
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.regions.traits import Traits


def read_segmentation(value: Any, size: tuple[int, int] | None) -> Area | None:
    """size: the width and height that the file records for the picture, if any."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, dict) and value:
        return _read_runs(value, size)
    parts = as_list(value)
    if parts and not isinstance(parts[0], list):
        parts = [parts]
    rings = [
        ring_of_pairs(part) if isinstance(part[0], list) else ring_of(part) for part in parts if as_list(part)
    ]
    return Polygons([[ring] for ring in rings]) if rings else None


def segmentation(region: ExportRegion) -> object:
    """Polygons, which every reader takes. They cannot have holes, and the format wants crowds as runs."""
    parts = region.parts()
    if region.outline is None or (Traits.CROWD not in region.traits and max(map(len, parts)) == 1):
        return [part[0].ravel().tolist() for part in parts]
    from pycocotools import mask as coco_mask

    (x, y, _, _), height, width = region.box, region.image.height, region.image.width
    columns, rows = np.nonzero(np.diff(region.outline.mask.T, prepend=False, append=False))
    places, uses = np.unique((columns + x) * height + rows + y, return_counts=True)
    # A run goes on from the foot of one column to the head of the next.
    changes = places[(uses == 1) & (places < width * height)]
    runs: Any = {"size": [height, width], "counts": np.diff([0, *changes, width * height]).tolist()}
    if Traits.CROWD in region.traits:
        return runs
    packed: Any = coco_mask.frPyObjects(runs, height, width)
    return runs | {"counts": packed["counts"].decode()}


def _read_runs(value: dict[str, Any], size: tuple[int, int] | None) -> Area:
    sides, counts = as_list(value.get("size")), value.get("counts")
    own = recorded_size(*sides[::-1]) if len(sides) == 2 else size
    if own is None or size not in (None, own):
        raise Fault("has a mask that is not the size of its image")
    columns, first = lines_of_runs(
        _unpacked(counts) if isinstance(counts, str) else as_list(counts), *own[::-1]
    )
    return bitmap_of(columns.T, first)


def _unpacked(text: str) -> list[int]:
    """pycocotools only unpacks runs into a whole picture, which takes too long for each of many objects.

    A number is signed, in groups of five bits, lowest first. From the fourth on, it is the difference from
    the run before last.
    """
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - ord("0")
        if not 0 <= group < 64 or shift > 60:
            raise Fault("has a damaged mask")
        value, shift = value | (group & 31) << shift, shift + 5
        if group < 32:
            runs.append(value - (1 << shift if group & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
