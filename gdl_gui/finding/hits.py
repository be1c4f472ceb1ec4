"""A search result, and the rule that leaves one for each thing found."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.regions.suppression import distinct_places


class Hit(NamedTuple):
    region: Region
    factor: np.ndarray
    distance: float
    # What the results are ordered by, if not the distance.
    score: float | None
    sct: AtomTuple | None
    # The object that the box is only a part of, if it is known to be.
    part_of: Box | None = None

    @property
    def value(self) -> float:
        return self.distance if self.score is None else self.score


def suppress_hits(hits: Iterable[Hit], preferred: Collection[str]) -> list[Hit]:
    """Best first. On one place, a hit with a preferred id stays, or else the best that is not a mere part."""
    rivals = sorted(
        hits,
        key=lambda hit: (not preferred or hit.region.id not in preferred, bool(hit.part_of), _order(hit)),
    )
    kept = distinct_places([hit.region for hit in rivals], [hit.part_of or hit.region.box for hit in rivals])
    return sorted((rivals[index] for index in kept), key=_order)


def _order(hit: Hit) -> tuple[object, ...]:
    return hit.value, hit.region.image.path, hit.region.image.page, hit.region.box
