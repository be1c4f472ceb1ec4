"""What a search found, and how."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, InitVar, asdict, dataclass
from enum import Enum

from gdl_gui.base.text import counted
from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.query import Query
from gdl_gui.finding.scope import Scope, unknown_in
from gdl_gui.regions.records import Image, Region
from gdl_gui.regions.suppression import distinct_places
from gdl_gui.search.methods import EXACT_METHODS
from gdl_gui.storage.space import Searchable


class Stage(Enum):
    """How far a search had come."""

    INDEXED = "indexed regions as they are"
    FITTED = "boxes fitted"
    SWEPT = "pictures swept"


@dataclass(eq=False, repr=False)
class Results(list[Hit]):
    """A list of hits, best first, and how they were found."""

    hits: InitVar[Iterable[Hit]]
    _: KW_ONLY
    query: Query
    stage: Stage
    searchable: Searchable
    # The query's own tuple.
    sct: AtomTuple | None
    method: str
    # Empty for the geodesic distance.
    ranked_by: str = ""
    cutoff: float | None = None
    has_more: bool = False
    # Geodesic evaluations among the indexed regions.
    compared: int = 0
    swept_tiles: int = 0
    sweepable_tiles: int = 0

    def __post_init__(self, hits: Iterable[Hit]) -> None:
        self.extend(hits)

    @property
    def indexed(self) -> int:
        return int(self.searchable.snapshot.live.sum())

    def counts(self) -> dict[Image, int]:
        """For each image that has any, most first. What the user boxed is one of the things counted."""
        return dict(Counter(region.image for region in self.counted()).most_common())

    def counted(self) -> list[Region]:
        snapshot = self.searchable.snapshot
        own = list(filter(Scope(snapshot, self.query).accepts, map(snapshot.as_saved, self.query.origins)))
        return [*(own[index] for index in distinct_places(own)), *(hit.region for hit in self)]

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
