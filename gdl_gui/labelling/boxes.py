"""A library's saved boxes, and the edits that the user's actions come to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from gdl_gui.base.progress import Progress, silent
from gdl_gui.labelling.suggestions import Suggestion, Voters
from gdl_gui.regions.boxes import SAME_OBJECT, Box, intersection_over_union
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.labels import Saved
from gdl_gui.storage.store import Store


class Boxes:
    """`Library.boxes`. Only `apply` changes anything: the others read, or work out edits for it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def on(self, image: Image) -> list[Region]:
        return [_region(image, one) for one in self._store.labels.saved(image.id)]

    def under(self, region: Region) -> Region | None:
        """The saved box that shows the same object as a region, which may be the region itself."""
        return _matches(self._store.labels.saved(region.image.id), [region])[0]

    def label_counts(self) -> dict[str, int]:
        return self._store.labels.counts()

    def suggestions(self, regions: list[Region], progress: Progress = silent) -> list[Suggestion]:
        """For any regions, indexed or not. There are none until something else is labelled."""
        return Voters().on_regions(self._store, regions, progress)

    def apply(self, edits: Sequence[Edit]) -> list[Edit]:
        """Saves the edits together, and returns those that undo them."""
        return self._store.labels.apply(edits)

    def labelling(self, regions: Iterable[Region], label: str) -> list[Edit]:
        return self._saving(region._replace(label=label.strip()) for region in regions)

    def accepting(self, suggestions: Iterable[Suggestion]) -> list[Edit]:
        return self._saving(one.region._replace(label=one.label) for one in suggestions)

    def drawing(self, region: Region) -> list[Edit]:
        """Drawing a box that is saved already leaves its label alone."""
        return [] if any(one.box == region.box for one in self.on(region.image)) else [Edit.saving(region)]

    def moving(self, region: Region, box: Box) -> list[Edit]:
        return [Edit.deleting(region), Edit.saving(region._replace(box=box, source="drawn"))]

    def renaming(self, old: str, new: str) -> list[Edit]:
        """Renaming to a label that exists merges the two."""
        return [Edit(one.image, one.box, new.strip(), one.source) for one in self._store.labels.saved_as(old)]

    def _saving(self, regions: Iterable[Region]) -> list[Edit]:
        """Saves each region's own label. An object that has a box already gets it there, not in a second."""
        wanted: dict[int, list[Region]] = defaultdict(list)
        for region in regions:
            wanted[region.image.id].append(region)
        saved: dict[int, list[Saved]] = defaultdict(list)
        for one in self._store.labels.saved_on(wanted):
            saved[one.image].append(one)
        return [
            Edit.saving(match or region, region.label)
            for image, own in wanted.items()
            for region, match in zip(own, _matches(saved.get(image, ()), own), strict=True)
        ]


def _region(image: Image, saved: Saved) -> Region:
    return Region(image, saved.box, saved.label, saved.source)


def _matches(saved: Sequence[Saved], regions: Sequence[Region]) -> list[Region | None]:
    """For each region of one image, which of its saved boxes shows the same object."""
    if not saved:
        return [None] * len(regions)
    boxes = np.array([region.box for region in regions])
    overlaps = intersection_over_union(boxes[:, None], [one.box for one in saved])
    best = zip(overlaps.argmax(axis=1).tolist(), overlaps.max(axis=1).tolist(), strict=True)
    image = regions[0].image
    return [_region(image, saved[index]) if overlap >= SAME_OBJECT else None for index, overlap in best]
