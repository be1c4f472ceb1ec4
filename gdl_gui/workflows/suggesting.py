"""What a region's labelled neighbours say it is."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.library.labels import Edit
from gdl_gui.library.records import Region
from gdl_gui.library.snapshot import Snapshot
from gdl_gui.library.store import Store
from gdl_gui.search.collection import Collection
from gdl_gui.workflows.labelling import labelling
from gdl_gui.workflows.places import rows_at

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


class _Voters:
    def __init__(self, snapshot: Snapshot, progress: Progress) -> None:
        self._snapshot = snapshot
        self._rows = np.array(sorted(row for row, one in snapshot.saved_rows.items() if one.label), np.int64)
        factors = snapshot.factors[self._rows]
        self._collection = Collection.of(factors, progress=progress) if len(factors) else None

    def on(self, region: Region, factor: np.ndarray) -> Suggestion | None:
        """Boxes on the region's own place have no vote."""
        if self._collection is None:
            return None
        own = set(rows_at(self._snapshot, region.image.id, np.array(region.box)).tolist())
        own &= self._snapshot.saved_rows.keys()
        found = self._collection.nearest(factor.astype(np.float64), _VOTERS + len(own))
        rows = self._rows[found.rows]
        kept = [number for number, row in enumerate(rows.tolist()) if row not in own][:_VOTERS]
        neighbours, distances = self._snapshot.regions(rows[kept]), found.distances[kept].tolist()
        votes: dict[str, float] = defaultdict(float)
        for neighbour, distance in zip(neighbours, distances, strict=True):
            votes[neighbour.label] += 1 / (distance + 1e-9)
        if not votes:
            return None
        label = max(votes, key=votes.__getitem__)
        return Suggestion(region, label, votes[label] / sum(votes.values()), neighbours, distances)

    def on_rows(self, rows: list[int], progress: Progress) -> list[Suggestion]:
        """The surest first."""
        found = []
        for number, row in enumerate(rows):
            progress(Step("Comparing labels", number, len(rows)))
            if suggestion := self.on(self._snapshot.region(row), self._snapshot.factors[row]):
                found.append(suggestion)
        return sorted(found, key=lambda one: (-round(one.share, 6), one.distances[0]))


def suggest_labels(store: Store, regions: list[Region], progress: Progress = silent) -> list[Suggestion]:
    """For any regions, indexed or not. There are none until something else is labelled."""
    voters = _Voters(store.space.snapshot(), progress)
    return [found for region in regions if (found := voters.on(region, store.factor(region)))]


def accepting(store: Store, suggestions: list[Suggestion]) -> list[Edit]:
    return [edit for one in suggestions for edit in labelling(store, [one.region], one.label)]


def unlabelled_boxes(snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
    """A label for each saved box that has none."""
    rows = [row for row, one in snapshot.saved_rows.items() if not one.label]
    return _Voters(snapshot, progress).on_rows(rows, progress)


def likely_mislabels(snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
    """Labelled boxes whose neighbours mostly agree on another label."""
    counts = Counter(one.label for one in snapshot.saved_rows.values() if one.label)
    rows = [row for row, one in snapshot.saved_rows.items() if counts[one.label] >= _FEWEST_EXAMPLES]
    found = _Voters(snapshot, progress).on_rows(rows, progress)
    return [one for one in found if one.label != one.region.label and one.share >= _DOUBTING_SHARE]
