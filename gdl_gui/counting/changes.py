"""What each act of proofreading comes to. Only `apply` changes anything."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.counting.count import Count
from gdl_gui.counting.objects import CountedObject
from gdl_gui.finding.detecting import still_open
from gdl_gui.labelling.boxes import Boxes
from gdl_gui.regions.boxes import SAME_OBJECT, Box, clipped_boxes
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.checks import Check, SetAside
from gdl_gui.storage.rejections import Rejection, Rejections
from gdl_gui.storage.store import Store

# A click means a doubtful detection if it is within this share of the box from its centre, and that box is
# within this factor of the usual size.
_AIM, _SIZE_FACTOR = 0.3, 2.0


class Change(NamedTuple):
    """It is saved whole, or not at all."""

    edits: Sequence[Edit] = ()
    rejected: Sequence[Rejection] = ()
    forgiven: Sequence[Rejection] = ()
    # Image ids, each with its check from now on, or None for no check.
    checks: Sequence[tuple[int, Check | None]] = ()


class Proofreading:
    """The part of `Library.counter` that corrects. All of it is quick enough for the window's thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._boxes, self._rejections = store, Boxes(store), Rejections(store.database)

    def apply(self, change: Change) -> Change:
        """Saves `change`, and returns the one that undoes it."""
        self._store.database.require_writable()
        checks = self._store.labels.checks
        with self._store.database.transaction():
            before = checks.on(id for id, _ in change.checks)
            edits = self._boxes.apply(change.edits)
            removed, added = self._rejections.remove(change.forgiven), self._rejections.add(change.rejected)
            for image, check in change.checks:
                if check is None:
                    checks.remove([image])
                else:
                    checks.add([image], check)
        return Change(edits, removed, added, [(id, before.get(id)) for id, _ in change.checks])

    def adding(self, count: Count, image: Image, x: float, y: float, label: str) -> Change:
        """Adds the object of the class `label` that `count` has missed at the point x, y of `image`.

        It takes the box of a doubtful detection there, or else one of the usual size.
        """
        own = [one.region.box for one in count.objects(image) if one.label == label]
        sides = np.array(own).reshape(-1, 4)[:, 2:] if own else count.sides(label)
        if not len(sides):
            raise InputError(f"Drag a box round the first {label}, to show its size.")
        usual = (
            np.median(sides, axis=0) if len(sides) < 3 else np.repeat(np.sqrt(np.median(sides.prod(1))), 2)
        )
        boxes = count.detected_boxes(image)
        boxes = boxes[still_open(boxes, known=own)]
        aims = np.abs((boxes[:, :2] + boxes[:, 2:] / 2 - (x, y)) / boxes[:, 2:]).max(axis=1)
        octaves = np.abs(np.log(boxes[:, 2:].prod(axis=1) / usual.prod())) / 2
        meant = boxes[(aims < _AIM) & (octaves < np.log(_SIZE_FACTOR))]
        wanted = meant[0] if len(meant) else [*((x, y) - usual / 2), *usual]
        box = Box._make(clipped_boxes(wanted, image.width, image.height)[0].tolist())
        return self.drawing(Region(image, box, label))

    def drawing(self, region: Region) -> Change:
        """Saves `region` under its label. It takes the place of any detection of the same object."""
        return Change(self._boxes.drawing(region), forgiven=self._rejections_at(region))

    def removing(self, counted: CountedObject) -> Change:
        """Takes `counted` out of the count, and teaches that it is no such object."""
        region = counted.region
        others = [
            one.box for one in self._boxes.on(region.image) if one.label == region.label and one != region
        ]
        # A second box on one object is a slip, and no lesson.
        is_doubled = best_matches([region.box], others, SAME_OBJECT)[0] >= 0
        return Change(
            [Edit.deleting(region)] if counted.is_saved else [], [] if is_doubled else [_rejection(region)]
        )

    def moving(self, counted: CountedObject, box: Box) -> Change:
        """Gives `counted` the box `box`, and saves it."""
        region, moved = counted.region, counted.region._replace(box=box, source="drawn")
        edits = self._boxes.moving(region, box) if counted.is_saved else self._boxes.drawing(moved)
        would_return = len(still_open(np.array([region.box]), known=[box])) > 0
        return Change(edits, [_rejection(region)] if would_return else [], self._rejections_at(moved))

    def relabelling(self, counted: CountedObject, label: str) -> Change:
        """Puts `counted` in the class `label`, and saves it."""
        region = counted.region._replace(label=label)
        return Change(self._boxes.labelling([region], label), forgiven=self._rejections_at(region))

    def checking(self, count: Count, image: Image) -> Change:
        """Saves the objects that `count` has in `image`, and marks it checked for the count's classes."""
        if not count.is_counted(image):
            raise InputError(f"{image.title} has not been looked at yet, so there is nothing to check.")
        # Saved as they are, so that the picture shows the very same objects afterwards.
        # Those that the edge rule hides are objects too, and must be there if that rule changes.
        rules, said = replace(count.rules, edges="keep"), count.pictures[image.id].corrections
        shown = replace(count, rules=rules).objects(image)
        # What the size limits hide is often debris, so it must not become a label unseen. It is set aside.
        every = replace(count, rules=replace(rules, min_size=None, max_size=None)).objects(image)
        hidden = sorted(set(every) - set(shown), key=lambda one: (-one.confidence, one.region.box))
        set_aside = [
            SetAside(one.region.box, one.label, one.confidence) for one in hidden if not one.is_saved
        ]
        set_aside += [one for one in said.set_aside if one.label not in count.classes]
        return Change(
            [Edit.saving(one.region) for one in shown if not one.is_saved],
            checks=[(image.id, Check(said.checked | {*count.classes}, tuple(set_aside)))],
        )

    def unchecking(self, image: Image) -> Change:
        """Takes the check of `image` away. Its saved boxes stay."""
        return Change(checks=[(image.id, None)])

    def _rejections_at(self, region: Region) -> list[Rejection]:
        there = self._rejections.by_image([region.image.id]).get(region.image.id, ())
        own = [one for one in there if one.label == region.label]
        matches = best_matches([one.box for one in own], [region.box], SAME_OBJECT)
        return [one for one, match in zip(own, matches, strict=True) if match >= 0]


def _rejection(region: Region) -> Rejection:
    return Rejection(region.image.id, region.box, region.label)
