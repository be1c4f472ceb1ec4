"""What a region's labelled neighbours say it is."""

import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.batches import for_each
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.regions.boxes import SAME_PLACE, intersection_over_smaller, same_place
from gdl_gui.regions.overlaps import overlapping_pairs
from gdl_gui.regions.records import Region
from gdl_gui.search.collection import Collection
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store

_VOTERS = 5
# The only label's rival lies past the nearest few typical regions, which may be of its own kind.
_TYPICAL_REGIONS, _NEARER_SHARE = 400, 0.05
# A label is doubted when another has this share of the vote, unless it is too rare to have won one.
_DOUBTING_SHARE, _FEWEST_EXAMPLES = 0.7, 4
# Nearer voters weigh more, so if this many of the nearest agree with a label, the rest cannot outvote them.
_DECIDING_VOTERS = math.floor(_VOTERS * (1 - _DOUBTING_SHARE)) + 1


class Suggestion(NamedTuple):
    region: Region
    label: str
    # The label's share of the vote, in which each neighbour weighs one over its distance. While there is only
    # one label, the library's typical regions vote against it.
    share: float
    neighbours: list[Region]
    distances: list[float]

    @property
    def id(self) -> str:
        return f"{'mislabel' if self.region.label else 'unlabelled'}:{self.region.id}"


