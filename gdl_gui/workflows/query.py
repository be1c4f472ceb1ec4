"""What is asked: one or more example boxes, the marks made since, and how to rank and filter."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.boxes import Box, clipped_boxes
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.matching import Target, Tightened
from gdl_gui.descriptors.outline import Outline
from gdl_gui.descriptors.picture import Picture, as_pixels
from gdl_gui.formats.images import read_image
from gdl_gui.formats.matrices import heat_map, read_stack
from gdl_gui.learning.model import Metric
from gdl_gui.library.records import Region
from gdl_gui.library.store import Store
from gdl_gui.search.methods import DEFAULT_METHOD
from gdl_gui.spd.factors import as_stack, factorize
from gdl_gui.spd.geometry import mean_factor
from gdl_gui.workflows.previews import render

PREVIEW_SIDE = 192


class Example(NamedTuple):
    # The packed factor of the box, followed by those that `Target` adds.
    factors: np.ndarray
    size: np.ndarray
    preview: np.ndarray
    # None for a picture or matrix from outside the library.
    region: Region | None
    outline: Outline | None = None


class Mark(NamedTuple):
    relevant: bool
    factor: np.ndarray
    # None when a saved search runs on a library that lacks it.
    region: Region | None


@dataclass(frozen=True)
class Filters:
    other_images: bool = False
    unlabelled: bool = False
    # A sub-folder, relative to the indexed folder.
    folder: str = ""
    label: str | None = None
    source: str | None = None


@dataclass
class Memo:
    """Work that depends on the examples alone, kept while marks and filters change."""

    tightened: dict[str, Tightened] = field(default_factory=dict)
    # By a hit's id: the box that the user moved it to, and its factor.
    adjusted: dict[str, tuple[Region, np.ndarray]] = field(default_factory=dict)
    swept: dict[tuple[int, ...], list[tuple[float, int, Box]]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Query:
    """Several examples count as their Karcher mean, which is `factors`."""

    descriptor: str
    examples: tuple[Example, ...]
    factors: np.ndarray
    size: np.ndarray
    marks: tuple[Mark, ...] = ()
    method: str = DEFAULT_METHOD
    measure: str = "geodesic"
    filters: Filters = field(default_factory=Filters)
    metric: Metric | None = None
    memo: Memo = field(default_factory=Memo)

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

    def target(self, descriptor: Descriptor) -> Target:
        outlines = (example.outline for example in self.examples if example.outline)
        return Target(descriptor, self.factors, self.size, next(outlines, None))

    def marked(self, relevant: bool) -> list[Mark]:
        return [mark for mark in self.marks if mark.relevant == relevant]

    def mark_on(self, region: Region) -> bool | None:
        return next(
            (mark.relevant for mark in self.marks if mark.region and mark.region.id == region.id), None
        )

    def with_mark(self, region: Region, factor: np.ndarray, relevant: bool | None) -> "Query":
        """The last word on a region stands; None takes the mark away."""
        others = tuple(mark for mark in self.marks if not mark.region or mark.region.id != region.id)
        return replace(self, marks=others if relevant is None else (*others, Mark(relevant, factor, region)))


def example_in(store: Store, picture: Picture, box: Box, region: Region | None = None) -> Example:
    target = Target.of(store.descriptor, picture, np.array(box))
    return Example(target.factors, target.size, render(picture, box, PREVIEW_SIDE), region, target.outline)


def example_of_region(store: Store, region: Region) -> Example:
    picture = store.picture(region.image)
    if region.image.is_matrix:
        return Example(store.matrix_factor(region.image)[None].copy(), np.ones(2), picture.level(0), region)
    return example_in(store, picture, region.box, region)


def renewed(store: Store, query: Query) -> Query:
    """The query for the library's present descriptor, if that has changed since it was asked."""
    if query.descriptor == (fingerprint := store.space.fingerprint) or len(query.origins) < len(
        query.examples
    ):
        return query
    examples = [example_of_region(store, region) for region in query.origins]
    marks = tuple(mark._replace(factor=store.factor(mark.region)) for mark in query.marks if mark.region)
    return Query.of(
        fingerprint, examples, marks=marks, method=query.method, measure=query.measure, filters=query.filters
    )


def outside_picture(store: Store, source: Any, page: int = 0) -> Picture:
    """A file or array that is not in the library, on the library's intensity scale."""
    pixels = read_image(Path(source), page) if isinstance(source, str | os.PathLike) else as_pixels(source)
    return Picture(pixels, store.intensity_range(pixels.dtype.name))


def examples_from(store: Store, source: Any, boxes: Any = None, page: int = 0) -> list[Example]:
    """`source` is a region or its id, an image's path, pixels, or a matrix or its name."""
    named = isinstance(source, str | os.PathLike)
    image = store.images.at(Path(source), page) if named else None
    if isinstance(source, str) and not image and store.is_region_id(source):
        source = store.region(source)
    if isinstance(source, Region):
        if boxes is not None:
            raise InputError("A region has its own box; give its image to search with another.")
        return [example_of_region(store, source)]
    if image and image.is_matrix:
        return [example_of_region(store, store.space.snapshot().region_at(image, image.whole, "whole"))]
    if side := store.matrix_side:
        if named and not Path(source).is_file():
            raise InputError(f"This library has no matrix called {os.fspath(source)!r}.")
        matrices = as_stack(read_stack(Path(source)).matrices if named else source, "The query", side)
        pairs = zip(factorize(matrices, "The query"), matrices, strict=True)
        return [Example(factor[None], np.ones(2), heat_map(matrix), None) for factor, matrix in pairs]
    picture = store.picture(image) if image else outside_picture(store, source, page)
    size = picture.width, picture.height
    wanted = map(Box._make, clipped_boxes((0, 0, *size) if boxes is None else boxes, *size).tolist())
    return [example_in(store, picture, box, image and Region(image, box)) for box in wanted]
