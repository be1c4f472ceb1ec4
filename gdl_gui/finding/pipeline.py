"""The one way to run a search. The window shows each stage; scripts and commands take the last."""

from collections import deque
from collections.abc import Iterator

from gdl_gui.base.progress import Progress, silent
from gdl_gui.finding.cache import SearchCache
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.nearest import NearestSearch
from gdl_gui.finding.query import Filters, Query
from gdl_gui.finding.results import Results, Stage
from gdl_gui.storage.store import Store


def search_in_stages(
    store: Store,
    cache: SearchCache,
    query: Query,
    k: int,
    *,
    cutoff: float | None = None,
    refine: bool = True,
    thorough: bool = False,
    newest: bool = True,
    progress: Progress = silent,
) -> Iterator[Results]:
    """Yields ever better results, at least once. `Library.search_in_stages` explains the parameters."""
    needs_labels = query.filters != Filters(query.filters.other_images)
    searchable = store.space.searchable(progress) if newest or needs_labels else store.space.latest()
    searchable.searcher.prepare(query.method, progress)
    search = NearestSearch(store, searchable, query, cache.for_query(query), refine)

    def results(stage: Stage, hits: list[Hit]) -> Results:
        return Results(
            hits,
            query=query,
            stage=stage,
            searchable=searchable,
            sct=search.sct,
            method=search.method,
            ranked_by=search.ranking.name,
            cutoff=cutoff,
            has_more=cutoff is None and not search.is_spent,
            compared=search.compared,
            swept_tiles=search.swept.tiles,
            sweepable_tiles=search.swept.all_tiles,
        )

    if cutoff is not None:
        # A part of the set would be taken for the count, so there is only one stage.
        stage = Stage.SWEPT if search.sweep(progress, thorough) else Stage.FITTED
        yield results(stage, search.within(cutoff, progress))
        return
    # Scoring crops is slow too, and it looks further down the index than k.
    if search.refines or search.ranking.by_regions:
        yield results(Stage.INDEXED, search.as_indexed(k))
    yield results(Stage.FITTED, search.top(k, progress))
    if search.sweep(progress, thorough):
        yield results(Stage.SWEPT, search.top(k, progress))


def last_stage(stages: Iterator[Results]) -> Results:
    return deque(stages, maxlen=1)[0]
