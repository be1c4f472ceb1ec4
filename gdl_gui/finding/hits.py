"""A search result."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store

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


def first_of_each_image(hits: Sequence[Hit]) -> list[Hit]:
    firsts: dict[int, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.region.image.id, hit)
    return list(firsts.values())


def with_tuples(hits: Sequence[Hit], searchable: Searchable) -> list[Hit]:
    if not hits or not (table := searchable.searcher.table):
        return list(hits)
    codes = table.dictionary.encode(np.array([hit.factor for hit in hits], np.float64))
    return [hit._replace(sct=codes.tuple_of(row)) for row, hit in enumerate(hits)]


def regions_for(snapshot: Snapshot, image: Image, boxes: np.ndarray) -> list[Region]:
    """For each detected box of a picture: the saved box that it lies on, or else itself."""
    saved = list(filter(image.contains, snapshot.saved.get(image.id, ())))
    pairs = zip(boxes.tolist(), best_matches(boxes, saved, _ON_SAVED).tolist(), strict=True)
    return [
        snapshot.region_at(image, Box._make(box) if match < 0 else saved[match], "refined")
        for box, match in pairs
    ]


def factors_in(store: Store, snapshot: Snapshot, image: Image) -> Callable[[Region], np.ndarray]:
    """`Store.factor` for many regions of one picture, without going through its rows for each."""

    @cache
    def row_of() -> dict[tuple[int, ...], int]:
        rows = snapshot.rows_of(image.id)
        return dict(zip(map(tuple, snapshot.boxes[rows].tolist()), rows.tolist(), strict=True))

    def factor(region: Region) -> np.ndarray:
        row = row_of().get(region.box)
        return store.factor(region) if row is None else snapshot.factors[row].astype(np.float64)

    return factor
