"""What a region's labelled neighbours say it is."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from gdl_gui.base.batches import for_each
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.finding.places import rows_at
from gdl_gui.regions.records import Region
from gdl_gui.search.collection import Collection
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store

_VOTERS = 5
# A label is doubted when another has this share of the vote, unless it is too rare to have won one.
_DOUBTING_SHARE, _FEWEST_EXAMPLES = 0.7, 4


class Suggestion(NamedTuple):
    region: Region
    label: str
    # The label's share of the vote, in which each neighbour weighs one over its distance.
    share: float
    neighbours: list[Region]
    distances: list[float]


class _Nearest(NamedTuple):
    rows: list[int]
    distances: list[float]


class Voters:
    """A library's labelled boxes, for one thread at a time.

    It remembers who is near whom while the same boxes have labels, so changing a label costs only a recount.
    """

    def __init__(self) -> None:
        self._made_from: tuple[object, ...] = ()
        self._labels: dict[int, str] = {}
        self._rows = np.empty(0, np.int64)
        self._collection: Collection | None = None
        self._nearest: dict[int, _Nearest] = {}

    def on_regions(self, store: Store, regions: list[Region], progress: Progress) -> list[Suggestion]:
        self._follow(snapshot := store.space.snapshot(), progress)
        found = []
        for number, region in enumerate(regions if self._labels else ()):
            progress(Step("Suggesting labels", number, len(regions)))
            nearest = self._find(snapshot, region.image.id, np.array(region.box), store.factor(region))
            if nearest.rows:
                found.append(self._suggestion(snapshot, region, nearest))
        return found

    def unlabelled_boxes(self, snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
        """A label for each saved box that has none."""
        rows = [row for row, one in snapshot.saved_rows.items() if not one.label]
        return self._surest_first(snapshot, self._with_voters(snapshot, rows, progress), progress)

    def likely_mislabels(self, snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
        """Labelled boxes whose neighbours mostly agree on another label."""
        counts = Counter(one.label for one in snapshot.saved_rows.values() if one.label)
        rows = [row for row, one in snapshot.saved_rows.items() if counts[one.label] >= _FEWEST_EXAMPLES]

        def is_doubted(row: int) -> bool:
            label, share = self._vote(self._nearest[row])
            return label != self._labels[row] and share >= _DOUBTING_SHARE

        doubted = list(filter(is_doubted, self._with_voters(snapshot, rows, progress)))
        return self._surest_first(snapshot, doubted, progress)

    def _follow(self, snapshot: Snapshot, progress: Progress) -> None:
        self._labels = {row: one.label for row, one in snapshot.saved_rows.items() if one.label}
        rows = sorted(self._labels)
        if (wanted := (snapshot.descriptor, snapshot.file_name, rows)) != self._made_from:
            factors = snapshot.factors[rows]
            # As the index's own are, or the search would be compiled a second time.
            factors.flags.writeable = False
            self._collection = Collection.of(factors, progress=progress) if rows else None
            self._made_from, self._rows, self._nearest = wanted, np.array(rows, np.int64), {}

    def _with_voters(self, snapshot: Snapshot, rows: list[int], progress: Progress) -> list[int]:
        """Finds the nearest voters of these rows, and returns the rows that have any."""
        self._follow(snapshot, progress)

        def find(row: int) -> None:
            image, box = int(snapshot.image_ids[row]), snapshot.boxes[row]
            self._nearest[row] = self._find(snapshot, image, box, snapshot.factors[row])

        for_each(find, [row for row in rows if row not in self._nearest], "Comparing labels", progress)
        return [row for row in rows if self._nearest[row].rows]

    def _find(self, snapshot: Snapshot, image: int, box: np.ndarray, factor: np.ndarray) -> _Nearest:
        """Boxes on the region's own place have no vote."""
        if self._collection is None:
            return _Nearest([], [])
        own = self._labels.keys() & rows_at(snapshot, image, box).tolist()
        found = self._collection.nearest(factor.astype(np.float64), _VOTERS + len(own))
        rows = self._rows[found.rows]
        kept = [number for number, row in enumerate(rows.tolist()) if row not in own][:_VOTERS]
        return _Nearest(rows[kept].tolist(), found.distances[kept].tolist())

    def _vote(self, nearest: _Nearest) -> tuple[str, float]:
        votes: dict[str, float] = defaultdict(float)
        for row, distance in zip(nearest.rows, nearest.distances, strict=True):
            votes[self._labels[row]] += 1 / (distance + 1e-9)
        label = max(votes, key=votes.__getitem__)
        return label, votes[label] / sum(votes.values())

    def _suggestion(self, snapshot: Snapshot, region: Region, nearest: _Nearest) -> Suggestion:
        label, share = self._vote(nearest)
        return Suggestion(region, label, share, snapshot.regions(np.array(nearest.rows)), nearest.distances)

    def _surest_first(self, snapshot: Snapshot, rows: list[int], progress: Progress) -> list[Suggestion]:
        found = []
        for number, row in enumerate(rows):
            progress(Step("Counting votes", number, len(rows)))
            found.append(self._suggestion(snapshot, snapshot.region(row), self._nearest[row]))
        return sorted(found, key=lambda one: (-round(one.share, 6), one.distances[0]))


def likely_mislabels(snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
    return Voters().likely_mislabels(snapshot, progress)
