"""Turns what the user does to boxes into edits."""

from collections.abc import Iterable

from gdl_gui.descriptors.boxes import SAME_OBJECT, Box, intersection_over_union
from gdl_gui.library.labels import Edit
from gdl_gui.library.records import Image, Region
from gdl_gui.library.store import Store


def saved_on(store: Store, image: Image) -> list[Region]:
    return [Region(image, *one[1:]) for one in store.labels.saved(image.id)]


def saved_under(store: Store, region: Region) -> Region | None:
    """The saved box that shows the same object as a region, which may be the region itself."""
    saved = saved_on(store, region.image)
    if (
        saved
        and (overlaps := intersection_over_union(region.box, [one.box for one in saved])).max() >= SAME_OBJECT
    ):
        return saved[int(overlaps.argmax())]
    return None


def labelling(store: Store, regions: Iterable[Region], label: str) -> list[Edit]:
    """A hit on an object that has a box already labels that box, instead of adding a second one."""
    return [Edit.saving(saved_under(store, region) or region, label.strip()) for region in regions]


def moving(region: Region, box: Box) -> list[Edit]:
    return [Edit.deleting(region), Edit.saving(region._replace(box=box, source="drawn"))]


def renaming(store: Store, old: str, new: str) -> list[Edit]:
    """Renaming to a label that exists merges the two."""
    return [
        Edit(one.image, one.box, new.strip(), one.source) for one in store.labels.saved() if one.label == old
    ]
