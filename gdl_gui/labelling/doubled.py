"""Two saved boxes on what is probably one object."""

from collections import defaultdict
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.regions.overlaps import overlapping_pairs
from gdl_gui.regions.records import Region
from gdl_gui.storage.store import Store

# Intersection over union. Neighbours in a crowd, and a rider with the horse, mostly stay below it.
_LEAST_OVERLAP = 0.7


class Doubled(NamedTuple):
    # The likelier one to delete: the one with no label, or else the smaller.
    region: Region
    other: Region
    # Intersection over union. At 1, annotation files give one box two labels.
    overlap: float

    @property
    def id(self) -> str:
        return "doubled:" + "+".join(sorted((self.region.id, self.other.id)))


def doubled_boxes(store: Store, progress: Progress = silent) -> list[Doubled]:
    """The largest overlap first. Two boxes with no label are only past queries, and are no pair."""
    saved, images = store.labels.saved(), store.images.by_id()
    by_image: dict[int, list[Region]] = defaultdict(list)
    for one in saved:
        if (image := images.get(one.image)) and image.is_usable:
            by_image[one.image].append(Region(image, *one[1:]))
    found = []
    for done, regions in enumerate(by_image.values()):
        progress(Step("Comparing boxes", done, len(by_image)))
        if len(regions) > 1:
            found += _pairs_among(regions)
    return sorted(found, key=lambda one: -one.overlap)


def _pairs_among(regions: list[Region]) -> list[Doubled]:
    """Each box is paired once, with the likelier keeper that it overlaps most."""
    regions = sorted(regions, key=lambda one: (bool(one.label), one.box.w * one.box.h))
    boxes, best = [one.box for one in regions], dict[int, tuple[float, int]]()
    for rows, columns, overlaps in overlapping_pairs(boxes, boxes, _LEAST_OVERLAP):
        for row, column, overlap in zip(rows.tolist(), columns.tolist(), overlaps.tolist(), strict=True):
            if row < column and regions[column].label:
                best[row] = max(best.get(row, (0, 0)), (overlap, column))
    return [
        Doubled(regions[row], regions[column], overlap) for row, (overlap, column) in sorted(best.items())
    ]
