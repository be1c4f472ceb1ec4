"""Turns what the user does to boxes into edits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from gdl_gui.descriptors.boxes import SAME_OBJECT, Box, intersection_over_union
from gdl_gui.library.labels import Edit
from gdl_gui.library.records import Image, Region
from gdl_gui.library.store import Store


def saved_on(store: Store, image: Image) -> list[Region]:
    return [Region(image, *one[1:]) for one in store.labels.saved(image.id)]


def _saved_under_each(store: Store, regions: Sequence[Region]) -> list[Region | None]:
    """For regions of one image."""
    if not (saved := saved_on(store, regions[0].image)):
        return [None] * len(regions)
    boxes = np.array([region.box for region in regions])
    overlaps = intersection_over_union(boxes[:, None], [one.box for one in saved])
    best = zip(overlaps.argmax(axis=1).tolist(), overlaps.max(axis=1).tolist(), strict=True)
    return [saved[index] if overlap >= SAME_OBJECT else None for index, overlap in best]


def saved_under(store: Store, region: Region) -> Region | None:
    """The saved box that shows the same object as a region, which may be the region itself."""
    return _saved_under_each(store, [region])[0]


def labelling(store: Store, regions: Iterable[Region], label: str) -> list[Edit]:
    """A hit on an object that has a box already labels that box, instead of adding a second one."""
    by_image: dict[int, list[Region]] = defaultdict(list)
    for region in regions:
        by_image[region.image.id].append(region)
    return [
        Edit.saving(saved or region, label.strip())
        for own in by_image.values()
        for region, saved in zip(own, _saved_under_each(store, own), strict=True)
    ]


def moving(region: Region, box: Box) -> list[Edit]:
    return [Edit.deleting(region), Edit.saving(region._replace(box=box, source="drawn"))]


def renaming(store: Store, old: str, new: str) -> list[Edit]:
    """Renaming to a label that exists merges the two."""
    return [
        Edit(one.image, one.box, new.strip(), one.source) for one in store.labels.saved() if one.label == old
    ]
