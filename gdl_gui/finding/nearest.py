"""The regions nearest to a query, taken from the index in order."""

import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.finding.cache import WorkOn
from gdl_gui.finding.candidates import Candidates
from gdl_gui.finding.hits import Hit, with_tuples
from gdl_gui.finding.places import few_of_each_image, one_for_each_place
from gdl_gui.finding.query import Query
from gdl_gui.finding.ranking import Ranking, ranking_for
from gdl_gui.finding.scope import Scope
from gdl_gui.search.methods import checked_method
from gdl_gui.search.searcher import Stream
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store

PAGE = 50
# The number of places that are fitted does not depend on k, so a short list is the start of a long one.
FITTED, _MOST_FITTED = 120, 300
# How many of the geodesically nearest rows are scored together when another ranking is asked for.
_SHORTLIST_ENTRIES = 200_000
# For one hit in each picture. Fitting may put a picture's second or third place ahead of its first.
_RIVALS_IN_A_PICTURE = 3


class NearestSearch:
    """For one thread at a time. `refine=False` leaves every box as it was indexed."""

    def __init__(
        self, store: Store, searchable: Searchable, query: Query, work_on: WorkOn, refine: bool
    ) -> None:
        self._searchable = searchable
        snapshot, searcher = searchable
        self.method = checked_method(query.method)
        self.ranking = ranking_for(store, snapshot, query)
        self.scope = Scope(snapshot, query)
        refine &= query.filters.source != "window"
        # The paper's method is kept as it is: a tightened box would leave the bucket.
        self.refines = refine and store.region_mode == "all" and self.method != "bucket"
        self.candidates = Candidates(store, snapshot, query, self.ranking, self.scope, work_on, self.refines)
        shortlist = max(200, _SHORTLIST_ENTRIES // len(query.factor))
        batch = shortlist if self.ranking.by_factors else 4 * PAGE
        self._stream = Stream(searcher, self.method, self.ranking.centre, self.scope.rows(), batch)
        rows = _ranked_rows(self._stream, self.ranking, snapshot.factors, shortlist)
        self._places = one_for_each_place(snapshot, rows, self._stream.allowed)
        if query.filters.one_per_image:
            self._places = few_of_each_image(
                snapshot,
                self._places,
                _RIVALS_IN_A_PICTURE,
                self.scope.partly_ruled_out,
                self._stream.allowed,
            )
        self.is_spent = False
        # How many places have been taken from the index, and the least value among the last of them.
        self._taken, self._reached = 0, -np.inf

    @property
    def compared(self) -> int:
        return self._stream.compared

    @property
    def shortlisted(self) -> int:
        return self._stream.shortlisted

    def as_indexed(self, k: int) -> list[Hit]:
        """The first k or so, before any box is fitted."""
        self._extend(min(k, FITTED))
        return with_tuples(self.candidates.hits()[:k], self._searchable)

    def fit(self, progress: Progress) -> None:
        """Scoring crops is as slow as fitting boxes, so it too is done for a fixed number."""
        if self.refines or self.ranking.by_regions:
            self._extend(FITTED - self._taken)
            self.candidates.fit(progress)
        # Fitted boxes may lie beyond windows that are still loose, which would then be on the first page.
        while (
            self.refines
            and self._taken < _MOST_FITTED
            and not self._is_beyond_last_of(self.candidates.hits(), PAGE)
        ):
            self._extend(FITTED // 4)
            self.candidates.fit(progress)

    def top(self, k: int, progress: Progress) -> list[Hit]:
        """The best k. The index is read until nothing in it could be among them."""
        self._extend(k - self._taken)
        while not self._is_beyond_last_of(hits := self.candidates.hits(), k):
            progress(Step("Collecting", len(hits)))
            self._extend(max(k - len(hits), self._taken // 4, 4))
        return with_tuples(hits[:k], self._searchable)

    def within(self, cutoff: float, progress: Progress) -> list[Hit]:
        """Every hit whose value is at most `cutoff`."""
        while not self.is_spent and self._reached <= cutoff:
            progress(Step("Collecting", self._taken))
            self._extend(4 * PAGE if self.ranking.name else PAGE)
        return with_tuples([hit for hit in self.candidates.hits() if hit.value <= cutoff], self._searchable)

    def _is_beyond_last_of(self, hits: list[Hit], k: int) -> bool:
        if self.is_spent or len(hits) < k:
            return self.is_spent
        return self._reached >= hits[k - 1].value or bool(self.ranking.by_regions)

    def _extend(self, count: int) -> None:
        """Takes the next distinct places from the index."""
        if count > 0 and not self.is_spent:
            values = [
                hit.value
                for hit in self.candidates.add(
                    np.fromiter(islice(self._places, min(count, sys.maxsize)), np.int64)
                )
            ]
            self._taken, self.is_spent = self._taken + len(values), len(values) < count
            # Other rankings are in order only within each shortlist, or not at all.
            self._reached = min(values if self.ranking.name else values[-1:], default=np.inf)


def _ranked_rows(stream: Stream, ranking: Ranking, factors: np.ndarray, shortlist: int) -> Iterator[int]:
    """Not a method: paused, it would keep the search in a cycle, which the window never collects."""
    nearest = (row for _, row in stream)
    if ranking.by_factors is None:
        yield from nearest
        return
    while len(rows := np.fromiter(islice(nearest, shortlist), np.int64)):
        yield from rows[np.argsort(ranking.by_factors(factors[rows]), kind="stable")].tolist()
