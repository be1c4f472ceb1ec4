"""From the detections of a picture to its hits: what the user has said stands, and the filters apply."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.finding.cache import Found
from gdl_gui.finding.detector import settings
from gdl_gui.finding.hits import Hit, factors_in, regions_for, with_tuples
from gdl_gui.finding.lessons import what_was_said
from gdl_gui.finding.query import Query, TrainedClass
from gdl_gui.finding.scope import Scope
from gdl_gui.regions.boxes import SAME_OBJECT, Box, intersection_over_smaller, intersection_over_union
from gdl_gui.regions.overlaps import best_matches, overlapping_pairs
from gdl_gui.regions.records import Image, Region
from gdl_gui.spd.geometry import distance_table
from gdl_gui.storage.rejections import Rejections
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store

# A detection is never as sure as the user.
_SUREST = 1 - 1e-9


class _Entry(NamedTuple):
    region: Region
    # Its class's place among the query's.
    number: int
    confidence: float
    # None for a saved box, whose own factor is looked up.
    factor: np.ndarray | None = None


def logit_of(confidence: float) -> float:
    with np.errstate(divide="ignore"):
        return float(np.log(confidence) - np.log1p(-confidence))


def confidences_of(logits: np.ndarray) -> np.ndarray:
    return np.minimum((1 + np.tanh(logits / 2)) / 2, _SUREST)


def still_open(
    boxes: np.ndarray, known: Sequence[Box], others: Sequence[Box] = (), wrong: Sequence[Box] = ()
) -> np.ndarray:
    """The rows of one class's detections, surest first, on which the user has not spoken.

    known, others, wrong: the boxes that are of that class, are of another, and were removed from it.
    """
    is_out = best_matches(boxes, others, settings.CLASS_OVERLAP) >= 0
    is_out |= best_matches(boxes, wrong, SAME_OBJECT) >= 0
    for measure, most in (
        (intersection_over_union, settings.DETECTION_OVERLAP),
        (intersection_over_smaller, settings.DETECTION_INSIDE),
    ):
        for rows, _, _ in overlapping_pairs(boxes, known, most, measure):
            is_out[rows] = True
    return np.flatnonzero(~is_out)


class DetectionHits:
    """For one run of `find`."""

    def __init__(self, store: Store, searchable: Searchable, query: Query) -> None:
        self._store, self._searchable = store, searchable
        self.scope = Scope(searchable.snapshot, query)
        self._said = what_was_said(store, searchable.snapshot, query)
        self._moved = {one.hit_id for one in query.adjustments} - {one.moved.id for one in query.adjustments}
        self._known: dict[int, list[tuple[Region, int]]] = defaultdict(list)
        for number, said in enumerate(self._said):
            for region in said.objects:
                if region.id not in self._moved:
                    self._known[region.image.id].append(
                        (region._replace(label=said.label or region.label), number)
                    )
        self._rejected = Rejections(store.database).by_image()
        self._wrong: dict[int, list[Region]] = defaultdict(list)
        for region in (mark.region for mark in query.marked(False) if mark.region):
            self._wrong[region.image.id].append(region)

    def has_known(self, image: Image) -> bool:
        return image.id in self._known

    def of(self, image: Image, found: Found | None, trained: tuple[TrainedClass, ...]) -> list[Hit]:
        """With no detections, only the examples, the ✓ marks and the classes' saved boxes."""
        entries = [_Entry(region, number, 1.0) for region, number in self._known.get(image.id, ())]
        if found:
            entries += self._detected(image, found)
        wrong = [region.box for region in self._wrong.get(image.id, ())]
        is_wrong = best_matches([entry.region.box for entry in entries], wrong, SAME_OBJECT) >= 0
        hits, classes, factor_of = {}, {}, factors_in(self._store, self._searchable.snapshot, image)
        for (region, number, confidence, factor), is_out in zip(entries, is_wrong, strict=True):
            if not is_out and region.id not in hits and self.scope.accepts(region):
                with suppress(InputError):
                    own = factor_of(region) if factor is None else factor.astype(np.float64)
                    hits[region.id], classes[region.id] = Hit(region, own, 0, confidence=confidence), number
        if not hits:
            return []
        references = np.array([one.factor for one in trained])
        table = distance_table(np.array([hit.factor for hit in hits.values()]), references)
        measured = [
            hit._replace(distance=float(row[classes[id]]))
            for (id, hit), row in zip(hits.items(), table, strict=True)
        ]
        return with_tuples(measured, self._searchable)

    def _detected(self, image: Image, found: Found) -> list[_Entry]:
        regions = regions_for(self._searchable.snapshot, image, found.boxes)
        confidences, entries = confidences_of(found.logits), []
        for number, said in enumerate(self._said):
            if image.id in said.checked:
                continue
            known = [region.box for region, own in self._known.get(image.id, ()) if own == number]
            rows = np.flatnonzero(found.classes == number)
            boxes = np.reshape([regions[row].box for row in rows], (-1, 4))
            wrong = [one.box for one in self._rejected.get(image.id, ()) if one.label == said.label]
            for row in rows[still_open(boxes, known, wrong=wrong)].tolist():
                region = regions[row]
                # The user has said that this one is something else.
                if (said.label and region.label) or region.id in self._moved:
                    continue
                factor = found.factors[row] if region.box == tuple(found.boxes[row]) else None
                entries.append(
                    _Entry(
                        region._replace(label=said.label or region.label),
                        number,
                        float(confidences[row]),
                        factor,
                    )
                )
        return entries
