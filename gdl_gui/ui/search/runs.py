"""The work of the window's searches, on jobs' threads."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gdl_gui.base.errors import Cancelled
from gdl_gui.finding.nearest import PAGE
from gdl_gui.finding.pipeline import last_stage
from gdl_gui.finding.query import Example, Query
from gdl_gui.finding.results import Results, Stage
from gdl_gui.regions.records import Image
from gdl_gui.search.methods import DEFAULT_METHOD
from gdl_gui.ui.search.listing import Listing
from gdl_gui.ui.search.stages import CARDS_IN_VIEW
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session

_PROFILED_PLACES = 600


class Runs:
    """The two callbacks run on the window's thread, with each stage and with the values for the histogram."""

    def __init__(
        self, session: Session, take: Callable[[Listing], None], take_profile: Callable[[np.ndarray], None]
    ) -> None:
        self._session, self._library = session, session.library
        self._take, self._take_profile = take, take_profile
        self._profiled: tuple[object, ...] = ()

    def can_detect(self, query: Query | None) -> bool:
        if self._library.state.region_mode != "all":
            return False
        return query is None or not any(map(_is_whole_picture, query.examples))

    def rank(self, job: Job, query: Query, count: int, thorough: bool) -> None:
        for results in self._library.search_in_stages(
            query, count, cutoff=query.cutoff, thorough=thorough, newest=False, progress=job
        ):
            self._deliver(job, results)
            if query.cutoff is None and results.stage is Stage.FITTED:
                job.deliver(self._take_profile, self._profile(results))
                self._profiled = _ranking_of(query)
        # The histogram stays still while only the cut-off moves.
        if query.cutoff is not None and self._profiled != _ranking_of(query):
            unmarked = query.with_marks(()) if query.has_earlier_cutoff else query
            stages = self._library.search_in_stages(unmarked, PAGE, newest=False, progress=job)
            fitted = next(results for results in stages if results.stage is Stage.FITTED)
            job.deliver(self._take_profile, self._profile(fitted))
            self._profiled = _ranking_of(query)

    def rank_further(self, job: Job, query: Query, count: int, thorough: bool) -> None:
        """The earlier stages would unsettle the cards that are in sight."""
        stages = self._library.search_in_stages(query, count, thorough=thorough, newest=False, progress=job)
        self._deliver(job, last_stage(stages))

    def rank_at_once(self, job: Job, query: Query, count: int) -> None:
        """What is shown until there are detections. The method and the measure are out of sight then."""
        plain = replace(query, method=DEFAULT_METHOD, measure="geodesic")
        self._deliver(job, next(self._library.search_in_stages(plain, count, newest=False, progress=job)))

    def detect(self, job: Job, query: Query, min_confidence: float, first: Image | None) -> None:
        try:
            for results in self._library.find_in_stages(
                query, min_confidence=min_confidence, first=first, newest=False, progress=job
            ):
                self._deliver(job, results)
        except ValueError:
            # Matrices of two descriptors have met. The search is asked again once the new one is indexed.
            if query.descriptor != self._library.state.fingerprint:
                raise Cancelled from None
            raise

    def _deliver(self, job: Job, results: Results) -> None:
        self._session.thumbnails.prepare([hit.region for hit in results[:CARDS_IN_VIEW]], job)
        job.deliver(self._take, Listing.of(results))

    def _profile(self, results: Results) -> np.ndarray:
        hits = list(results)
        # Matching the features of hundreds of crops would take seconds.
        if results.has_more and results.ranked_by != "pyramid-match":
            further = self._library.search_in_stages(
                results.query, _PROFILED_PLACES, refine=False, newest=False
            )
            hits += last_stage(further)[len(hits) :]
        return np.array([hit.value for hit in hits])


def _ranking_of(query: Query) -> tuple[object, ...]:
    marks = [] if query.has_earlier_cutoff else [(one.region, one.relevant) for one in query.marks]
    return query.id, query.descriptor, query.method, query.measure, query.filters, id(query.metric), marks


def _is_whole_picture(example: Example) -> bool:
    if example.region:
        return example.region.box == example.region.image.whole
    # A picture from outside is known only by its patch, which has surroundings unless it is all there was.
    patch = example.patch
    return patch is None or bool((patch.pixels.shape[1::-1] - patch.box[2:] <= 1).all())
