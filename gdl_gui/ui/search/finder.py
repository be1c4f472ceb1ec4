"""The current search: its query, results, selection and history."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from gdl_gui.api import Searchable
from gdl_gui.base.errors import InputError
from gdl_gui.finding.choices import DEFAULT_CONFIDENCE
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.nearest import PAGE
from gdl_gui.finding.query import Example, Filters, Query, TrainedClass
from gdl_gui.finding.results import Results
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.search.methods import DEFAULT_METHOD
from gdl_gui.ui.search.keeping import keep_marks, read_marked
from gdl_gui.ui.search.listing import Listing
from gdl_gui.ui.search.remembering import History, Marking, Markings
from gdl_gui.ui.search.runs import Runs
from gdl_gui.ui.search.stages import Stages, answers
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.editing import Reversible
from gdl_gui.ui.shell.jobs import Callback, Job
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session

_TOO_EARLY = "The results will appear as soon as the first pictures are indexed."


class Finder(QObject):
    query_changed = Signal()
    results_changed = Signal()
    selection_changed = Signal()
    profile_changed = Signal()
    # The kind of results that is wanted, how far the search has come, or what waits to be shown.
    state_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._library = session, session.library
        self.query: Query | None = None
        self.stages = Stages(self)
        self._runs = Runs(session, self._take, self._show_profile)
        self.can_detect = self._runs.can_detect(None)
        self._prefers_detections = preferences.prefers_detections()
        # A count was cancelled, or failed, before its end.
        self.is_stopped = False
        # Why there are no results, if that needs saying.
        self.problem = ""
        # From asking to the first results.
        self.milliseconds = 0.0
        self._asked_at: float | None = None
        # The values of the first few hundred distinct places, for the histogram.
        self.profile = np.empty(0)
        # The one region that every panel compares with the query.
        self.selected: Region | None = None
        self.choices: dict[str, Any] = {"method": DEFAULT_METHOD, "measure": "geodesic", "filters": Filters()}
        self._history, self._markings, self._asked_count = History(), Markings(), 0
        # Makes the newest query, until its job has done so.
        self._pending_query: Callable[[], Query] | None = None
        # The job that is ranking or detecting, and whether the library has changed since it began.
        self._job: Job | None = None
        self._is_thorough = self._is_outdated = False
        # A detector that chose its training pictures from half an index.
        self._provisional: tuple[TrainedClass, ...] | None = None
        # The excluded pictures, and the labels, that the results allow for.
        self._excluded: set[int] = set()
        self._labels: dict[str, int] = {}
        self.stages.shown_changed.connect(self.results_changed)
        self.stages.changed.connect(self.state_changed)
        session.jobs.changed.connect(self._notice_stop)
        session.indexed.connect(self._catch_up)
        session.contents_changed.connect(self._retry_if_early)
        session.contents_changed.connect(self._follow_scope)
        session.models_changed.connect(self._use_new_models)

    @property
    def results(self) -> Results | None:
        """Those on the cards. `stages` may have newer ones."""
        return self.stages.shown.results if self.stages.shown else None

    @property
    def is_detecting(self) -> bool:
        """Whether detections are wanted. Until there are some, `results` is a ranking."""
        return self._prefers_detections and self.can_detect

    @property
    def cutoff(self) -> float | None:
        """It belongs to the query, so it is still there after a look at the detections, or Back."""
        return self.query.cutoff if self.query and not self.is_detecting else None

    @property
    def min_confidence(self) -> float:
        own = self.query.min_confidence if self.query else None
        return DEFAULT_CONFIDENCE if own is None else own

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def compared_region(self) -> Region | None:
        """The selection, or else the best result that is not the query itself."""
        if self.selected or not (results := self.results):
            return self.selected
        own = {region.id for region in results.query.origins}
        return next((hit.region for hit in results if hit.region.id not in own), None)

    def prefer_detections(self, is_preferred: bool) -> None:
        """To the ranking by geodesic distance, for this search and later ones."""
        if self.can_detect and is_preferred != self._prefers_detections:
            preferences.prefer_detections(is_preferred)
            self._prefers_detections = is_preferred
            self.run_again()
            self.state_changed.emit()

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
        self._asked_count += 1
        self._come_into_sight()
        self._run(make, is_new=True)

    def open_marked(self, query_id: str) -> None:
        """One of `Library.marked_searches`, unless the user asks for another search while it is read."""
        # A second copy could overwrite the marks of the first.
        if (steps := self._history.steps_to(lambda query: query.id == query_id)) is not None:
            self.step(steps)
            return
        asked = self._asked_count

        def show(query: Query) -> None:
            if self._asked_count == asked:
                self._show_origin(query)
                self.open_query(lambda: query)

        read_marked(self._session, query_id, show)

    def choose(self, **choices: Any) -> None:
        """Sets the method, measure or filters, from now on. A cut-off means nothing to another measure."""
        if any(self.choices[name] != value for name, value in choices.items()):
            self.choices |= choices
            if query := self.query:
                if query.cutoff is not None and query.measure != self.choices["measure"]:
                    query = replace(query, cutoff=None)
                self.revise(replace(query, **choices))

    def revise(self, query: Query) -> None:
        """Replaces the current query."""
        before = self._history.current
        if query is not before and (query.marks or before.marks):
            keep_marks(self._session, query)
        self._adopt(query, is_new=False)
        self.run_again()

    def run_again(self, thorough: bool = False) -> None:
        if query := self.query:
            self._run(lambda: query, is_new=False, thorough=thorough)

    def mark(self, hits: Sequence[Hit], relevant: bool) -> None:
        """Marking again as before takes the mark away."""
        if query := self.query:
            if not query.marks:
                query = replace(query, has_earlier_cutoff=query.cutoff is not None)
            undone = all(query.mark_on(hit.region) is relevant for hit in hits)
            for hit in hits:
                # A view would keep the factors of all the results alive.
                query = query.with_mark(hit.region, hit.factor.copy(), None if undone else relevant)
            # For a moment after a change of descriptor, the cards are still those of the one before.
            if self.results is not None and self.results.query.descriptor != query.descriptor:
                query = self._library.queries.with_marks_renewed(query)
            self._revise_undoably("Mark", query)

    def clear_marks(self) -> None:
        if self.query and self.query.marks:
            self._revise_undoably("Clear the marks", self.query.with_marks(()))

    def _revise_undoably(self, text: str, query: Query) -> None:
        if before := self.query:
            self.revise(query)
            redo, undo = (partial(self._restore_marks, self._markings.of(one)) for one in (query, before))
            self._session.undo_stack.push(Reversible(text, redo, undo))

    def _restore_marks(self, wanted: Marking) -> None:
        """Goes to the search they were made in, and changes nothing else of it but what they had taught."""
        if (steps := self._history.steps_to(wanted.is_of)) is not None:
            self._history.step(steps)
            self._pending_query = None
            self.revise(wanted.put_on(self._history.current, self._library.queries))

    def adjust(self, hit: Region, moved: Region) -> None:
        """The results show the user's own box in place of a hit."""
        if query := self.query:
            self.select(moved)
            self.revise(query.with_adjustment(hit, moved))

    def step(self, direction: int) -> None:
        if self._history.step(direction):
            self._come_into_sight()
            self._show_origin(self._history.current)
            self.revise(self._history.current)

    def _come_into_sight(self) -> None:
        self.select(None)
        if self._session.mode is Mode.COUNT:
            self._session.enter(Mode.SEARCH)

    def _show_origin(self, query: Query) -> None:
        for region in query.origins[-1:]:
            self._session.show_image(region.image)

    def select(self, region: Region | None) -> None:
        if region != self.selected:
            self.selected = region
            if region:
                self._session.show_image(region.image)
            self.selection_changed.emit()

    def set_cutoff(self, cutoff: float | None) -> None:
        if (query := self.query) and not self.is_detecting and cutoff != query.cutoff:
            is_earlier = cutoff is not None and (query.has_earlier_cutoff or not query.marks)
            self.revise(replace(query, cutoff=cutoff, has_earlier_cutoff=is_earlier))

    def set_min_confidence(self, confidence: float) -> None:
        if self.query:
            self.revise(replace(self.query, min_confidence=confidence))

    def load_more(self) -> None:
        is_unsettled = self._session.jobs.active("search") or self.stages.newest is not self.stages.shown
        if self.is_detecting or self.is_stopped or is_unsettled:
            return
        if (results := self.results) is not None and results.has_more:
            query, count, thorough = results.query, len(results) + PAGE, self._is_thorough
            self._start("search", lambda job: self._runs.rank_further(job, query, count, thorough), self._end)
            self.stages.begin(is_asked=True)

    def _ask(self, examples: Callable[[], list[Example]], add: bool) -> None:
        earlier = self.query if add else None
        choices = self.choices | {"metric": self._session.contents.metric}

        def make() -> Query:
            kept = self._library.queries.renewed(earlier) if earlier else None
            if kept and kept.descriptor != self._library.state.fingerprint:
                raise InputError(
                    "The search's other examples were made with another descriptor; draw them again."
                )
            limits = {"cutoff": earlier.cutoff, "min_confidence": earlier.min_confidence} if earlier else {}
            return self._library.queries.of(
                [*(kept.examples if kept else ()), *examples()], **choices, **limits
            )

        self.open_query(make)

    def _use_new_models(self) -> None:
        if self.query and self.query.descriptor == self._library.state.fingerprint:
            self._adopt(replace(self.query, metric=self._session.contents.metric), is_new=False)
            self._catch_up()

    def _catch_up(self) -> None:
        """The library may have changed. A detector is left to finish, and then looks only at what is new."""
        if not (query := self.query):
            return
        if self.is_detecting and query.descriptor == self._library.state.fingerprint:
            self._is_outdated = self.is_busy
            if self.is_busy or self.is_stopped:
                return
            if query.trained is self._provisional and _is_fully_indexed(self._session.contents.searchable):
                # Otherwise the same box would give another count tomorrow.
                query = replace(query, trained=())
            elif self._is_current():
                return
        self._run(lambda: query, is_new=False, is_asked=False)

    def _follow_scope(self) -> None:
        """An exclusion changes what may be found, and so does a label while a filter goes by labels."""
        contents, query = self._session.contents, self.query
        excluded, self._excluded = self._excluded, {one.id for one in contents.images if one.excluded}
        labels, self._labels = self._labels, contents.labels
        goes_by_labels = query and (query.filters.unlabelled or query.filters.label is not None)
        has_new_labels = goes_by_labels and labels != self._labels
        if self.stages.newest and (has_new_labels or excluded != self._excluded):
            self._catch_up()

    def _is_current(self) -> bool:
        newest, now = self.stages.newest, self._session.contents.searchable
        if not newest or not now or not newest.results.are_detections:
            return False
        snapshot, searcher = newest.results.searchable
        return snapshot.serial >= now.snapshot.serial and searcher.table is now.searcher.table

    def _run(
        self, make: Callable[[], Query], is_new: bool, thorough: bool = False, is_asked: bool = True
    ) -> None:
        # A search that is still being asked must not be lost to a re-run of the one before it.
        if is_new:
            self._pending_query = make
        elif self._pending_query:
            make, is_new = self._pending_query, True
        shown, prefers_detections = self.results, self._prefers_detections
        is_more = not is_new and shown is not None and not shown.are_detections
        count = max(PAGE, min(len(shown or ()) * is_more, 4 * PAGE))
        may_be_early = self._session.jobs.active("index") and not self._session.contents.searchable
        self._asked_at, self._is_thorough, self._is_outdated = time.perf_counter(), thorough, False

        def work(job: Job) -> Callable[[], None]:
            query = self._library.queries.made_by(make)
            job.deliver(lambda made: self._adopt(made, is_new), query)
            if may_be_early and self._library.state.is_empty():
                return self._wait_for_pictures
            if shown is None:
                self._session.compiler.wait_for_helper(job)
            if not (prefers_detections and self._runs.can_detect(query)):
                self._runs.rank(job, query, count, thorough)
                return self._end
            if not query.trained and not answers(shown, query):
                self._runs.rank_at_once(job, query, count)
            return self._detect

        is_collecting = self.cutoff is not None and not is_new
        title = "Looking through every picture" if thorough else "Collecting" if is_collecting else ""
        self._start("search", work, lambda follow: follow(), title)
        self.stages.begin(is_asked, keeps_newer=not is_new and self._has_wanted_detections())

    def _has_wanted_detections(self) -> bool:
        """Whether the newest results lack only what further marks or pictures will add."""
        newest = self.stages.newest
        if not (self.is_detecting and newest and self.query and answers(newest.results, self.query)):
            return False
        return newest.results.min_confidence == self.min_confidence

    def _detect(self) -> None:
        """In a lane of its own, so that the next ranking waits for neither its training nor its compiling."""
        if query := self.query:
            work = partial(
                self._runs.detect, query=query, min_confidence=self.min_confidence, first=self._session.image
            )
            self._start("detect", work, self._end, "Detecting")
            if not query.trained:
                # Seconds from now, the user will have moved on to other cards.
                self.stages.begin(is_asked=False, keeps_newer=True)

    def _start(self, lane: str, work: Callable[[Job], Any], done: Callback, title: str = "") -> None:
        jobs, self._job, self.is_stopped = self._session.jobs, None, False
        jobs.cancel("detect")
        failed = self._session.jobs.failed.emit if lane == "detect" else self._fail
        self._job = jobs.start(lane, work, done, failed, title, supersedes=True)

    def _take(self, listing: Listing) -> None:
        if self._asked_at is not None:
            self.milliseconds, self._asked_at = 1000 * (time.perf_counter() - self._asked_at), None
        if self.query and (trained := listing.results.query.trained) and not self.query.trained:
            self.query = self._history.current = replace(self.query, trained=trained)
            self._provisional = None if _is_fully_indexed(listing.results.searchable) else trained
        self.problem = ""
        self.stages.offer(listing)

    def _end(self, _: None = None) -> None:
        self._job = None
        self.stages.end()
        if self._is_outdated:
            self._catch_up()

    def _notice_stop(self) -> None:
        if (job := self._job) and (job.cancelled or job not in self._session.jobs.active()):
            self._job, self.is_stopped = None, self.is_detecting or self.cutoff is not None
            self.stages.end()

    def _adopt(self, query: Query, is_new: bool) -> None:
        if is_new:
            self._pending_query = None
            self._history.add(query)
            if query.cutoff is not None and self._job:
                self._job.title = "Collecting"
                self._session.jobs.changed.emit()
        self._history.current = query
        if query is not self.query:
            self.query = query
            self.choices = {name: getattr(query, name) for name in self.choices}
            self.can_detect = self._runs.can_detect(query)
            self.query_changed.emit()
            self.state_changed.emit()

    def _fail(self, problem: str) -> None:
        self._pending_query, self._job, self.problem = None, None, problem
        self.stages.show(None)

    def _wait_for_pictures(self) -> None:
        self._fail(_TOO_EARLY)
        self._retry_if_early()

    def _retry_if_early(self) -> None:
        if self.problem == _TOO_EARLY and self._session.contents.searchable:
            self.problem = ""
            self.run_again()

    def _show_profile(self, profile: np.ndarray) -> None:
        self.profile = profile
        self.profile_changed.emit()


def _is_fully_indexed(searchable: Searchable | None) -> bool:
    if searchable is None:
        return False
    images, shards = searchable.snapshot.images, searchable.snapshot.shards
    return all(images[id].missing or images[id].problem for id in images.keys() - shards.keys())
