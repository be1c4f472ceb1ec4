"""What is asked: one or more example boxes, the marks made since, and how to rank and filter."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.descriptors.colour_model import ColourModel
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.matching import Target
from gdl_gui.finding.detector.lesson import Detector
from gdl_gui.finding.detector.patches import Patch
from gdl_gui.finding.detector.view import DetectorView
from gdl_gui.learning.model import Metric
from gdl_gui.regions.records import Image, Region
from gdl_gui.search.methods import DEFAULT_METHOD
from gdl_gui.spd.geometry import mean_factor

# Black and white, for each type of sample deeper than 8 bits.
Ranges = Mapping[str, tuple[float, float]]


class Example(NamedTuple):
    # The packed factor of the box, followed by those that `Target` adds.
    factors: np.ndarray
    size: np.ndarray
    preview: np.ndarray
    # None for a picture or matrix from outside the library.
    region: Region | None
    colour_model: ColourModel | None = None
    # What a detector learns from. None for a matrix.
    patch: Patch | None = None
    # That of its own picture. Empty if that has 8 bits.
    intensity_ranges: Ranges = MappingProxyType({})


class Mark(NamedTuple):
    relevant: bool
    factor: np.ndarray
    # None when a saved search runs on a library that lacks it.
    region: Region | None


class Adjustment(NamedTuple):
    """The user has moved the box of the hit with that id."""

    hit_id: str
    moved: Region


class TrainedClass(NamedTuple):
    # Empty for a query by example.
    label: str
    detector: Detector
    # The packed factor from which its hits' distances are measured.
    factor: np.ndarray
    view: DetectorView = DetectorView()


@dataclass(frozen=True)
class Filters:
    other_images: bool = False
    unlabelled: bool = False
    # A sub-folder, relative to the indexed folder.
    folder: str = ""
    label: str | None = None
    source: str | None = None
    one_per_image: bool = False


@dataclass(frozen=True, eq=False)
class Query:
    """Plain data that never changes. Several examples count as their Karcher mean, which is `factors`.

    Queries made from one another by marking, filtering or adjusting share the very same `examples`.
    """

    descriptor: str
    examples: tuple[Example, ...]
    factors: np.ndarray
    size: np.ndarray
    marks: tuple[Mark, ...] = ()
    method: str = DEFAULT_METHOD
    measure: str = "geodesic"
    filters: Filters = field(default_factory=Filters)
    metric: Metric | None = None
    adjustments: tuple[Adjustment, ...] = ()
    # For `find`: the classes whose saved boxes teach it. The examples are then a few of those.
    labels: tuple[str, ...] = ()
    # What `find` has learned from it. That is kept until the marks change, whatever becomes of the library.
    trained: tuple[TrainedClass, ...] = ()
    # The library's, which the marks and the detector depend on.
    intensity_ranges: Ranges = field(default_factory=dict)
    # What `search` and `find` last ran it with. A saved search keeps them.
    cutoff: float | None = None
    min_confidence: float | None = None
    # The cut-off was set before the first mark. While it stands, marks leave the ranking's scale alone.
    has_earlier_cutoff: bool = False
    # Stays the same through marking, filtering and describing again.
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @staticmethod
    def of(descriptor: str, examples: Sequence[Example], **choices: Any) -> "Query":
        by_ring = np.stack([example.factors for example in examples], axis=1)
        means = [ring[0] if len(ring) == 1 else mean_factor(ring, 1e-10, 100)[0] for ring in by_ring]
        size = np.exp(np.mean(np.log([example.size for example in examples]), axis=0)).round()
        return Query(descriptor, tuple(examples), np.array(means), size, **choices)

    @property
    def factor(self) -> np.ndarray:
        return self.factors[0]

    @property
    def origins(self) -> list[Region]:
        return [example.region for example in self.examples if example.region]

    def fits_within(self, image: Image) -> bool:
        """Whether it could be a part of that picture, and not only the whole of it."""
        return bool(self.size.prod() < 0.6 * image.width * image.height)

    def target(self, descriptor: Descriptor) -> Target:
        models = (example.colour_model for example in self.examples if example.colour_model)
        return Target(descriptor, self.factors, self.size, next(models, None))

    def marked(self, relevant: bool) -> list[Mark]:
        return [mark for mark in self.marks if mark.relevant == relevant]

    def mark_on(self, region: Region) -> bool | None:
        return next(
            (mark.relevant for mark in self.marks if mark.region and mark.region.id == region.id), None
        )

    def with_mark(self, region: Region, factor: np.ndarray, relevant: bool | None) -> "Query":
        """The last word on a region stands; None takes the mark away."""
        others = tuple(mark for mark in self.marks if not mark.region or mark.region.id != region.id)
        return self.with_marks(others if relevant is None else (*others, Mark(relevant, factor, region)))

    def with_marks(self, marks: tuple[Mark, ...]) -> "Query":
        return replace(self, marks=marks, trained=())

    def with_adjustment(self, hit: Region, moved: Region) -> "Query":
        """Results show `moved` in place of the hit, and of any hit that had been moved to there."""
        earlier = (
            one._replace(moved=moved) if one.moved.id == hit.id else one
            for one in self.adjustments
            if one.hit_id != hit.id
        )
        return replace(self, adjustments=(*earlier, Adjustment(hit.id, moved)))
