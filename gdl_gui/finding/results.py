"""What a search found, and how."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, InitVar, asdict, dataclass
from enum import Enum
from typing import NamedTuple

from gdl_gui.base.text import counted
from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.lessons import still_there
from gdl_gui.finding.query import Query
from gdl_gui.finding.scope import Scope, unknown_in
from gdl_gui.regions.records import Image, Region
from gdl_gui.regions.suppression import distinct_places
from gdl_gui.search.methods import DEFAULT_METHOD, EXACT_METHODS
from gdl_gui.storage.space import Searchable


class Stage(Enum):
    """How far a search had come."""

    INDEXED = "indexed regions as they are"
    FITTED = "boxes fitted"
    DRAFTED = "first detections in the open picture"
    LOOKING = "some of the pictures looked at"
    LOOKED = "pictures looked at"


class Coverage(NamedTuple):
    """How many of the pictures in scope were looked at closely, with a detector."""

    looked_at: int
    pictures: int
    # Those of them that could not be read.
    unread: tuple[Image, ...] = ()

    def __str__(self) -> str:
        if self.looked_at == self.pictures:
            text = (
                f"looked at all {self.pictures:,} pictures" if self.pictures > 1 else "looked at the picture"
            )
        elif self.looked_at:
            text = f"looked at {self.looked_at:,} of {self.pictures:,} pictures, so there may be more"
        else:
            text = "did not look through the pictures, so there may be more"
        if self.unread:
            others = f" and {len(self.unread) - 1:,} more" if self.unread[1:] else ""
            text += f", but could not read {self.unread[0].title}{others}"
        return text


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
    method: str = DEFAULT_METHOD
    # Empty for the geodesic distance.
    ranked_by: str = ""
    cutoff: float | None = None
    has_more: bool = False
    # Geodesic evaluations among the indexed regions.
    compared: int = 0
    # How many of the indexed regions an approximate method ranked.
    shortlisted: int = 0
    # None where there are no pictures to look at, or boxes are to stay as they were indexed.
    coverage: Coverage | None = None
    # The threshold that was used, if these come from `find`.
    min_confidence: float | None = None

    def __post_init__(self, hits: Iterable[Hit]) -> None:
        self.extend(hits)

    @property
    def indexed(self) -> int:
        return int(self.searchable.snapshot.live.sum())

    @property
    def are_detections(self) -> bool:
        return self.min_confidence is not None

    @property
    def is_partial(self) -> bool:
        """Whether `find` has yet to look at more pictures, so that these are no count."""
        return self.stage in (Stage.DRAFTED, Stage.LOOKING)

    def counts(self) -> dict[Image, int]:
        """For each image that has any, most first. What the user boxed is one of the things counted."""
        return dict(Counter(region.image for region in self.counted()).most_common())

    def counted(self) -> list[Region]:
        snapshot = self.searchable.snapshot
        origins = [] if self.are_detections else still_there(snapshot, self.query.origins)
        own = list(filter(Scope(snapshot, self.query).accepts, origins))
        return [*(own[index] for index in distinct_places(own)), *(hit.region for hit in self)]

    def summary(self) -> str:
        """It says which part of the ranking is exact, and which pictures were looked at."""
        if self.are_detections:
            found = f"{len(self):,} found{' so far' * self.is_partial}"
            if not self.coverage or not self.coverage.pictures:
                unknown = unknown_in(self.query.filters, self.searchable.snapshot)
                return f"{found} · {unknown or 'every picture is filtered out'}"
            return f"{found} · confidence {self.min_confidence:.2g} or more · {self.coverage}"
        kind = "matrices" if self.query.descriptor.startswith("matrices") else "regions"
        indexed = f"{self.indexed:,} indexed {kind}"
        measured = f"{self.compared:,} measured"
        if self.method not in EXACT_METHODS:
            share = f"{self.shortlisted:,} of {indexed}"
            parts = [f"{self.method}: a shortlist of {share}, {measured}"]
        elif self.ranked_by:
            parts = [f"the nearest of {indexed}, {measured}"]
        else:
            parts = [f"exact over {indexed}, {measured}"]
        if self.ranked_by:
            parts.append(f"re-ranked by {self.ranked_by}")
        if refined := sum(hit.region.source == "refined" for hit in self):
            parts.append(f"{refined:,} then fitted")
        if self.coverage:
            parts.append(str(self.coverage))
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
