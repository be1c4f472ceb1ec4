"""The one way to run a search. The window shows each stage; scripts and commands take the last.

`search` and `find` both rank the index, order the pictures by it, and look through those with a detector.
`search` orders all that by geodesic distance. `find` trains the detector further, and orders by confidence.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Pace, Progress
from gdl_gui.finding.cache import SearchCache
from gdl_gui.finding.candidates import with_slack
from gdl_gui.finding.choices import DEFAULT_CONFIDENCE
from gdl_gui.finding.detecting import DetectionHits, logit_of
from gdl_gui.finding.hits import Hit, first_of_each_image
from gdl_gui.finding.lessons import train_classes
from gdl_gui.finding.looking import LookingTask, look_at
from gdl_gui.finding.nearest import NearestSearch
from gdl_gui.finding.promise import affordable, by_promise, slips_between_windows
from gdl_gui.finding.query import Filters, Query, TrainedClass
from gdl_gui.finding.results import Coverage, Results, Stage
from gdl_gui.regions.records import Image
from gdl_gui.search.methods import EXACT_METHODS
from gdl_gui.storage.store import Store

T = TypeVar("T")

# Unless it is thorough, a top k looks at as many pictures as hold this many positions of the proposer. For a
# 30 px object those are 21 and 280 megapixels.
_SEARCH_POSITIONS, _FIND_POSITIONS = 3_000_000, 40_000_000


class Pipeline:
    """One run of one query, on the library as it is when it starts."""

    def __init__(
        self, store: Store, cache: SearchCache, query: Query, newest: bool, progress: Progress
    ) -> None:
        needs_labels = query.labels or query.filters != Filters(query.filters.other_images)
        self._searchable = (
            store.space.searchable(progress) if newest or needs_labels else store.space.latest()
        )
        if query.descriptor != store.space.fingerprint:
            raise InputError(
                f"This query was made with {query.descriptor}, which the library no longer uses."
            )
        self._store, self._cache, self._query, self._progress = store, cache, query, progress

    def search(self, k: int, cutoff: float | None, refine: bool, thorough: bool) -> Iterator[Results]:
        """`Library.search_in_stages` explains the parameters."""
        self._query = replace(self._query, cutoff=cutoff)
        store, query, progress = self._store, self._query, self._progress
        self._searchable.searcher.prepare(query.method, progress)
        search = NearestSearch(store, self._searchable, query, self._cache.for_work(query.examples), refine)

        def results(stage: Stage, hits: list[Hit], coverage: Coverage | None = None) -> Results:
            has_more = cutoff is None and (not search.is_spent or len(hits) == k)
            facts = {"method": search.method, "ranked_by": search.ranking.name, "compared": search.compared}
            facts["shortlisted"] = search.shortlisted
            return self._results(hits, stage, cutoff=cutoff, has_more=has_more, coverage=coverage, **facts)

        # A part of the set within a cut-off would be taken for the count, so that has only one stage.
        if cutoff is None and (search.refines or search.ranking.by_regions):
            yield results(Stage.INDEXED, search.as_indexed(k))
        search.fit(progress)
        can_look = search.refines and search.method in EXACT_METHODS and search.scope.allows_windows
        images = list(filter(query.fits_within, search.scope.images())) if can_look else []
        chosen = images if thorough or cutoff is not None else self._for_small_things(images)
        coverage = Coverage(0, len(images)) if images else None
        if cutoff is None:
            yield results(Stage.FITTED, search.top(k, progress), coverage)
        if chosen:
            unread, task = [], LookingTask(self._draft(), -np.inf, store.descriptor, nudges=True)
            for image, found in look_at(store, self._cache, task, chosen, progress):
                if found:
                    search.candidates.add_detections(
                        image, found, np.inf if cutoff is None else with_slack(cutoff)
                    )
                else:
                    unread.append(image)
            coverage = Coverage(len(chosen), len(images), tuple(unread))
        if chosen or cutoff is not None:
            hits = search.top(k, progress) if cutoff is None else search.within(cutoff, progress)
            yield results(Stage.LOOKED if chosen else Stage.FITTED, hits, coverage)

    def find(
        self,
        k: int | None,
        min_confidence: float | None,
        thorough: bool,
        first: Image | None,
        executor: Executor | None,
    ) -> Iterator[Results]:
        """`Library.find_in_stages` explains the parameters."""
        store, progress = self._store, self._progress
        least = DEFAULT_CONFIDENCE if min_confidence is None else min_confidence
        self._query = replace(self._query, min_confidence=min_confidence)
        judge = DetectionHits(store, self._searchable, self._query)
        images = judge.scope.images()
        opened = [image for image in images if first and image.id == first.id]

        def results(stage: Stage, hits: list[Hit], looked_at: int, unread: Sequence[Image] = ()) -> Results:
            hits.sort(key=lambda hit: hit.order)
            if self._query.filters.one_per_image:
                hits = first_of_each_image(hits)
            coverage, has_more = (
                Coverage(looked_at, len(images), tuple(unread)),
                k is not None and len(hits) > k,
            )
            return self._results(hits[:k], stage, min_confidence=least, has_more=has_more, coverage=coverage)

        if opened and not self._query.trained and not self._query.marks and not self._query.labels:
            task = LookingTask(self._draft(), logit_of(least), store.descriptor)
            ((image, found),) = look_at(store, self._cache, task, opened, progress)
            yield results(Stage.DRAFTED, judge.of(image, found, task.trained), 1)
        trained = self._query.trained or train_classes(store, self._searchable, self._query, progress)
        self._query = replace(self._query, trained=trained)

        chosen = self._in_order(images)
        if k is not None and not thorough:
            chosen = affordable(chosen, self._query.size, _FIND_POSITIONS)
        chosen = list(dict.fromkeys([*opened, *chosen]))
        passed_over = filter(judge.has_known, set(images) - set(chosen))
        hits, unread = [hit for image in passed_over for hit in judge.of(image, None, trained)], []
        task, pace = LookingTask(trained, logit_of(least), store.descriptor), Pace()
        for done, (image, found) in enumerate(
            look_at(store, self._cache, task, chosen, progress, executor), 1
        ):
            hits += judge.of(image, found, trained)
            unread += [] if found else [image]
            if (pace.is_due or image in opened) and done < len(chosen):
                with pace.showing():
                    yield results(Stage.LOOKING, hits, done, unread)
        yield results(Stage.LOOKED, hits, len(chosen), unread)

    def _results(self, hits: list[Hit], stage: Stage, **facts: Any) -> Results:
        table = self._searchable.searcher.table
        sct = table.dictionary.encode(self._query.factor[None]).tuple_of(0) if table else None
        return Results(hits, query=self._query, stage=stage, searchable=self._searchable, sct=sct, **facts)

    def _draft(self) -> tuple[TrainedClass, ...]:
        """It learns from the examples alone, so that marks only ever reorder a geodesic search."""
        bare = replace(self._query, marks=(), adjustments=(), labels=())
        return self._cache.draft(
            bare.examples,
            lambda: train_classes(self._store, self._searchable, bare, self._progress, is_draft=True),
        )

    def _in_order(self, images: list[Image]) -> list[Image]:
        """The examples' own pictures first, and then as the index suggests."""
        query = self._query
        own = {region.image.id for region in query.origins}
        ranked = by_promise(self._searchable, images, query.factor, query.size, self._store.density)
        return sorted(ranked, key=lambda image: image.id not in own)

    def _for_small_things(self, images: list[Image]) -> list[Image]:
        """The pictures that a top k looks at although it is not thorough."""
        size, density = self._query.size, self._store.density
        if not images or not self._store.descriptor.sees_small_things:
            return []
        one_of_each_size = {(image.width, image.height): image for image in images}
        sizes = {
            own for own, image in one_of_each_size.items() if slips_between_windows(size, image, density)
        }
        missed = [image for image in images if (image.width, image.height) in sizes]
        return affordable(self._in_order(missed), size, _SEARCH_POSITIONS) if missed else []


def last_stage(stages: Iterator[T]) -> T:
    return deque(stages, maxlen=1)[0]
