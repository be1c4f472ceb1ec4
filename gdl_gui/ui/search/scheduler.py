"""Decides when the current query is run, in which lane, and when the library's changes call for it again."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from gdl_gui.api import Searchable
from gdl_gui.finding.choices import DEFAULT_CONFIDENCE
from gdl_gui.finding.nearest import PAGE
from gdl_gui.finding.query import Query, TrainedClass
from gdl_gui.ui.search.listing import Listing
from gdl_gui.ui.search.runs import Runs
from gdl_gui.ui.search.stages import Stages, answers
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.jobs import Callback, Job
from gdl_gui.ui.shell.session import Session

_TOO_EARLY = "The results will appear as soon as the first pictures are indexed."


class Scheduler(QObject):
    """It offers each stage to `stages`. Every method is for the window's thread."""

    # The current query, and whether it begins a new search. It comes before `query_changed`.
    adopted = Signal(object, bool)
    # In anything but the detector that it has gained.
    query_changed = Signal()
    state_changed = Signal()
    profile_changed = Signal()

    def __init__(self, session: Session, stages: Stages) -> None:
        super().__init__(session)
        self._session, self._library, self.stages = session, session.library, stages
        self.query: Query | None = None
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
        session.jobs.changed.connect(self._notice_stop)
        session.indexed.connect(self._catch_up)
        session.contents_changed.connect(self._retry_if_early)
        session.contents_changed.connect(self._follow_scope)
        session.models_changed.connect(self._use_new_models)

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

    def ask(self, make: Callable[[], Query]) -> None:
        """A new search, whose query is made on a job's thread."""
        self._run(make, is_new=True)

    def forget_asked(self) -> None:
        """Drops a new search whose query is still being made, at the next run."""
        self._pending_query = None

    def adopt(self, query: Query, is_new: bool) -> None:
        """Makes it the current query, without running it."""
        if is_new:
            self._pending_query = None
            if query.cutoff is not None and self._job:
                self._job.title = "Collecting"
                self._session.jobs.changed.emit()
        before, self.query = self.query, query
        self.adopted.emit(query, is_new)
        if query is not before:
            self.can_detect = self._runs.can_detect(query)
            self.query_changed.emit()
            self.state_changed.emit()

    def run_again(self, thorough: bool = False) -> None:
        if query := self.query:
            self._run(lambda: query, is_new=False, thorough=thorough)

    def prefer_detections(self, is_preferred: bool) -> None:
        """To the ranking by geodesic distance, for this search and later ones."""
        if self.can_detect and is_preferred != self._prefers_detections:
            preferences.prefer_detections(is_preferred)
            self._prefers_detections = is_preferred
            self.run_again()
            self.state_changed.emit()

    def load_more(self) -> None:
        is_unsettled = self._session.jobs.active("search") or self.stages.newest is not self.stages.shown
        if self.is_detecting or self.is_stopped or is_unsettled:
            return
        if (results := self.stages.results) is not None and results.has_more:
            query, count, thorough = results.query, len(results) + PAGE, self._is_thorough
            self._start("search", lambda job: self._runs.rank_further(job, query, count, thorough), self._end)
            self.stages.begin(is_asked=True)

    def _use_new_models(self) -> None:
        if self.query and self.query.descriptor == self._library.state.fingerprint:
            self.adopt(replace(self.query, metric=self._session.contents.metric), is_new=False)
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
        shown, prefers_detections = self.stages.results, self._prefers_detections
        is_more = not is_new and shown is not None and not shown.are_detections
        count = max(PAGE, min(len(shown or ()) * is_more, 4 * PAGE))
        may_be_early = self._session.jobs.active("index") and not self._session.contents.searchable
        self._asked_at, self._is_thorough, self._is_outdated = time.perf_counter(), thorough, False

        def work(job: Job) -> Callable[[], None]:
            query = self._library.queries.made_by(make)
            job.deliver(lambda made: self.adopt(made, is_new), query)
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
            self.query = replace(self.query, trained=trained)
            self.adopted.emit(self.query, False)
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
