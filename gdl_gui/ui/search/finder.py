"""The current search: its query, results, selection and history."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from gdl_gui.finding.hits import Hit
from gdl_gui.finding.nearest import PAGE
from gdl_gui.finding.pipeline import last_stage
from gdl_gui.finding.query import Example, Filters, Query
from gdl_gui.finding.results import Results, Stage
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.search.methods import DEFAULT_METHOD
from gdl_gui.ui.shell.editing import Reversible
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session

_HISTORY = 50
_IN_VIEW = 20
_TOO_EARLY = "The results will appear as soon as the first pictures are indexed."
_PROFILED_PLACES = 600


class Finder(QObject):
    query_changed = Signal()
    results_changed = Signal()
    selection_changed = Signal()
    profile_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._library = session, session.library
        self.query: Query | None = None
        self.results: Results | None = None
        # Why there are no results, if that needs saying.
        self.problem = ""
        self.cutoff: float | None = None
        # From asking to the first results.
        self.milliseconds = 0.0
        self._asked_at: float | None = None
        # The values of the first few hundred distinct places, for the histogram.
        self.profile = np.empty(0)
        # The one region that every panel compares with the query.
        self.selected: Region | None = None
        self.choices: dict[str, Any] = {"method": DEFAULT_METHOD, "measure": "geodesic", "filters": Filters()}
        self._history: list[Query] = []
        self._position = -1
        # Makes the newest query, until its job has done so.
        self._pending_query: Callable[[], Query] | None = None
        self._is_thorough = False
        session.indexed.connect(self.run_again)
        session.contents_changed.connect(self._retry_if_early)
        session.models_changed.connect(self._use_new_models)

    def search_regions(self, regions: Sequence[Region], add: bool = False) -> None:
        self._ask(lambda: list(map(self._library.queries.example_of, regions)), add)

    def search_box(self, box: Box, add: bool = False) -> None:
        """A box of the picture on show, which may be from outside the library."""
        image, picture = self._session.image, self._session.picture
        if image:
            self.search_regions([Region(image, box)], add)
        elif picture:
            self._ask(lambda: [self._library.queries.example_in(picture, box)], add)

    def open_query(self, make: Callable[[], Query]) -> None:
        self.cutoff = None
        self.select(None)
        self._run(make, is_new=True)

    def choose(self, **choices: Any) -> None:
        """Sets the method, measure or filters, for this search and later ones."""
        if any(self.choices[name] != value for name, value in choices.items()):
            self.choices |= choices
            if query := self.query:
                self.revise(replace(query, **choices))

    def revise(self, query: Query) -> None:
        """Replaces the current query. Values change scale with the ranking, so a cut-off is dropped then."""
        if self.query and (self.query.marks is not query.marks or self.query.measure != query.measure):
            self.cutoff = None
        self._adopt(query, is_new=False)
        self.run_again()

    def run_again(self, thorough: bool = False) -> None:
        if query := self.query:
            self._run(lambda: query, is_new=False, thorough=thorough)

    def mark(self, hits: Sequence[Hit], relevant: bool) -> None:
        """Marking again as before takes the mark away."""
        if query := self.query:
            undone = all(query.mark_on(hit.region) is relevant for hit in hits)
            for hit in hits:
                query = query.with_mark(hit.region, hit.factor, None if undone else relevant)
            self._revise_undoably("Mark", query)

    def clear_marks(self) -> None:
        if self.query and self.query.marks:
            self._revise_undoably("Clear the marks", replace(self.query, marks=()))

    def _revise_undoably(self, text: str, query: Query) -> None:
        if before := self.query:
            self.revise(query)
            self._session.undo_stack.push(
                Reversible(text, lambda: self._restore_marks(query), lambda: self._restore_marks(before))
            )

    def _restore_marks(self, wanted: Query) -> None:
        """Goes to the search they were made in, and changes nothing else of it."""
        for position, query in enumerate(self._history):
            if query.examples is wanted.examples:
                self._position, self._pending_query = position, None
                self.revise(replace(query, marks=wanted.marks))

    def adjust(self, hit: Region, moved: Region) -> None:
        """The results show the user's own box in place of a hit."""
        if query := self.query:
            self.select(moved)
            self.revise(query.with_adjustment(hit, moved))

    def step(self, direction: int) -> None:
        if 0 <= self._position + direction < len(self._history):
            self._position += direction
            self.cutoff = None
            self.select(None)
            self.revise(query := self._history[self._position])
            for region in query.origins[-1:]:
                self._session.show_image(region.image)

    def select(self, region: Region | None) -> None:
        if region != self.selected:
            self.selected = region
            if region:
                self._session.show_image(region.image)
            self.selection_changed.emit()

    def set_cutoff(self, cutoff: float | None) -> None:
        self.cutoff = cutoff
        self.run_again()

    def load_more(self) -> None:
        if self.results is not None and self.results.has_more and not self.is_busy:
            search = partial(
                self._library.search_in_stages,
                self.results.query,
                len(self.results) + PAGE,
                thorough=self._is_thorough,
                newest=False,
            )
            # The earlier stages would unsettle the cards that are in sight.
            self._session.jobs.start(
                "search", lambda job: self._deliver(job, last_stage(search(progress=job)))
            )

    def when_settled(self, then: Callable[[], object]) -> None:
        """Calls back once the results have stopped changing."""
        if self._session.is_closed:
            return
        if self.is_busy:
            QTimer.singleShot(50, self, lambda: self.when_settled(then))
        elif self.results is not None:
            then()

    @property
    def compared_region(self) -> Region | None:
        """The selection, or else the best result."""
        return self.selected or (self.results[0].region if self.results else None)

    @property
    def is_busy(self) -> bool:
        return bool(self._session.jobs.active("search"))

    def _ask(self, examples: Callable[[], list[Example]], add: bool) -> None:
        earlier = self.query if add else None
        choices = self.choices | {"metric": self._session.contents.metric}

        def make() -> Query:
            kept = self._library.queries.renewed(earlier).examples if earlier else ()
            return self._library.queries.of([*kept, *examples()], **choices)

        self.open_query(make)

    def _use_new_models(self) -> None:
        if self.query and self.query.descriptor == self._library.state.fingerprint:
            self.revise(replace(self.query, metric=self._session.contents.metric))

    def _run(self, make: Callable[[], Query], is_new: bool, thorough: bool = False) -> None:
        # A search that is still being asked must not be lost to a re-run of the one before it.
        if is_new:
            self._pending_query = make
        elif self._pending_query:
            make, is_new = self._pending_query, True
        shown = 0 if is_new or self.results is None else len(self.results)
        cutoff, count = self.cutoff, max(PAGE, min(shown, 4 * PAGE))
        may_be_early = self._session.jobs.active("index") and not self._session.contents.searchable
        self._asked_at, self._is_thorough = time.perf_counter(), thorough

        def work(job: Job) -> None:
            query = self._library.queries.renewed(make())
            job.deliver(lambda made: self._adopt(made, is_new), query)
            if may_be_early and self._library.state.is_empty():
                job.deliver(self._wait_for_pictures)
                return
            self._session.compiler.wait_for_helper(job)
            for results in self._library.search_in_stages(
                query, count, cutoff=cutoff, thorough=thorough, newest=False, progress=job
            ):
                self._deliver(job, results)
                if cutoff is None and results.stage is Stage.FITTED:
                    job.deliver(self._show_profile, self._profile(results))

        title = "Searching every position" if thorough else "" if cutoff is None else "Collecting"
        self._session.jobs.start("search", work, failed=self._fail, title=title, supersedes=True)

    def _deliver(self, job: Job, results: Results) -> None:
        self._session.thumbnails.prepare([hit.region for hit in results[:_IN_VIEW]], job)
        job.deliver(self._show, results)

    def _profile(self, results: Results) -> np.ndarray:
        hits = list(results)
        # Matching the features of hundreds of crops would take seconds.
        if results.has_more and results.ranked_by != "pyramid-match":
            further = self._library.search_in_stages(
                results.query, _PROFILED_PLACES, refine=False, newest=False
            )
            hits += last_stage(further)[len(hits) :]
        return np.array([hit.value for hit in hits])

    def _adopt(self, query: Query, is_new: bool) -> None:
        if is_new:
            self._pending_query = None
            self._history = [*self._history[: self._position + 1], query][-_HISTORY:]
            self._position = len(self._history) - 1
        self._history[self._position] = query
        if query is not self.query:
            self.query = query
            self.choices = {name: getattr(query, name) for name in self.choices}
            self.query_changed.emit()

    def _show(self, results: Results | None, problem: str = "") -> None:
        if self._asked_at is not None:
            self.milliseconds, self._asked_at = 1000 * (time.perf_counter() - self._asked_at), None
        self.results, self.problem = results, problem
        self.results_changed.emit()

    def _fail(self, problem: str) -> None:
        self._pending_query = None
        self._show(None, problem)

    def _wait_for_pictures(self, _: None) -> None:
        self._show(None, _TOO_EARLY)
        self._retry_if_early()

    def _retry_if_early(self) -> None:
        if self.problem == _TOO_EARLY and self._session.contents.searchable:
            self.problem = ""
            self.run_again()

    def _show_profile(self, profile: np.ndarray) -> None:
        self.profile = profile
        self.profile_changed.emit()
