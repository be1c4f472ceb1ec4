"""What a search sees: the library's rows at one moment. It never changes, so indexing can go on."""

from collections.abc import Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.database import Changes
from gdl_gui.storage.labels import Saved
from gdl_gui.storage.rows import Contents, Shard

T = TypeVar("T")


class Snapshot:
    def __init__(
        self,
        earlier: "Snapshot | None",
        changes: Changes,
        contents: Contents,
        images: Mapping[int, Image],
        saved: list[Saved],
        descriptor: str,
    ) -> None:
        """The shards and saved boxes given are those of the changed images. The rest comes from `earlier`."""
        self.serial, self.images, self.descriptor = changes.serial, images, descriptor
        self.file_name, self.factors = contents.file_name, contents.factors
        count, changed = len(self.factors), changes.images
        self.boxes, self.image_ids = np.zeros((count, 4), np.int32), np.zeros(count, np.int32)
        # Rows of replaced shards, of deleted boxes and of missing images stay in the file, but are not live.
        self.live = np.zeros(count, np.bool_)
        self.saved: dict[int, dict[Box, Saved]] = {}
        self.shards: dict[int, list[Shard]] = {}
        self._rows_by_box: dict[int, dict[Box, int]] = {}
        self._lacking: tuple[Mapping[str, str], list[Image]] | None = None
        if earlier:
            self._inherit(earlier, changed)
        for one in saved:
            if one.image in changed and one.image in images:
                self.saved.setdefault(one.image, {}).setdefault(one.box, one)
        for shard in contents.shards:
            if shard.image in changed and shard.image in images:
                self._add(shard)

    def _inherit(self, earlier: "Snapshot", changed: set[int]) -> None:
        known = slice(len(earlier.live))
        self.boxes[known], self.image_ids[known] = earlier.boxes, earlier.image_ids
        self.live[known] = earlier.live
        for image in changed:
            for shard in earlier.shards.get(image, ()):
                self.live[shard.rows] = False
        self.saved, self.shards = _without(earlier.saved, changed), _without(earlier.shards, changed)
        self._rows_by_box = _without(earlier._rows_by_box, changed)

    def _add(self, shard: Shard) -> None:
        image, rows, boxes = self.images[shard.image], shard.rows, shard.boxes
        self.shards.setdefault(image.id, []).append(shard)
        self.boxes[rows], self.image_ids[rows], self.live[rows] = boxes, image.id, image.is_usable
        if image.is_usable and len(boxes) > shard.automatic:
            own = self.saved.get(image.id, {})
            added = boxes[shard.automatic :].tolist()
            self.live[rows.start + shard.automatic : rows.stop] = [tuple(box) in own for box in added]

    @cached_property
    def sample_types(self) -> set[str]:
        return {image.sample_type for image in self.images.values()}

    def lacking(self, recipes: Mapping[str, str]) -> list[Image]:
        """The images that are not indexed by their sample type's recipe, or have boxes without a row."""
        if (known := self._lacking) is None or known[0] != recipes:
            found = [
                image
                for id, image in self.images.items()
                if image.is_readable
                and (self.recipe_of(id) != recipes[image.sample_type] or self.undescribed(image))
            ]
            known = self._lacking = recipes, found
        return known[1]

    def recipe_of(self, image: int) -> str:
        return self.shards[image][0].recipe if image in self.shards else ""

    def undescribed(self, image: Image) -> list[Box]:
        """Its saved boxes that have no row yet."""
        if image.id not in self.saved:
            return []
        rows = self._rows_of_saved(image.id)
        return [box for box in self.saved[image.id] if box not in rows and image.contains(box)]

    def _rows_of_saved(self, image: int) -> dict[Box, int]:
        if image not in self._rows_by_box:
            rows, own = self.rows_of(image), self.saved[image]
            # Comparing one coordinate first spares a tuple for nearly every window.
            if len(rows) > 2 * len(own):
                rows = rows[np.isin(self.boxes[rows, 0], [box.x for box in own], kind="table")]
            row_of = dict(zip(map(tuple, self.boxes[rows].tolist()), rows.tolist(), strict=True))
            self._rows_by_box[image] = {box: row_of[box] for box in own if box in row_of}
        return self._rows_by_box[image]

    def rows_of(self, image: int) -> np.ndarray:
        runs = [np.arange(shard.rows.start, shard.rows.stop) for shard in self.shards.get(image, ())]
        return np.concatenate(runs) if runs else np.empty(0, np.int64)

    def region(self, row: int) -> Region:
        return self.regions(np.array([row]))[0]

    def regions(self, rows: np.ndarray) -> list[Region]:
        pairs = zip(self.image_ids[rows].tolist(), self.boxes[rows].tolist(), strict=True)
        return [self.region_at(self.images[image], Box._make(box), "window") for image, box in pairs]

    def whole_rows(self) -> list[int]:
        firsts = (self.shards[image][0] for image in self.images if image in self.shards)
        return [shard.first_row for shard in firsts if shard.automatic and self.live[shard.first_row]]

    def listed_rows(self) -> np.ndarray:
        """The live rows: saved boxes first, then the rest, both in the order of the images."""
        rows = np.concatenate([np.empty(0, np.int64), *map(self.rows_of, self.images)])
        rest = self.live.copy()
        rest[list(self.saved_rows)] = False
        return np.concatenate([np.fromiter(self.saved_rows, np.int64), rows[rest[rows]]])

    def as_saved(self, region: Region) -> Region:
        """With the label, and the state of its image, that it has now."""
        return self.region_at(self.images.get(region.image.id, region.image), region.box, region.source)

    def region_at(self, image: Image, box: Box, source: str) -> Region:
        """With its label and source if it is saved, and otherwise the source given."""
        if saved := self.saved.get(image.id, {}).get(box):
            return Region(image, box, saved.label, saved.source)
        return Region(image, box, "", "whole" if box == image.whole else source)

    @cached_property
    def saved_rows(self) -> dict[int, Saved]:
        """The live rows that are saved boxes."""
        return {
            row: self.saved[image][box]
            for image in sorted(self.saved)
            for box, row in self._rows_of_saved(image).items()
            if self.live[row]
        }

    def sample_rows(self, count: int) -> np.ndarray:
        """Live rows, shuffled by a hash of the region alone: the order of indexing does not matter."""
        rows = np.flatnonzero(self.live)
        keys = np.zeros(max(self.images, default=0) + 1, np.uint64)
        keys[list(self.images)] = [int(image.key, 16) for image in self.images.values()]
        hashes = keys[self.image_ids[rows]]
        for column in self.boxes.T:
            hashes = (hashes ^ column[rows].astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(29)
        chosen = np.argpartition(hashes, count)[:count] if count < len(rows) else np.arange(len(rows))
        return rows[chosen[np.argsort(hashes[chosen], kind="stable")]]

    @cached_property
    def background(self) -> np.ndarray:
        """The factors of a few hundred typical regions."""
        return self.factors[self.sample_rows(400)]


def _without(entries: dict[int, T], keys: set[int]) -> dict[int, T]:
    rest = entries.copy()
    for key in keys:
        rest.pop(key, None)
    return rest
