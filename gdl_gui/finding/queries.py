"""Makes queries out of boxes, pictures and matrices."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.matching import Sweep, Target, sweep
from gdl_gui.descriptors.picture import IntensityRange, Picture
from gdl_gui.finding.lessons import patch_of, saved_as, still_there
from gdl_gui.finding.query import Example, Query
from gdl_gui.formats.matrices import heat_map
from gdl_gui.formats.rendering import PREVIEW_SIDE, render
from gdl_gui.formats.stacks import read_stack
from gdl_gui.regions.boxes import Box, clipped_boxes
from gdl_gui.regions.records import Image, Region
from gdl_gui.spd.factors import as_stack, factorize
from gdl_gui.spd.geometry import distances_from
from gdl_gui.storage.pictures import outside_picture
from gdl_gui.storage.store import Store

_HEAT_POSITIONS = 12_000
_EXAMPLES_OF_A_CLASS = 3


class Queries:
    """`Library.queries`. Describing a box may decode its picture, so the window calls these in jobs."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, examples: Sequence[Example], **choices: Any) -> Query:
        """For the library's present descriptor. The choices are fields of `Query`."""
        store = self._store
        return Query.of(
            store.space.fingerprint, examples, intensity_ranges=store.intensity_ranges(), **choices
        )

    def of_labels(self, labels: Sequence[str], **choices: Any) -> Query:
        """For `find`. Its examples are the first few saved boxes of each class."""
        snapshot, examples = self._store.space.snapshot(), list[Example]()
        for label in labels:
            examples += map(self.example_of, saved_as(snapshot, label)[:_EXAMPLES_OF_A_CLASS])
        return self.of(examples, labels=tuple(labels), **choices)

    def made_by(self, make: Callable[[], Query]) -> Query:
        """What `make` returns, `renewed`. It starts again if the descriptor changes meanwhile."""
        while True:
            before = self._store.space.fingerprint
            try:
                query = self.renewed(make())
                if before == self._store.space.fingerprint:
                    return query
            except ValueError:
                if before == self._store.space.fingerprint:
                    raise

    def renewed(self, query: Query) -> Query:
        """The query for the library's present descriptor and intensity range, if those have changed."""
        if query.descriptor == self._store.space.fingerprint:
            return self.at_present_range(query)
        if len(query.origins) < len(query.examples):
            return query
        return self._described_again(replace(query, metric=None), list(map(self.example_of, query.origins)))

    def with_marks_renewed(self, query: Query) -> Query:
        """As `renewed`, for a query whose marks may come from an earlier descriptor or range than its own."""
        renewed = self.renewed(query)
        is_stale = renewed.factors is query.factors and query.descriptor == self._store.space.fingerprint
        return self._described_again(renewed, renewed.examples) if is_stale else renewed

    def at_present_range(self, query: Query) -> Query:
        """As `renewed`, but only for the range. It refuses what depends on pictures that are not here."""
        store = self._store
        if query.descriptor != store.space.fingerprint or not (own := store.intensity_ranges()):
            return query
        if query.metric and store.range_unlike(query.metric.intensity_ranges):
            query = replace(query, metric=None)
        ends = store.range_unlike(query.intensity_ranges)
        if ends and not query.origins and not all(mark.region for mark in query.marks):
            raise _made_at(ends)
        if ends or any(store.range_unlike(example.intensity_ranges) for example in query.examples):
            return self._described_again(query, list(map(self._example_at_present_range, query.examples)))
        if own.keys() <= query.intensity_ranges.keys():
            return query
        # From now on it can be marked and trained on pictures of further types.
        return replace(query, intensity_ranges={**own, **query.intensity_ranges})

    def from_unknown_range(self, query: Query) -> Query:
        """Describes again those examples and marks that are in the library, if they may have changed."""
        may_differ = self._store.intensity_ranges() or self._store.database.setting("has pictures read anew")
        if not may_differ or not any(self._is_here(one) for one in query.origins):
            return query
        return self._described_again(query, [self._example_again(one) or one for one in query.examples])

    def _example_at_present_range(self, example: Example) -> Example:
        if not (ends := self._store.range_unlike(example.intensity_ranges)):
            return example
        if again := self._example_again(example):
            return again
        raise _made_at(ends)

    def _example_again(self, example: Example) -> Example | None:
        return self.example_of(example.region) if example.region and self._is_here(example.region) else None

    def _is_here(self, region: Region) -> bool:
        return bool(still_there(self._store.space.snapshot(), [region]))

    def _described_again(self, query: Query, examples: Sequence[Example]) -> Query:
        """Without its detector, or the marks whose pictures have gone."""
        # Not from the index, which may not have caught up with the change yet.
        marks = tuple(
            mark._replace(factor=self._store.describe(mark.region))
            for mark in query.marks
            if mark.region and self._is_here(mark.region)
        )
        kept = "method", "measure", "filters", "metric", "adjustments", "labels", "min_confidence", "id"
        return self.of(examples, marks=marks, **{name: getattr(query, name) for name in kept})

    def example_in(self, picture: Picture, box: Box, region: Region | None = None) -> Example:
        """`region` says where the box is in the library, if it is there."""
        target = Target.of(self._store.descriptor, picture, np.array(box))
        preview, patch = render(picture, box, PREVIEW_SIDE), patch_of(self._store, picture, box)
        kind = picture.level(0).dtype.name
        ranges = {} if kind == "uint8" else {kind: picture.range}
        return Example(target.factors, target.size, preview, region, target.colour_model, patch, ranges)

    def example_of(self, region: Region) -> Example:
        picture = self._store.picture(region.image)
        if region.image.is_matrix:
            factors = self._store.matrix_factor(region.image)[None].copy()
            return Example(factors, np.ones(2), picture.level(0), region)
        return self.example_in(picture, region.box, region)

    def examples_from(self, source: Any, boxes: Any = None, page: int = 0) -> list[Example]:
        """`source` is a region or its id, an image or its path, pixels, or a matrix or its name."""
        store, named = self._store, isinstance(source, str | os.PathLike)
        image = store.images.at(Path(source), page) if named else None
        if isinstance(source, Image):
            if not (image := store.images.with_key(source.key)) or image.root != source.root:
                raise InputError(f"{source.path} is not one of this library's pictures.")
        elif isinstance(source, str) and not image and store.is_region_id(source):
            source = store.region(source)
        if isinstance(source, Region):
            if boxes is not None:
                raise InputError("A region has its own box; give its image to search with another.")
            return [self.example_of(source)]
        if image and image.is_matrix:
            return [self.example_of(store.space.snapshot().region_at(image, image.whole, "whole"))]
        if side := store.matrix_side:
            if named and not Path(source).is_file():
                raise InputError(f"This library has no matrix called {os.fspath(source)!r}.")
            matrices = as_stack(read_stack(Path(source)).matrices if named else source, "The query", side)
            pairs = zip(factorize(matrices, "The query"), matrices, strict=True)
            return [Example(factor[None], np.ones(2), heat_map(matrix), None) for factor, matrix in pairs]
        picture = store.picture(image) if image else outside_picture(store, source, page)
        size = picture.width, picture.height
        wanted = map(Box._make, clipped_boxes((0, 0, *size) if boxes is None else boxes, *size).tolist())
        return [self.example_in(picture, box, image and Region(image, box)) for box in wanted]

    def heat(self, query: Query, picture: Picture, progress: Progress) -> Sweep:
        """The distance from the query all over one picture."""
        stride = np.maximum(query.size / 6, 2)
        stride *= max(1, np.sqrt(picture.width * picture.height / stride.prod() / _HEAT_POSITIONS))
        return sweep(
            self._store.descriptor,
            partial(distances_from, query.factor),
            query.size,
            picture,
            stride,
            progress,
        )


def _made_at(ends: IntensityRange) -> InputError:
    return InputError(
        "That search was made at another intensity range, from a picture that is not in this library; "
        f"draw its box again, or index this library with --range {ends.as_option}."
    )
