"""The regions nearest to a query: taken from the index in order, fitted, and joined by those of a sweep."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.finding.cache import WorkOn
from gdl_gui.finding.candidates import Candidates
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.places import one_for_each_place
from gdl_gui.finding.query import Query
from gdl_gui.finding.ranking import ranking_for
from gdl_gui.finding.scope import Scope
from gdl_gui.finding.sweeping import Swept, sweep_library
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.regions.suppression import distinct_places
from gdl_gui.search.methods import EXACT_METHODS, checked_method
from gdl_gui.search.searcher import Stream
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store

PAGE = 50
# Tightening seldom brings a window nearer by more than this factor.
_USUAL_GAIN = 1.25
_LONG_RUN = 4 * PAGE
# How many of the geodesically nearest rows are scored together when another ranking is asked for.
_SHORTLIST_ENTRIES = 200_000


class NearestSearch:
    """For one thread at a time. `refine=False` leaves every box as it was indexed."""

    def __init__(
        self, store: Store, searchable: Searchable, query: Query, work_on: WorkOn, refine: bool
    ) -> None:
        self.query, self.searchable, self._store, self._work_on = query, searchable, store, work_on
        snapshot, searcher = searchable
        if query.descriptor != store.space.fingerprint:
            raise InputError(
                f"This query was made with {query.descriptor}, which the library no longer uses."
            )
        self.method = checked_method(query.method)
        self.ranking = ranking_for(store, snapshot, query)
        self._scope = Scope(snapshot, query)
        refine &= query.filters.source != "window"
        # The paper's method is kept as it is: a tightened box would leave the bucket.
        self.refines = refine and store.region_mode == "all" and self.method != "bucket"
        self.swept = Swept([], 0, 0)
        self._candidates = Candidates(
            store, searchable, query, self.ranking, self._scope, work_on, self.refines
        )
        self._shortlist = max(200, _SHORTLIST_ENTRIES // len(query.factor))
        batch = self._shortlist if self.ranking.by_factors else 4 * PAGE
        self._stream = Stream(searcher, self.method, self.ranking.centre, self._scope.rows(), batch)
        self._places = one_for_each_place(snapshot, self._ranked_rows(), self._stream.allowed)
        self._exhausted = False
        self._unswept: deque[tuple[float, int, Box]] = deque()
        # Of the rows taken from the index: the greatest distance, and the last one's value.
        self._reached = self._last_value = 0.0

    @property
    def compared(self) -> int:
        return self._stream.compared

    @property
    def sct(self) -> AtomTuple | None:
        """The query's own tuple."""
        table = self.searchable.searcher.table
        return table.dictionary.encode(self.query.factor[None]).tuple_of(0) if table else None

    @property
    def is_spent(self) -> bool:
        return self._exhausted and not self._unswept

    def as_indexed(self, k: int) -> list[Hit]:
        """The first k, before any box is fitted."""
        self._extend(k - len(self._candidates))
        return self._candidates.hits()[:k]

    def _extend(self, count: int) -> None:
        """Takes the next distinct places from the index."""
        if count > 0:
            found = self._candidates.add(np.fromiter(islice(self._places, count), np.int64))
            self._exhausted = len(found) < count
            self._reached = max([self._reached, *(hit.distance for hit in found)])
            self._last_value = found[-1].value if found else np.inf

    def sweep(self, progress: Progress = silent, thorough: bool = False) -> bool:
        """Sweeps for a small or long query, or for any if `thorough`. Returns whether there was need."""
        if (
            self.refines
            and self.method in EXACT_METHODS
            and self._scope.allows_windows
            and self._store.descriptor.sweeps
        ):
            self.swept = sweep_library(
                self._store,
                self.searchable.snapshot,
                self.query,
                self._scope.images(),
                self._work_on,
                thorough,
                progress,
            )
            self._unswept = deque(self.swept.places)
        return self.swept.tiles > 0

    def top(self, k: int, progress: Progress = silent) -> list[Hit]:
        """The best k, tightened. Some more than k are looked at, since tightening reorders them."""
        pool = max(k, PAGE) * 6 // 5 if self.refines else k
        pool += 2 * PAGE * bool(self.ranking.by_regions)
        self._extend(pool - len(self._candidates))
        self._tighten(progress)
        while len(hits := self._candidates.hits()) < k and not self.is_spent:
            self._extend(k - len(hits) + 4 * self.refines)
            self._tighten(progress)
        return hits[:k]

    def within(self, cutoff: float, progress: Progress = silent) -> list[Hit]:
        """Every hit whose value is at most `cutoff`, tightened.

        It stops once a run of windows has brought no new place: a short run if they are well beyond it.
        """
        places: dict[int, list[Region]] = defaultdict(list)
        seen = last_new = 0
        while not self.is_spent:
            progress(Step("Collecting", sum(map(len, places.values()))))
            self._extend(PAGE)
            self._tighten(progress)
            settled = self._candidates.settled
            new = [number for number in range(seen, len(settled)) if settled[number].value <= cutoff]
            known = [one for image in {settled[n].region.image.id for n in new} for one in places[image]]
            for index in distinct_places([*known, *(settled[n].region for n in new)])[len(known) :]:
                number = new[index - len(known)]
                places[settled[number].region.image.id].append(settled[number].region)
                last_new = number + 1
            seen = len(settled)
            is_beyond = self._last_value > cutoff * (_USUAL_GAIN if self.refines else 1)
            if seen - last_new >= (PAGE // 2 if is_beyond else _LONG_RUN):
                break
        return [hit for hit in self._candidates.hits() if hit.value <= cutoff]

    def _tighten(self, progress: Progress) -> None:
        """Fits the boxes of all windows taken so far, and of swept places that are as near."""
        waiting, places = self._unswept, self._candidates.swept
        while waiting and len(places) < PAGE and (self._exhausted or waiting[0][0] <= self._reached):
            distance, image, box = waiting.popleft()
            if self._scope.admits(image, np.array([box]))[0]:
                places[Region(self.searchable.snapshot.images[image], box)] = distance
        self._candidates.tighten(progress)

    def _ranked_rows(self) -> Iterator[int]:
        nearest = (row for _, row in self._stream)
        if self.ranking.by_factors is None:
            yield from nearest
            return
        while len(rows := np.fromiter(islice(nearest, self._shortlist), np.int64)):
            scores = self.ranking.by_factors(self.searchable.snapshot.factors[rows])
            yield from rows[np.argsort(scores, kind="stable")].tolist()
