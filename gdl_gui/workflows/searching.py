"""One search, in stages that each leave something to show: indexed regions, tightened boxes, a sweep."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.boxes import Box, same_place
from gdl_gui.dictionary.model import Tuple
from gdl_gui.library.records import Region
from gdl_gui.library.space import Searchable
from gdl_gui.library.store import Store
from gdl_gui.search.methods import EXACT_METHODS, checked_method
from gdl_gui.search.searcher import Stream
from gdl_gui.workflows.filtering import Scope
from gdl_gui.workflows.findings import Findings
from gdl_gui.workflows.hits import Hit
from gdl_gui.workflows.places import one_for_each_place
from gdl_gui.workflows.query import Query
from gdl_gui.workflows.ranking import ranking_for
from gdl_gui.workflows.sweeping import Swept, sweep_library

PAGE = 50
# Tightening seldom brings a window nearer by more than this factor.
_USUAL_GAIN = 1.25
_LONG_RUN = 4 * PAGE
# How many of the geodesically nearest rows are scored together when another ranking is asked for.
_SHORTLIST_ENTRIES = 200_000


class Search:
    """For one thread at a time. `refine=False` leaves every box as it was indexed."""

    def __init__(self, store: Store, searchable: Searchable, query: Query, refine: bool = True) -> None:
        self.query, self.searchable, self._store = query, searchable, store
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
        self._findings = Findings(store, searchable, query, self.ranking, self._scope, self.refines)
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
    def sct(self) -> Tuple | None:
        """The query's own tuple."""
        table = self.searchable.searcher.table
        return table.dictionary.encode(self.query.factor[None]).tuple_of(0) if table else None

    @property
    def is_spent(self) -> bool:
        return self._exhausted and not self._unswept

    def hits(self) -> list[Hit]:
        return self._findings.hits()

    def extend(self, count: int) -> None:
        """Takes the next distinct places from the index."""
        if count > 0:
            found = self._findings.add(np.fromiter(islice(self._places, count), np.int64))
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
                self._store, self.searchable.snapshot, self.query, self._scope.images(), thorough, progress
            )
            self._unswept = deque(self.swept.places)
        return self.swept.tiles > 0

    def top(self, k: int, progress: Progress = silent) -> list[Hit]:
        """The best k, tightened. Some more than k are looked at, since tightening reorders them."""
        pool = max(k, PAGE) * 6 // 5 if self.refines else k
        pool += 2 * PAGE * bool(self.ranking.by_regions)
        self.extend(pool - len(self._findings))
        self._tighten(progress)
        while len(hits := self.hits()) < k and not self.is_spent:
            self.extend(k - len(hits) + 4 * self.refines)
            self._tighten(progress)
        return hits[:k]

    def within(self, cutoff: float, progress: Progress = silent) -> list[Hit]:
        """Every hit whose value is at most `cutoff`, tightened.

        It stops once a run of windows has brought no new place: a short run if they are well beyond it.
        """
        places: dict[int, list[Box]] = defaultdict(list)
        seen = last_new = 0
        while not self.is_spent:
            progress(Step("Collecting", sum(map(len, places.values()))))
            self.extend(PAGE)
            self._tighten(progress)
            for hit in self._findings.settled[seen:]:
                seen, known = seen + 1, places[hit.region.image.id]
                if hit.value <= cutoff and not (known and same_place(hit.region.box, known).any()):
                    known.append(hit.region.box)
                    last_new = seen
            is_beyond = self._last_value > cutoff * (_USUAL_GAIN if self.refines else 1)
            if seen - last_new >= (PAGE // 2 if is_beyond else _LONG_RUN):
                break
        return [hit for hit in self.hits() if hit.value <= cutoff]

    def _tighten(self, progress: Progress) -> None:
        """Fits the boxes of all windows taken so far, and of swept places that are as near."""
        waiting, places = self._unswept, self._findings.swept
        while waiting and len(places) < PAGE and (self._exhausted or waiting[0][0] <= self._reached):
            distance, image, box = waiting.popleft()
            if self._scope.admits(image, np.array([box]))[0]:
                places[Region(self.searchable.snapshot.images[image], box)] = distance
        self._findings.tighten(progress)

    def _ranked_rows(self) -> Iterator[int]:
        nearest = (row for _, row in self._stream)
        if self.ranking.by_factors is None:
            yield from nearest
            return
        while len(rows := np.fromiter(islice(nearest, self._shortlist), np.int64)):
            scores = self.ranking.by_factors(self.searchable.snapshot.factors[rows])
            yield from rows[np.argsort(scores, kind="stable")].tolist()
