"""What a search found, and how."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict

from gdl_gui.base.text import counted
from gdl_gui.descriptors.boxes import same_place
from gdl_gui.library.records import Image, Region
from gdl_gui.search.methods import EXACT_METHODS
from gdl_gui.workflows.filtering import Scope, unknown_in
from gdl_gui.workflows.hits import Hit
from gdl_gui.workflows.searching import Search


class Results(list[Hit]):
    """A list of hits, best first."""

    def __init__(self, search: Search, hits: Iterable[Hit], cutoff: float | None = None) -> None:
        super().__init__(hits)
        self.query = search.query
        self.sct = search.sct
        self.cutoff = cutoff
        self.searchable = search.searchable
        self.has_more = cutoff is None and not search.is_spent
        self.method, self.ranked_by = search.method, search.ranking.name
        # Geodesic evaluations among the indexed regions, and how many of those there are.
        self.compared, self.indexed = search.compared, int(search.searchable.snapshot.live.sum())
        self.swept_tiles, self.sweepable_tiles = search.swept.tiles, search.swept.all_tiles

    def counts(self) -> dict[Image, int]:
        """For each image that has any, most first. What the user boxed is one of the things counted."""
        return dict(Counter(region.image for region in self.counted()).most_common())

    def counted(self) -> list[Region]:
        snapshot, own = self.searchable.snapshot, list[Region]()
        scope = Scope(snapshot, self.query)
        for region in filter(scope.accepts, map(snapshot.as_saved, self.query.origins)):
            if not any(one.image.id == region.image.id and same_place(one.box, region.box) for one in own):
                own.append(region)
        return [*own, *(hit.region for hit in self)]

    def summary(self) -> str:
        """It says which part of the ranking is exact."""
        measured = f"{self.compared:,} measured"
        if self.method not in EXACT_METHODS:
            parts = [f"{self.method}: a shortlist of {self.indexed:,} indexed regions, {measured}"]
        elif self.ranked_by:
            parts = [f"the nearest of {self.indexed:,} indexed regions, {measured}"]
        else:
            parts = [f"exact over {self.indexed:,} indexed regions, {measured}"]
        if self.ranked_by:
            parts.append(f"re-ranked by {self.ranked_by}")
        if refined := sum(hit.region.source == "refined" for hit in self):
            parts.append(f"{refined:,} then fitted")
        if self.swept_tiles:
            parts.append(f"{self.swept_tiles:,} of {self.sweepable_tiles:,} picture tiles swept")
        if not self and not self.compared and self.method in EXACT_METHODS:
            unknown = unknown_in(self.query.filters, self.searchable.snapshot)
            parts = [unknown or "every region is filtered out, or is the query's own place"]
        return " · ".join([counted(len(self), "result"), *parts])

    def settings(self) -> dict[str, str]:
        filters = [f"{name} = {value}" for name, value in asdict(self.query.filters).items() if value]
        return {
            "Search": self.summary(),
            "Cut-off": "none" if self.cutoff is None else f"{self.cutoff:.4g}",
            "Filters": ", ".join(filters) or "none",
            "Marks": f"{len(self.query.marked(True))} relevant, {len(self.query.marked(False))} irrelevant",
        }
