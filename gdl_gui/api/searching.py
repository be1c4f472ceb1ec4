"""Searching and finding: a part of `Library`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from gdl_gui.api.contents import RegionLike
from gdl_gui.api.learning import Learning
from gdl_gui.base.arguments import (
    FUNCTION,
    NUMBER,
    PATH,
    SEVERAL,
    TEXT,
    WHOLE_NUMBER,
    refuse_unknown,
    require,
    require_or_none,
)
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, silent
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.pipeline import Pipeline, last_stage
from gdl_gui.finding.query import Filters, Query
from gdl_gui.finding.results import Results
from gdl_gui.finding.saved_searches import search_named, search_to_bytes
from gdl_gui.regions.records import Image, Region
from gdl_gui.search.methods import checked_method


class Searching(Learning):
    def query(self, source: Any, box: Any = None, page: int = 0) -> Query:
        """What to search for. Several examples count as their mean.

        source: a picture's path or pixels; one of `images()`; a matrix or its name; or a region, a hit or an
            id, or a list of regions and hits.
        box: one box of that picture, or several. With none, the whole picture.
        page: of a multi-page file, from 0.
        """
        require(WHOLE_NUMBER, page=page)
        is_several = isinstance(source, list) and all(isinstance(one, Region | Hit) for one in source)
        examples = [
            example
            for one in (source if is_several else [source])
            for example in self.queries.examples_from(getattr(one, "region", one), box, page)
        ]
        if not examples:
            raise InputError("A query needs at least one box.")
        return self.queries.of(examples, metric=self.metric)

    def search(
        self,
        like: Any,
        box: Any = None,
        k: int | None = None,
        *,
        page: int = 0,
        cutoff: float | None = None,
        method: str | None = None,
        measure: str | None = None,
        relevant: Iterable[RegionLike] = (),
        irrelevant: Iterable[RegionLike] = (),
        use_metric: bool = True,
        refine: bool = True,
        thorough: bool = False,
        progress: Progress = silent,
        **filters: Any,
    ) -> Results:
        """The regions most like an example, nearest first. It first finishes any interrupted indexing.

        like, box, page: as for `query`. `like` may also be a Query, such as `results.query`.
        k: how many. With none it is 20, unless `like` is a Query that was run with a cut-off, which is kept.
        cutoff: return all up to this distance instead, or up to this score if they are re-ranked.
        method: how the index is searched; "exact" unless the query says otherwise.
        measure: what ranks the results; "geodesic" unless the query says otherwise.
        relevant, irrelevant: regions, hits or ids to mark ✓ and ✗, which re-ranks the results.
        use_metric: whether the library's learned metric ranks them, if it has one.
        refine: whether boxes are fitted to the query, or stay as they were indexed.
        thorough: look through every picture for a top k too, as a cut-off always does.
        filters:
            other_images: leave out the query's own pictures.
            unlabelled: leave out what lies on a labelled box, or inside one of the class being sought.
            one_per_image: only the best hit of each picture.
            folder, label, source: only this sub-folder, label or source of regions.
        """
        refuse_unknown(filters, self.search, Filters)
        if k is None:
            k, cutoff = 20, like.cutoff if cutoff is None and isinstance(like, Query) else cutoff
        require(WHOLE_NUMBER, k=k)
        require_or_none(NUMBER, cutoff=cutoff)
        require_or_none(TEXT, method=method, measure=measure)
        if k < 1 or (cutoff is not None and not cutoff >= 0):
            raise InputError("k must be at least 1, and a cut-off zero or more.")
        query = self._asked(like, box, page, (), relevant, irrelevant, filters, progress)
        query = replace(
            query,
            method=checked_method(method or query.method),
            measure=measure or query.measure,
            metric=query.metric if use_metric else None,
        )
        return last_stage(
            self.search_in_stages(
                query, k, cutoff=cutoff, refine=refine, thorough=thorough, progress=progress
            )
        )

    def find(
        self,
        like: Any = None,
        box: Any = None,
        k: int | None = None,
        *,
        labels: str | Iterable[str] = (),
        min_confidence: float | None = None,
        page: int = 0,
        relevant: Iterable[RegionLike] = (),
        irrelevant: Iterable[RegionLike] = (),
        thorough: bool = False,
        executor: Executor | None = None,
        progress: Progress = silent,
        **filters: Any,
    ) -> Results:
        """Every object like the examples, surest first. The examples themselves are among them.

        It trains a detector, which takes a few seconds, and runs it over every picture in scope.

        like, box, page: as for `query`. `like` may also be a Query. That of earlier results brings its
            detector along, which is trained again only if the marks or the intensity range change.
        k: how many at most. With none, all.
        labels: in place of `like`, classes to learn from the saved boxes and checked pictures. They compete.
        min_confidence: from 0, for no threshold, to 1. With none it is 0.5, where the threshold chosen for
            you lies, or else what a Query was last run with.
        relevant, irrelevant: regions, hits or ids to mark ✓ and ✗, which it learns from.
        thorough: look at every picture for a top k too, and not only at the few hundred most promising.
        executor: where pictures are looked at, such as a Dask client's executor.
        filters: as for `search`.
        """
        refuse_unknown(filters, self.find, Filters)
        require_or_none(WHOLE_NUMBER, k=k)
        require_or_none(NUMBER, min_confidence=min_confidence)
        require(SEVERAL, labels=labels)
        labels = self._labels_among(labels)
        if (like is None) != bool(labels) or (labels and box is not None):
            raise InputError("Give either a picture and a box, or the labels of saved boxes, to learn from.")
        if (k is not None and k < 1) or (min_confidence is not None and not 0 <= min_confidence <= 1):
            raise InputError("k must be at least 1, and a confidence from 0 to 1.")
        if self.store.matrix_side:
            raise InputError(
                "This library holds imported matrices, which have no objects to find; use search."
            )
        query = self._asked(like, box, page, labels, relevant, irrelevant, filters, progress)
        return last_stage(
            self.find_in_stages(
                query,
                k,
                min_confidence=query.min_confidence if min_confidence is None else min_confidence,
                thorough=thorough,
                executor=executor,
                progress=progress,
            )
        )

    def _labels_among(self, labels: str | Iterable[str]) -> list[str]:
        named = [labels] if isinstance(labels, str) else list(labels)
        for label in named:
            require(TEXT, label=label)
        return list(dict.fromkeys(map(self.boxes.label_named, named)))

    def _asked(
        self,
        like: Any,
        box: Any,
        page: int,
        labels: Sequence[str],
        relevant: Iterable[RegionLike],
        irrelevant: Iterable[RegionLike],
        filters: dict[str, Any],
        progress: Progress,
    ) -> Query:
        """The query that the arguments of `search` or `find` make, once indexing has caught up."""
        require(WHOLE_NUMBER, page=page)
        require_or_none(TEXT, label=filters.get("label"))
        require_or_none(PATH, folder=filters.get("folder"))
        require(SEVERAL, relevant=relevant, irrelevant=irrelevant)
        require(FUNCTION, progress=progress)
        if box is not None and isinstance(like, Query):
            raise InputError("A saved search has its own boxes, so no other can be given.")
        if filters.get("label"):
            filters["label"] = self.boxes.label_named(filters["label"])
        if "folder" in filters:
            filters["folder"] = os.fspath(filters["folder"] or "")
        self.catch_up(progress)
        # An empty library is the first thing to complain of, before the example.
        self.store.space.searchable(progress)
        if labels:
            like = self.queries.of_labels(labels)
        query = like if isinstance(like, Query) else self.query(like, box, page)
        query = replace(query, filters=replace(query.filters, **filters))
        for marked, is_relevant in ((relevant, True), (irrelevant, False)):
            for region in self._regions(marked):
                query = query.with_mark(region, self.state.factor(region), is_relevant)
        return query

    def search_in_stages(
        self,
        query: Query,
        k: int = 20,
        *,
        cutoff: float | None = None,
        refine: bool = True,
        thorough: bool = False,
        newest: bool = True,
        progress: Progress = silent,
    ) -> Iterator[Results]:
        """Ever better results among what is indexed, of which `search` returns the last.

        The work is done on the thread that iterates, and stops when it does.

        query: from `query`, `saved_search` or earlier results.
        k, cutoff, refine, thorough: as for `search`.
        newest: if false, it does not wait for the index to take in the latest edits, unless a filter
            depends on them.
        """
        yield from self._pipeline(query, newest, progress).search(k, cutoff, refine, thorough)

    def find_in_stages(
        self,
        query: Query,
        k: int | None = None,
        *,
        min_confidence: float | None = None,
        thorough: bool = False,
        first: Image | None = None,
        executor: Executor | None = None,
        newest: bool = True,
        progress: Progress = silent,
    ) -> Iterator[Results]:
        """The detections of ever more pictures, of which `find` returns the last.

        query, newest: as for `search_in_stages`.
        k, min_confidence, thorough, executor: as for `find`.
        first: a picture to look at before all others, and already with a draft of the detector.
        """
        yield from self._pipeline(query, newest, progress).find(k, min_confidence, thorough, first, executor)

    def _pipeline(self, query: Query, newest: bool, progress: Progress) -> Pipeline:
        return Pipeline(self.store, self._cache, self.queries.at_present_range(query), newest, progress)

    def save_search(self, name: str, query: Query) -> None:
        """Keeps `query`, with its marks and metric, in the library under `name`."""
        require(PATH, name=name)
        self.store.database.set_document("search", os.fspath(name), search_to_bytes(self.store, query))

    def saved_searches(self) -> list[str]:
        """Their names, sorted."""
        return self.store.database.document_names("search")

    def saved_search(self, name: PathLike) -> Query:
        """The query saved as `name` in this library, or in the file `name` by `export_search`."""
        require(PATH, name=name)
        return search_named(self.store, os.fspath(name))

    def export_search(self, path: PathLike, query: Query) -> None:
        """Writes `query` to the file `path`, which any library with the same descriptor can run."""
        require(PATH, path=path)
        write_whole(path, search_to_bytes(self.store, query))