class _Nearest(NamedTuple):
    rows: list[int]
    distances: list[float]
    # How many were looked for.
    wanted: int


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
        # The rows that stand for "something else", if there is only one label.
        self._rivals: np.ndarray | None = None
        self._rival_collection: Collection | None = None

    def on_regions(self, store: Store, regions: list[Region], progress: Progress) -> list[Suggestion]:
        self._follow(snapshot := store.space.snapshot(), progress)
        found = []
        silent_rows = self._on_places(
            snapshot, [one.image.id for one in regions], [one.box for one in regions]
        )
        for number, region in enumerate(regions if self._labels else ()):
            progress(Step("Suggesting labels", number, len(regions)))
            nearest = self._find(factor := store.factor(region), silent_rows[number], _VOTERS)
            if nearest.rows:
                found.append(self._suggestion(snapshot, region, factor, nearest))
        return found

    def unlabelled_boxes(self, snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
        """A label for each saved box that has none."""
        self._follow(snapshot, progress)
        rows = [row for row, one in snapshot.saved_rows.items() if not one.label]
        return self._surest_first(snapshot, self._with_voters(snapshot, rows, _VOTERS, progress), progress)

    def likely_mislabels(self, snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
        """Labelled boxes whose neighbours mostly agree on another label."""
        self._follow(snapshot, progress)
        counts = Counter(one.label for one in snapshot.saved_rows.values() if one.label)
        rows = [row for row, one in snapshot.saved_rows.items() if counts[one.label] >= _FEWEST_EXAMPLES]

        def is_disputed(row: int) -> bool:
            nearest = self._nearest[row].rows[:_DECIDING_VOTERS]
            return any(self._labels[other] != self._labels[row] for other in nearest)

        def is_doubted(row: int) -> bool:
            label, share = self._vote(self._nearest[row])
            return label != self._labels[row] and share >= _DOUBTING_SHARE

        disputed = list(filter(is_disputed, self._with_voters(snapshot, rows, _DECIDING_VOTERS, progress)))
        doubted = list(filter(is_doubted, self._with_voters(snapshot, disputed, _VOTERS, progress)))
        return self._surest_first(snapshot, doubted, progress)

    def _follow(self, snapshot: Snapshot, progress: Progress) -> None:
        self._labels = {row: one.label for row, one in snapshot.saved_rows.items() if one.label}
        rows = sorted(self._labels)
        if (wanted := (snapshot.descriptor, snapshot.file_name, rows)) != self._made_from:
            self._collection = _collection_of(snapshot, rows, progress)
            self._made_from, self._rows, self._nearest = wanted, np.array(rows, np.int64), {}
        self._rivals = None
        if len(set(self._labels.values())) == 1:
            self._rivals = np.setdiff1d(snapshot.sample_rows(_TYPICAL_REGIONS), rows)
            self._rival_collection = _collection_of(snapshot, self._rivals.tolist(), progress)

    def _with_voters(self, snapshot: Snapshot, rows: list[int], count: int, progress: Progress) -> list[int]:
        """Finds at least the `count` nearest voters of these rows, and returns the rows that have any."""
        new = {row for row in rows if row not in self._nearest or self._nearest[row].wanted < count}
        # Boxes that lie together in the search's own order read the same memory.
        slots = self._collection.bounds.slot_rows[: len(self._rows)] if self._collection else self._rows
        order = [row for row in self._rows[slots].tolist() if row in new] + sorted(new - self._labels.keys())
        silent_rows = self._on_places(snapshot, snapshot.image_ids[order].tolist(), snapshot.boxes[order])

        def find(number: int) -> None:
            row = order[number]
            self._nearest[row] = self._find(snapshot.factors[row], silent_rows[number], count)

        for_each(find, range(len(order)), "Comparing labels", progress)
        return [row for row in rows if self._nearest[row].rows]

    def _on_places(self, snapshot: Snapshot, images: list[int], boxes: Any) -> list[list[int]]:
        """For each box of an image, the labelled rows on the same place, which have no vote on it."""
        numbers_by_image: dict[int, list[int]] = defaultdict(list)
        for number, image in enumerate(images):
            numbers_by_image[image].append(number)
        boxes, found = np.asarray(boxes), [list[int]() for _ in images]
        least = np.nextafter(SAME_PLACE, 1)
        for image, numbers in numbers_by_image.items():
            rows = [row for row in snapshot.rows_of(image).tolist() if row in self._labels]
            pairs = overlapping_pairs(boxes[numbers], snapshot.boxes[rows], least, intersection_over_smaller)
            for own, others, _ in pairs:
                for index, other in zip(own.tolist(), others.tolist(), strict=True):
                    found[numbers[index]].append(rows[other])
        return found

    def _find(self, factor: np.ndarray, own: list[int], count: int) -> _Nearest:
        if self._collection is None:
            return _Nearest([], [], count)
        found = self._collection.nearest(factor.astype(np.float64), count + len(own))
        rows = self._rows[found.rows]
        kept = [number for number, row in enumerate(rows.tolist()) if row not in own][:count]
        return _Nearest(rows[kept].tolist(), found.distances[kept].tolist(), count)

    def _vote(self, nearest: _Nearest) -> tuple[str, float]:
        votes: dict[str, float] = defaultdict(float)
        for row, distance in zip(nearest.rows, nearest.distances, strict=True):
            votes[self._labels[row]] += 1 / (distance + 1e-9)
        label = max(votes, key=votes.__getitem__)
        return label, votes[label] / sum(votes.values())

    def _suggestion(
        self, snapshot: Snapshot, region: Region, factor: np.ndarray, nearest: _Nearest
    ) -> Suggestion:
        label, share = self._vote(nearest)
        if self._rivals is not None:
            share = self._share_against_rivals(snapshot, region, factor, nearest.distances)
        return Suggestion(region, label, share, snapshot.regions(np.array(nearest.rows)), nearest.distances)

    def _share_against_rivals(
        self, snapshot: Snapshot, region: Region, factor: np.ndarray, distances: list[float]
    ) -> float:
        """A vote with one candidate says nothing. With nothing to compare it with, it is an even one."""
        assert self._rivals is not None
        is_own = snapshot.image_ids[self._rivals] == region.image.id
        is_own[is_own] = same_place(region.box, snapshot.boxes[self._rivals[is_own]])
        if self._rival_collection is None or is_own.all():
            return 0.5
        count = math.ceil(_NEARER_SHARE * len(is_own))
        rival = self._rival_collection.nearest(factor.astype(np.float64), count, ~is_own).distances[-1]
        own, other = np.mean(1 / (np.array(distances) + 1e-9)), 1 / (rival + 1e-9)
        return min(float(own / (own + other)), 0.99)

    def _surest_first(self, snapshot: Snapshot, rows: list[int], progress: Progress) -> list[Suggestion]:
        found = []
        for number, row in enumerate(rows):
            progress(Step("Counting votes", number, len(rows)))
            found.append(
                self._suggestion(snapshot, snapshot.region(row), snapshot.factors[row], self._nearest[row])
            )
        return sorted(found, key=lambda one: (-round(one.share, 6), one.distances[0]))


def _collection_of(snapshot: Snapshot, rows: list[int], progress: Progress) -> Collection | None:
    factors = snapshot.factors[rows]
    # As the index's own are, or the search would be compiled a second time.
    factors.flags.writeable = False
    return Collection.of(factors, progress=progress) if rows else None


def likely_mislabels(snapshot: Snapshot, progress: Progress = silent) -> list[Suggestion]:
    return Voters().likely_mislabels(snapshot, progress)
