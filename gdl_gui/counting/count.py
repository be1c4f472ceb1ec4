"""The one set of objects that is shown, counted, labelled and exported."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdl_gui.base.text import counted
from gdl_gui.counting.accuracy import Accuracy, accuracy_of
from gdl_gui.counting.objects import (
    NO_CANDIDATES,
    Candidates,
    Corrections,
    CountedObject,
    Detected,
    candidates_on,
)
from gdl_gui.counting.recipes import Recipe, Taught, content_key
from gdl_gui.counting.rules import EDGES, Rules
from gdl_gui.finding.results import Coverage
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region


class CountedPicture(NamedTuple):
    image: Image
    # None until it has been looked at.
    found: Detected | None
    corrections: Corrections
    candidates: Candidates
    is_unread: bool = False

    @staticmethod
    def of(
        image: Image,
        found: Detected | None,
        corrections: Corrections,
        classes: tuple[str, ...],
        is_unread: bool = False,
    ) -> "CountedPicture":
        # It has no row in the table, so its few saved boxes must not reach the totals or an export.
        is_unknown = is_unread and not corrections.checked.issuperset(classes)
        candidates = NO_CANDIDATES if is_unknown else candidates_on(image, found, corrections, classes)
        return CountedPicture(image, found, corrections, candidates, is_unread)


@dataclass(frozen=True, eq=False, repr=False)
class Count:
    """It never changes. Iterating gives every object, picture by picture, and `len` their number."""

    rules: Rules
    taught: tuple[Taught, ...]
    # By image id, in the library's order.
    pictures: Mapping[int, CountedPicture]
    # The last change to the library's pictures and boxes that it has taken in.
    serial: int
    # The recipe that was applied, if the detectors were not taught here.
    recipe: Recipe | None = None
    # By image id: what detectors that never saw that picture find in it.
    held_out: Mapping[int, Detected] = field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.rules.classes

    @property
    def images(self) -> list[Image]:
        return [picture.image for picture in self.pictures.values()]

    def is_checked(self, image: Image) -> bool:
        """Whether `image` is checked for every class, and wider size limits have added nothing since."""
        return self._has_check(image) and not self._shows_set_aside(self.pictures[image.id])

    def is_counted(self, image: Image) -> bool:
        """Whether the count of `image` is known: it is checked, or the detectors have looked at it."""
        picture = self.pictures.get(image.id)
        return bool(picture and (picture.found is not None or self._has_check(image)))

    @cached_property
    def coverage(self) -> Coverage:
        unread = tuple(
            one.image for one in self.pictures.values() if one.is_unread and not self._has_check(one.image)
        )
        return Coverage(sum(map(self.is_counted, self.images)) + len(unread), len(self.pictures), unread)

    @property
    def is_untaught(self) -> bool:
        """Whether a class has boxes and no detector yet, or a detector sees other channels than it should."""
        channels = {one.trained.label: one.trained.view.channels for one in self.taught}
        every = self._every
        boxed = {self.classes[number] for number in np.unique(every.classes[every.confidences == 1])}
        return any(channels.get(label) != self.rules.channels for label in boxed)

    @property
    def is_partial(self) -> bool:
        """Whether there is more to teach or to look at, so that this is no count yet."""
        return self.coverage.looked_at < self.coverage.pictures or self.is_untaught

    def is_from_recipe(self, label: str) -> bool:
        """Whether the detector of the class `label` came in a recipe."""
        return any(one.trained.label == label for one in (self.recipe.taught if self.recipe else ()))

    def columns(self, image: Image) -> Candidates:
        """What `objects` gives for `image`, as arrays."""
        every = picture.candidates if (picture := self.pictures.get(image.id)) else NO_CANDIDATES
        kept = every.are_counted(self.rules)
        return Candidates(*(column[kept] for column in every))

    def objects(self, image: Image, part: slice = slice(None)) -> list[CountedObject]:
        """Those of `image`, or a `part` of them: its saved boxes, and then each class's detections."""
        if not (picture := self.pictures.get(image.id)):
            return []
        sources = {one.box: one.source for one in picture.corrections.saved}
        boxes, numbers, confidences = (column[part].tolist() for column in self.columns(image)[:3])
        return [
            CountedObject(Region(picture.image, box, self.classes[number], sources.get(box, "refined")), own)
            for box, number, own in zip(map(Box._make, boxes), numbers, confidences, strict=True)
        ]

    def __iter__(self) -> Iterator[CountedObject]:
        for picture in self.pictures.values():
            yield from self.objects(picture.image)

    def __len__(self) -> int:
        return int(self._table.sum())

    def __bool__(self) -> bool:
        # A count of nothing is still an answer.
        return True

    def table(self) -> dict[Image, dict[str, int]]:
        """The count of each class in each picture, zeros included. One that is not counted has no row."""
        return {
            image: dict(zip(self.classes, row, strict=True))
            for image, row in zip(self.images, self._table.tolist(), strict=True)
            if self.is_counted(image)
        }

    def totals(self) -> dict[str, int]:
        """The count of each class."""
        return dict(zip(self.classes, self._table.sum(axis=0).tolist(), strict=True))

    def confidences(self, label: str) -> np.ndarray:
        """Of the detections of the class `label` that its threshold decides on, above it or below."""
        every = self._every
        own = (every.classes == self.classes.index(label)) & every.are_within_limits(self.rules)
        return every.confidences[own & (every.confidences < 1)]

    def sides(self, label: str) -> np.ndarray:
        """(n, 2): the width and height of every object of the class `label`."""
        every, is_own = self._every, np.array([one == label for one in self.classes], np.bool_)
        return every.boxes[every.are_counted(self.rules) & is_own[every.classes], 2:]

    def detected_boxes(self, image: Image) -> np.ndarray:
        """(n, 4): all that was detected in `image`, surest first, whether it counts or not."""
        detected = picture.found if (picture := self.pictures.get(image.id)) else None
        return detected.found.boxes if detected and detected.found else np.empty((0, 4), np.int64)

    def next_to_check(self) -> Image | None:
        """The unchecked picture where a check would teach most: the one with the most doubt for its size."""
        every, count = self._every, len(self.pictures)
        chances = every.confidences * every.are_within_limits(self.rules)
        doubt = np.bincount(self._rows, np.minimum(chances, 1 - chances), count)
        worth = doubt / np.sqrt(np.bincount(self._rows, chances, count) + 5)
        images = self.images
        ranked = (images[row] for row in np.argsort(-worth, kind="stable").tolist())
        return next((one for one in ranked if self.is_counted(one) and not self.is_checked(one)), None)

    def accuracy(self) -> dict[str, Accuracy]:
        """Under the present rules, for each class of which it can be told yet."""
        measured = {label: self._accuracy_of(label) for label in self.classes}
        return {label: own for label, own in measured.items() if own}

    def summary(self) -> str:
        totals = ", ".join(f"{total:,} {label}" for label, total in self.totals().items())
        return f"{totals}{' so far' * self.is_partial} · {self.coverage}"

    def method(self) -> dict[str, str]:
        """How it was made, as headings and plain text."""
        rules, checked = self.rules, sum(map(self.is_checked, self.images))
        taught = [
            f"{one.trained.label}: {one.boxes:,} {'box' if one.boxes == 1 else 'boxes'} and "
            f"{counted(one.checked_pictures, 'checked picture')}"
            for one in self.taught
        ]
        limits = {"from": rules.min_size, "up to": rules.max_size}
        sizes = " ".join(f"{word} {size:g} px" for word, size in limits.items() if size is not None)
        ranges = {
            kind: ends for one in self.taught for kind, ends in one.trained.view.intensity_ranges.items()
        }
        facts = {
            "Pictures": f"{len(self.pictures):,}, of which {checked:,} checked; {self.coverage}",
            "Recipe taught by" if self.recipe else "Taught by": "; ".join(taught) or "nothing yet",
            "Least confidence": "; ".join(f"{label}: {rules.threshold(label)}" for label in self.classes),
            "Sizes": sizes or "any",
            "Edges": EDGES[rules.edges],
            "Channels seen, from 0": ", ".join(map(str, rules.channels)) or "all",
            "Intensity range": "; ".join(
                f"{kind}: {low:g} to {high:g}" for kind, (low, high) in ranges.items()
            ),
        }
        if self.recipe:
            made = "; ".join(f"{label}: {own}" for label, own in self.recipe.accuracy.items())
            facts["Accuracy where the recipe was made"] = made
        return {heading: text for heading, text in facts.items() if text}

    def __repr__(self) -> str:
        return f"<Count: {self.summary()}>"

    @cached_property
    def _every(self) -> Candidates:
        return Candidates.joined([picture.candidates for picture in self.pictures.values()])

    @cached_property
    def _rows(self) -> np.ndarray:
        """For each of `_every`, its picture's place."""
        lengths = [len(picture.candidates.boxes) for picture in self.pictures.values()]
        return np.repeat(np.arange(len(lengths)), np.array(lengths, np.int64))

    @cached_property
    def _table(self) -> np.ndarray:
        kept = self._every.are_counted(self.rules)
        table = np.zeros((len(self.pictures), len(self.classes)), np.int64)
        np.add.at(table, (self._rows[kept], self._every.classes[kept]), 1)
        return table

    def _has_check(self, image: Image) -> bool:
        picture = self.pictures.get(image.id)
        return bool(picture and self.classes and picture.corrections.checked.issuperset(self.classes))

    def _shows_set_aside(self, picture: CountedPicture) -> bool:
        if not picture.corrections.set_aside:
            return False
        shown = self.columns(picture.image)
        unsaved = np.unique(shown.classes[shown.confidences < 1])
        return any(self.classes[number] in picture.corrections.checked for number in unsaved)

    def _accuracy_of(self, label: str) -> Accuracy | None:
        pairs, number = [], self.classes.index(label)
        seen = next((one.pictures for one in self.taught if one.trained.label == label), frozenset())
        for id, picture in self.pictures.items():
            if label not in picture.corrections.checked or self._shows_set_aside(picture):
                continue
            is_unseen = self.is_from_recipe(label) and content_key(picture.image) not in seen
            found = (
                picture.found if is_unseen else None if self.is_from_recipe(label) else self.held_out.get(id)
            )
            if found and label in found.labels:
                unaided = candidates_on(picture.image, found, Corrections(), self.classes)
                detected, true = (
                    own.boxes[own.are_counted(self.rules) & (own.classes == number)]
                    for own in (unaided, picture.candidates)
                )
                pairs.append((detected, true))
        return accuracy_of(pairs)
