"""What a search sees: the library's rows at one moment. It never changes, so indexing may go on beside it."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from gdl_gui.descriptors.boxes import Box
from gdl_gui.library.labels import Saved
from gdl_gui.library.records import Image, Region
from gdl_gui.library.rows import Contents, Shard


class Snapshot:
    def __init__(self, contents: Contents, images: list[Image], saved: list[Saved]) -> None:
        self.file_name, self.factors = contents.file_name, contents.factors
        self.images = {image.id: image for image in images}
        self.saved: dict[int, dict[Box, Saved]] = defaultdict(dict)
        for one in saved:
            self.saved[one.image].setdefault(one.box, one)
        self.shards: dict[int, list[Shard]] = defaultdict(list)
        count = len(self.factors)
        self.boxes, self.image_ids = np.zeros((count, 4), np.int32), np.zeros(count, np.int32)
        # Rows of replaced shards, of deleted boxes and of missing images stay in the file, but are not live.
        self.live = np.zeros(count, np.bool_)
        for shard in contents.shards:
            if (image := self.images.get(shard.image)) is None:
                continue
            self.shards[image.id].append(shard)
            rows = shard.rows
            self.boxes[rows], self.image_ids[rows], self.live[rows] = shard.boxes, image.id, image.is_usable
            if image.is_usable and len(added := shard.boxes[shard.automatic :]):
                own = self.saved.get(image.id, {})
                self.live[rows.start + shard.automatic : rows.stop] = [
                    tuple(box) in own for box in added.tolist()
                ]

    def rows_of(self, image: int) -> np.ndarray:
        runs = [np.arange(shard.rows.start, shard.rows.stop) for shard in self.shards.get(image, ())]
        return np.concatenate(runs) if runs else np.empty(0, np.int64)

    def region(self, row: int) -> Region:
        return self.regions(np.array([row]))[0]

    def regions(self, rows: np.ndarray) -> list[Region]:
        pairs = zip(self.image_ids[rows].tolist(), self.boxes[rows].tolist(), strict=True)
        return [self.region_at(self.images[image], Box._make(box), "window") for image, box in pairs]

    def whole_rows(self) -> list[int]:
        firsts = (shards[0] for shards in self.shards.values())
        return [shard.first_row for shard in firsts if shard.automatic and self.live[shard.first_row]]

    def listed_rows(self) -> np.ndarray:
        """The live rows: saved boxes first, then the rest, both in the order of the images."""
        rows = np.concatenate([np.empty(0, np.int64), *map(self.rows_of, self.images)])
        rest = self.live.copy()
        rest[list(self.saved_rows)] = False
        return np.concatenate([np.fromiter(self.saved_rows, np.int64), rows[rest[rows]]])

    def region_at(self, image: Image, box: Box, source: str) -> Region:
        """With its label and source if it is saved, and otherwise the source given."""
        if saved := self.saved.get(image.id, {}).get(box):
            return Region(image, box, saved.label, saved.source)
        return Region(image, box, "", "whole" if box == image.whole else source)

    @cached_property
    def saved_rows(self) -> dict[int, Saved]:
        """The live rows that are saved boxes."""
        found: dict[int, Saved] = {}
        for image, own in self.saved.items():
            rows = self.rows_of(image)
            row_of = dict(zip(map(tuple, self.boxes[rows].tolist()), rows.tolist(), strict=True))
            found.update(
                (row_of[box], one) for box, one in own.items() if box in row_of and self.live[row_of[box]]
            )
        return found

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
