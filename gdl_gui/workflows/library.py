"""The one door to a library, for Python, the command line and the window alike."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, silent
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.learning.experiment import Outcome
from gdl_gui.learning.metric import LearningReport, Metric
from gdl_gui.library.records import Region
from gdl_gui.search.evaluation import MethodScore, evaluate_factors
from gdl_gui.search.methods import DEFAULT_COVERAGE, METHODS, checked_method
from gdl_gui.workflows import exporting, suggesting, teaching, training
from gdl_gui.workflows.arguments import refuse_unknown, with_checked_methods
from gdl_gui.workflows.duplicates import Duplicate, near_duplicates
from gdl_gui.workflows.hits import Hit
from gdl_gui.workflows.holdings import Holdings, RegionLike
from gdl_gui.workflows.query import Filters, Query, examples_from
from gdl_gui.workflows.results import Results
from gdl_gui.workflows.saved_searches import search_named, search_to_bytes
from gdl_gui.workflows.searching import Search

_MOST_EVALUATED = 50_000


@with_checked_methods
class Library(Holdings):
    """A searchable library in the folder `path`, which is made if need be. Image folders are only ever read.

    Methods that take `progress` call it with a `Step` as they go; raising `Cancelled` from it stops them.
    """

    # Label aids

    def suggest_label(self, region: RegionLike) -> suggesting.Suggestion | None:
        """The vote of the region's five nearest labelled boxes; None if nothing else is labelled."""
        self.catch_up()
        return next(iter(suggesting.suggest_labels(self.store, [self.region(region)])), None)

    def likely_mislabels(self, progress: Progress = silent) -> list[suggesting.Suggestion]:
        """Labelled boxes whose neighbours mostly agree on another label, the surest first."""
        self.catch_up(progress)
        return suggesting.likely_mislabels(self.store.space.snapshot(), progress)

    def near_duplicates(self, progress: Progress = silent) -> list[Duplicate]:
        """Each image that is nearly a copy of an earlier one, the most alike first."""
        return near_duplicates(self.store, progress)

    # Searching

    def query(self, source: Any, box: Any = None, page: int = 0) -> Query:
        """`source` is a path, pixels, a matrix, an id, or regions or hits; `box` is one box or several."""
        is_several = isinstance(source, list) and all(isinstance(one, Region | Hit) for one in source)
        examples = [
            example
            for one in (source if is_several else [source])
            for example in examples_from(self.store, getattr(one, "region", one), box, page)
        ]
        if not examples:
            raise InputError("A query needs at least one box.")
        return Query.of(self.store.space.fingerprint, examples, metric=self.metric)

    def search(
        self,
        like: Any,
        box: Any = None,
        k: int = 20,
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
        """The k regions most like the first argument (as for `query`, or a Query), or all up to `cutoff`.

        The filters are `other_images`, `unlabelled`, `folder`, `label` and `source`.
        """
        refuse_unknown(filters, self.search, Filters)
        if box is not None and isinstance(like, Query):
            raise InputError("A saved search has its own boxes, so no other can be given.")
        if k < 1 or (cutoff is not None and not cutoff >= 0):
            raise InputError("k must be at least 1, and a cut-off zero or more.")
        if "folder" in filters:
            filters["folder"] = os.fspath(filters["folder"] or "")
        self.catch_up(progress)
        searchable = self.store.space.searchable(progress)
        query = like if isinstance(like, Query) else self.query(like, box, page)
        query = replace(
            query,
            method=checked_method(method or query.method),
            measure=measure or query.measure,
            metric=query.metric if use_metric else None,
            filters=replace(query.filters, **filters),
        )
        for marked, is_relevant in ((relevant, True), (irrelevant, False)):
            for region in self._regions(marked):
                query = query.with_mark(region, self.store.factor(region), is_relevant)
        searchable.searcher.prepare(query.method, progress)
        search = Search(self.store, searchable, query, refine)
        search.sweep(progress, thorough)
        return Results(
            search, search.top(k, progress) if cutoff is None else search.within(cutoff, progress), cutoff
        )

    def save_search(self, name: str, query: Query) -> None:
        """Keeps a query with its marks and metric in the library, under a name."""
        self.store.database.set_document("search", os.fspath(name), search_to_bytes(query))

    def saved_searches(self) -> list[str]:
        return self.store.database.document_names("search")

    def saved_search(self, name: PathLike) -> Query:
        """By its name in this library, or from a file that `export_search` wrote."""
        return search_named(self.store, os.fspath(name))

    def export_search(self, path: PathLike, query: Query) -> None:
        write_whole(path, search_to_bytes(query))

    # The dictionary and the metric

    @property
    def dictionary(self) -> Dictionary | None:
        return self.store.space.dictionary()

    def train(
        self,
        n_atoms: int | None = None,
        beta: float | None = None,
        *,
        cross_validate: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> training.Training:
        """Replaces the dictionary. The options are those of DictionaryLearner."""
        refuse_unknown(options, self.train, DictionaryLearner)
        if cross_validate and (n_atoms is not None or beta is not None):
            raise InputError("Cross-validation chooses the number of atoms and β itself, so give neither.")
        learner = None if cross_validate else DictionaryLearner(n_atoms, beta, **options)
        self.catch_up(progress)
        return training.train(self.store.space, learner, progress)

    def save_dictionary(self, path: PathLike) -> None:
        if self.dictionary is None:
            raise InputError("This library has no dictionary yet.")
        write_whole(path, self.dictionary.to_bytes())

    def load_dictionary(self, path: PathLike, progress: Progress = silent) -> Dictionary:
        return training.load_dictionary(self.store.space, path, progress)

    @property
    def metric(self) -> Metric | None:
        return teaching.stored_metric(self.store)

    def learn_metric(self, by_folder: bool = False, progress: Progress = silent) -> LearningReport:
        """Learns from the labels, and adopts the result if the report says that it `helped`."""
        self.catch_up(progress)
        return teaching.learn_metric(self.store, by_folder, progress)

    def save_metric(self, path: PathLike) -> None:
        if self.metric is None:
            raise InputError("This library has no learned metric.")
        write_whole(path, self.metric.to_bytes())

    def load_metric(self, path: PathLike | None) -> None:
        """With None, the library goes back to the geodesic distance."""
        teaching.set_metric(self.store, None if path is None else Metric.read(path))

    # Evaluation and export

    def evaluate(
        self,
        methods: Iterable[str] = METHODS,
        coverage: float = DEFAULT_COVERAGE,
        progress: Progress = silent,
    ) -> list[MethodScore]:
        """Scores the search methods on up to 50,000 of the regions, holding 5% out."""
        if not 0 < coverage <= 1:
            raise InputError(f"The coverage is a share, above 0 and at most 1, not {coverage}.")
        methods = [methods] if isinstance(methods, str) else methods
        self.catch_up(progress)
        snapshot = self.store.space.snapshot()
        factors = snapshot.factors[snapshot.sample_rows(_MOST_EVALUATED)].astype(np.float64)
        return evaluate_factors(factors, methods, coverage, dictionary=self.dictionary, progress=progress)

    def evaluate_learning(self, by_folder: bool = False, progress: Progress = silent) -> list[Outcome]:
        """1-NN accuracy before and after learning, at 5, 10, 15 and 30 examples a class."""
        self.catch_up(progress)
        return teaching.learning_experiment(self.store, by_folder, progress)

    def export(
        self,
        out: PathLike,
        format: str,
        results: Results | None = None,
        *,
        label: str = "match",
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> int:
        """Writes `results`, or else all labelled regions (for npz, all regions). Returns how many."""
        if format == "npz" and results is None:
            self.catch_up(progress)
        return exporting.export(
            self.store, Path(out).expanduser(), format.lower(), results, label, overwrite, progress
        )
