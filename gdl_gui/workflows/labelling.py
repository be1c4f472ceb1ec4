"""Turns what the user does to boxes into edits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from gdl_gui.descriptors.boxes import SAME_OBJECT, Box, intersection_over_union
from gdl_gui.library.labels import Edit, Saved
from gdl_gui.library.records import Image, Region
from gdl_gui.library.store import Store


def saved_on(store: Store, image: Image) -> list[Region]:
    return [_region(image, one) for one in store.labels.saved(image.id)]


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


def saved_under(store: Store, region: Region) -> Region | None:
    """The saved box that shows the same object as a region, which may be the region itself."""
    return _matches(store.labels.saved(region.image.id), [region])[0]


def labelling(store: Store, regions: Iterable[Region], label: str) -> list[Edit]:
    return labelling_each(store, [region._replace(label=label.strip()) for region in regions])


def labelling_each(store: Store, regions: Iterable[Region]) -> list[Edit]:
    """Saves each region's own label. An object that has a box already gets it there, not in a second box."""
    wanted: dict[int, list[Region]] = defaultdict(list)
    for region in regions:
        wanted[region.image.id].append(region)
    saved: dict[int, list[Saved]] = defaultdict(list)
    for one in store.labels.saved_on(wanted):
        saved[one.image].append(one)
    return [
        Edit.saving(match or region, region.label)
        for image, own in wanted.items()
        for region, match in zip(own, _matches(saved.get(image, ()), own), strict=True)
    ]


def drawing(store: Store, region: Region) -> list[Edit]:
    """Drawing a box that is saved already leaves its label alone."""
    return (
        [] if any(one.box == region.box for one in saved_on(store, region.image)) else [Edit.saving(region)]
    )


def moving(region: Region, box: Box) -> list[Edit]:
    return [Edit.deleting(region), Edit.saving(region._replace(box=box, source="drawn"))]


def renaming(store: Store, old: str, new: str) -> list[Edit]:
    """Renaming to a label that exists merges the two."""
    return [Edit(one.image, one.box, new.strip(), one.source) for one in store.labels.saved_as(old)]
