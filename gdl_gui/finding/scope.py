"""Which rows and boxes a query may return."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np

from gdl_gui.base.arguments import choices_for
from gdl_gui.base.errors import InputError
from gdl_gui.finding.query import Filters, Query
from gdl_gui.formats.annotations.matching import folders_above
from gdl_gui.regions.boxes import SAME_OBJECT, Box, same_place, share_inside
from gdl_gui.regions.overlaps import best_matches, overlapping_pairs
from gdl_gui.regions.records import SOURCES, Image, Region
from gdl_gui.storage.snapshot import Snapshot

# A box with this much of its area inside another is a piece of that one.
_PIECE = 0.5


def unknown_in(filters: Filters, snapshot: Snapshot) -> str:
    """A sentence on the label or sub-folder that the library lacks, if the filters name one."""
    if filters.label:
        labels = {one.label for boxes in snapshot.saved.values() for one in boxes.values() if one.label}
        if filters.label not in labels:
            return f"No box has the label {filters.label!r}; {choices_for(filters.label, labels)}"
    if wanted := _folder_of(filters):
        folders = sub_folders(snapshot.images.values())
        if wanted not in folders:
            return f"There is no sub-folder {wanted!r}; {choices_for(wanted, folders)}"
    return ""


def sub_folders(images: Iterable[Image]) -> set[str]:
    """With those that hold only other folders."""
    one_in_each = {image.path.rpartition("/")[0]: image.path for image in images}.values()
    return {folder for path in one_in_each for folder in folders_above(path)} - {""}


def _folder_of(filters: Filters) -> str:
    return "/".join(PurePosixPath(filters.folder.replace("\\", "/").strip("/")).parts)


def _classes_sought(snapshot: Snapshot, query: Query) -> set[str]:
    """The query's own, and the labels that its examples and ✓ marks have now."""
    asked: dict[int, list[Box]] = defaultdict(list)
    for region in (*query.origins, *(mark.region for mark in query.marked(True) if mark.region)):
        asked[region.image.id].append(region.box)
    sought = set(query.labels)
    for image, boxes in asked.items():
        saved = [one for one in snapshot.saved.get(image, {}).values() if one.label]
        matches = best_matches(boxes, [one.box for one in saved], SAME_OBJECT)
        sought |= {saved[index].label for index in matches.tolist() if index >= 0}
    return sought


class Scope:
    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._filters = snapshot, query.filters
        if query.filters.source not in (None, *SOURCES):
            raise InputError(
                f"There is no source {query.filters.source!r}; choose from {', '.join(SOURCES)}."
            )
        self._prefix = f"{folder}/" if (folder := _folder_of(query.filters)) else ""
        self._left_out = {region.image.id for region in query.origins if query.filters.other_images}
        self._labelled: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._sought = _classes_sought(snapshot, query) if query.filters.unlabelled else set()
        self._avoided: dict[int, list[Box]] = defaultdict(list)
        for region in (*query.origins, *(mark.region for mark in query.marked(False) if mark.region)):
            self._avoided[region.image.id].append(region.box)

    def images(self) -> list[Image]:
        return list(filter(self._includes, self._snapshot.images.values()))

    def _includes(self, image: Image | None) -> bool:
        return image is not None and image.is_usable and self.covers(image)

    def covers(self, image: Image) -> bool:
        """Whether the filters let `image` through, usable or not."""
        return image.id not in self._left_out and image.path.startswith(self._prefix)

    @property
    def allows_windows(self) -> bool:
        return self._filters.label is None and self._filters.source in (None, "window", "refined")

    @property
    def partly_ruled_out(self) -> set[int]:
        """The ids of the pictures in which a box may be refused for where it lies."""
        return {*self._avoided, *(self._snapshot.saved if self._filters.unlabelled else ())}

    def rows(self) -> np.ndarray:
        snapshot, filters = self._snapshot, self._filters
        allowed = snapshot.live.copy()
        if filters.folder:
            allowed &= np.isin(snapshot.image_ids, [image.id for image in self.images()])
        if filters.label is not None or filters.source:
            allowed &= self._of_wanted_kind()
        if filters.unlabelled:
            allowed[[row for row, saved in snapshot.saved_rows.items() if saved.label]] = False
        for image in self.partly_ruled_out:
            rows = snapshot.rows_of(image)
            rows = rows[allowed[rows]]
            if len(rows):
                allowed[rows] = self.admits(image, snapshot.boxes[rows])
        return allowed

    def admits(self, image: int, boxes: np.ndarray) -> np.ndarray:
        """Not the query's own place, nor one marked ✗, nor if so asked one that is labelled."""
        admitted = np.full(len(boxes), self._includes(self._snapshot.images.get(image)))
        if avoided := self._avoided.get(image):
            admitted &= ~same_place(boxes[:, None], avoided).any(axis=1)
        return admitted & self._passes_as_unlabelled(image, boxes)

    def accepts(self, region: Region) -> bool:
        """Whether a region that the user named, as the query or by a ✓, passes the filters."""
        filters = self._filters
        return (
            self._includes(self._snapshot.images.get(region.image.id))
            and filters.label in (None, region.label)
            and filters.source in (None, region.source)
            and self._passes_as_unlabelled(region.image.id, np.array([region.box]))[0]
        )

    def _passes_as_unlabelled(self, image: int, boxes: np.ndarray) -> np.ndarray:
        if not self._filters.unlabelled:
            return np.ones(len(boxes), np.bool_)
        if image not in self._labelled:
            saved = self._snapshot.saved.get(image, {})
            self._labelled[image] = (
                np.array([box for box, one in saved.items() if one.label]),
                np.array([box for box, one in saved.items() if one.label in self._sought]),
            )
        labelled, sought = self._labelled[image]
        passes = best_matches(boxes, labelled, SAME_OBJECT) < 0
        # Only of the class being sought: a dog on a labelled sofa is still to be found.
        for rows, _, _ in overlapping_pairs(boxes, sought, _PIECE, share_inside):
            passes[rows] = False
        return passes

    def _of_wanted_kind(self) -> np.ndarray:
        snapshot, filters = self._snapshot, self._filters
        wanted = np.full(len(snapshot.live), self.allows_windows)
        wanted[snapshot.whole_rows()] = filters.source == "whole" and filters.label is None
        for row, saved in snapshot.saved_rows.items():
            wanted[row] = filters.label in (None, saved.label) and filters.source in (None, saved.source)
        return wanted
