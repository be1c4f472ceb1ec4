"""A search result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.regions.boxes import Box, intersection_over_union
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable

# A detection that overlaps a saved box this much is that box.
_ON_SAVED = 0.5


class Hit(NamedTuple):
    region: Region
    factor: np.ndarray
    # Geodesic, from the query.
    distance: float
    # What `search` orders the results by, if not the distance.
    score: float | None = None
    sct: AtomTuple | None = None
    # The object that the box is only a part of, if it is known to be.
    part_of: Box | None = None
    # From `find`, between 0 and 1. It is 1 for what the user boxed or marked ✓.
    confidence: float | None = None

    @property
    def value(self) -> float:
        return self.distance if self.score is None else self.score

    @property
    def label(self) -> str:
        """The class that it was found as, or else its saved label, if any."""
        return self.region.label

    @property
    def order(self) -> tuple[object, ...]:
        """Sorts the best first, and leaves no ties."""
        image = self.region.image
        return -(self.confidence or 0), self.value, image.path, image.page, self.region.box


def with_tuples(hits: Sequence[Hit], searchable: Searchable) -> list[Hit]:
    if not hits or not (table := searchable.searcher.table):
        return list(hits)
    codes = table.dictionary.encode(np.array([hit.factor for hit in hits], np.float64))
    return [hit._replace(sct=codes.tuple_of(row)) for row, hit in enumerate(hits)]


def regions_for(snapshot: Snapshot, image: Image, boxes: Iterable[Sequence[int]]) -> list[Region]:
    """For each detected box of a picture: the saved box that it lies on, or else itself."""
    saved = np.reshape(list(filter(image.contains, snapshot.saved.get(image.id, ()))), (-1, 4))
    regions = []
    for box in boxes:
        if len(saved) and (overlaps := intersection_over_union(box, saved)).max() >= _ON_SAVED:
            box = saved[overlaps.argmax()].tolist()
        regions.append(snapshot.region_at(image, Box._make(box), "refined"))
    return regions
