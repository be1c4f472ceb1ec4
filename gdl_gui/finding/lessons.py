"""Gathers what a query and its library can teach a detector."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from gdl_gui.base.arguments import choices_for
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.choosing import train_detector
from gdl_gui.finding.detector.lesson import Lesson, TrainingPicture
from gdl_gui.finding.detector.network import TRAINING
from gdl_gui.finding.detector.patches import Patch
from gdl_gui.finding.detector.tokens import TokenSource
from gdl_gui.finding.detector.view import DetectorView
from gdl_gui.finding.promise import by_promise
from gdl_gui.finding.query import Example, Query, TrainedClass
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.records import Image, Region
from gdl_gui.spd.geometry import distances_from, rough_mean_factor
from gdl_gui.storage.rejections import Rejections
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store

# Examples come from no more pictures than this, since each must be decoded.
_MOST_PICTURES_OF_EXAMPLES = 48


class Said(NamedTuple):
    """What the user has said of one class."""

    label: str
    objects: list[Region]
    others: list[Region]
    # The ids of the pictures in which `objects` are all that there are.
    checked: set[int]

    def without(self, images: Collection[int]) -> "Said":
        """As if nothing had been said of the pictures with those ids."""
        objects, others = ([one for one in own if one.image.id not in images] for own in self[1:3])
        return Said(self.label, objects, others, self.checked.difference(images))


def patch_of(store: Store, picture: Picture, box: Box) -> Patch:
    grid = TokenSource(store.descriptor, np.sqrt(box.w * box.h)).grid(picture)
    return Patch.around(picture, box, grid.signature(np.array(box, float)) if grid.tokens.size else None)


def saved_boxes(snapshot: Snapshot) -> list[Region]:
    """Those that can be looked at, in the library's order."""
    return [
        Region(image, box, one.label, one.source)
        for id, image in snapshot.images.items()
        for box, one in sorted(snapshot.saved.get(id, {}).items())
        if image.is_usable and image.contains(box)
    ]


def saved_as(snapshot: Snapshot, label: str) -> list[Region]:
    if not (own := [region for region in saved_boxes(snapshot) if region.label == label]):
        labels = {one.label for boxes in snapshot.saved.values() for one in boxes.values() if one.label}
        raise nothing_teaches(label, labels)
    return own


def nothing_teaches(label: str, labels: Collection[str]) -> InputError:
    """For a label with no box that can be looked at. `labels` are all that the library has."""
    if label in labels:
        return InputError(
            f"Every box with the label {label!r} is on a picture that is excluded, missing or unreadable."
        )
    return InputError(f"No box has the label {label!r}; {choices_for(label, labels)}")


def still_there(snapshot: Snapshot, regions: Iterable[Region | None]) -> list[Region]:
    """As they are saved now, without those whose pictures have gone or changed."""
    return [
        snapshot.as_saved(region)
        for region in regions
        if region
        and (image := snapshot.images.get(region.image.id))
        and image.key == region.image.key
        and image.is_usable
        and image.has_same_pixels(region.image)
    ]


def what_was_said(store: Store, snapshot: Snapshot, query: Query) -> list[Said]:
    """For each of the query's classes. One by example has a single class, with no label."""
    moved = [one.moved for one in query.adjustments]
    right, wrong = (
        still_there(snapshot, (mark.region for mark in query.marked(kind))) for kind in (True, False)
    )
    right += still_there(snapshot, moved)
    if not query.labels:
        return [Said("", list(dict.fromkeys(still_there(snapshot, query.origins) + right)), wrong, set())]
    classes = said_of_classes(store, snapshot, query.labels)
    # A trained detector needs no boxes, so it can be applied to a library that has none.
    for said in (said for said in classes if not said.objects and not query.trained):
        saved_as(snapshot, said.label)
    if right:
        means = np.array(
            [one.factor for one in query.trained] or [_mean_factor(store, said.objects) for said in classes]
        )
        for region in (region for region in right if not region.label):
            classes[np.argmin(distances_from(store.factor(region), means))].objects.append(region)
    return [said._replace(others=wrong + said.others) for said in classes]


def said_of_classes(store: Store, snapshot: Snapshot, labels: Sequence[str]) -> list[Said]:
    """By the saved boxes, the checks, and the objects that were removed from a count."""
    every, checks = saved_boxes(snapshot), store.labels.checks.labels_by_image()
    checks = {id: own for id, own in checks.items() if (image := snapshot.images.get(id)) and image.is_usable}
    removed = [
        Region(image, one.box, one.label)
        for id, rejections in Rejections(store.database).by_image().items()
        for one in rejections
        if (image := snapshot.images.get(id)) and image.is_usable and image.contains(one.box)
    ]
    return [
        Said(
            label,
            [region for region in every if region.label == label],
            [region for region in removed if region.label == label]
            + [region for region in every if region.label not in ("", label)],
            {image for image, own in checks.items() if label in own},
        )
        for label in labels
    ]


def train_classes(
    store: Store, searchable: Searchable, query: Query, progress: Progress, is_draft: bool = False
) -> tuple[TrainedClass, ...]:
    """Filters play no part in it, so they never change what is found in a picture."""
    by_example = None if query.labels else query
    return tuple(
        train_class(store, searchable, said, DetectorView(), progress, by_example, is_draft)
        for said in what_was_said(store, searchable.snapshot, query)
    )


def train_class(
    store: Store,
    searchable: Searchable,
    said: Said,
    view: DetectorView,
    progress: Progress,
    query: Query | None = None,
    is_draft: bool = False,
    left_out: Collection[int] = (),
) -> TrainedClass:
    """From the examples of `query` too, if there is one. It never sees the image ids in `left_out`."""
    images = [one for id, one in searchable.snapshot.images.items() if one.is_usable and id not in left_out]
    if not images and any(one.is_readable for one in searchable.snapshot.images.values()):
        raise InputError("Every picture is excluded; take one back in to find objects.")
    factor = query.factor if query else _mean_factor(store, said.objects)
    size = query.size if query else np.median([one.box[2:] for one in said.objects], axis=0)
    has_own_pictures = is_draft and said.objects
    ranked = images if has_own_pictures else by_promise(searchable, images, factor, size, store.density)
    lesson = _lesson(store, query.examples if query else (), said, view, ranked, progress)
    return TrainedClass(said.label, train_detector(lesson, progress, is_draft), factor, view)


def _mean_factor(store: Store, regions: Sequence[Region]) -> np.ndarray:
    return rough_mean_factor(
        np.array([store.factor(region) for region in regions[:: len(regions) // 64 + 1]])
    )


def _lesson(
    store: Store,
    asked: Sequence[Example],
    said: Said,
    view: DetectorView,
    ranked: Sequence[Image],
    progress: Progress,
) -> Lesson:
    objects, others = _boxes_by_image(said.objects), _boxes_by_image(said.others)
    examples, given = [], set()
    for one in asked:
        if one.patch or not one.region:
            examples.append(one.patch or Patch.of_preview(one.preview, one.size))
            given |= {one.region.id} if one.region else set()
    examples += _patches(
        store, view, [one for one in said.objects if one.id not in given], said.checked, progress
    )
    # A search of format 1 holds only previews, which must do if its pictures have gone.
    examples = examples or [Patch.of_preview(one.preview, one.size) for one in asked]
    if not examples:
        raise InputError("The pictures that hold the examples cannot be read; rescan the library.")
    # A box of another class may be on the same object, or of a size that is never looked for.
    sizes = [np.sqrt(patch.box[2:].prod()) * patch.scale for patch in examples]
    rivals = [
        one
        for one in said.others
        if min(sizes) / 3 < np.sqrt(one.box.w * one.box.h) < 3 * max(sizes)
        and best_matches([one.box], objects.get(one.image.id, ()), settings.CLASS_OVERLAP)[0] < 0
    ]
    # Pictures with examples come first, but leave room for some in which more can be found.
    own = [image for image in ranked if image.id in objects or image.id in others]
    own = sorted(own, key=lambda image: image.id not in objects)
    checked = [image for image in ranked if image.id in said.checked]
    first = [
        *checked,
        *[image for image in own if image.id not in said.checked][: settings.MOST_TRAINING_TILES // 2],
    ]
    pictures = [
        TrainingPicture(
            partial(_picture_or_none, store, view, image),
            np.reshape(objects.get(image.id, ()), (-1, 4)).astype(float),
            np.reshape(others.get(image.id, ()), (-1, 4)).astype(float),
            image.id in said.checked,
        )
        for image in dict.fromkeys([*first, *_mostly_nearest(ranked)])
    ]
    counterexamples = _patches(store, view, rivals, said.checked, progress)
    return Lesson(examples, counterexamples, pictures, store.descriptor, view.channel_count(store.channels))


def _mostly_nearest(ranked: Sequence[Image]) -> list[Image]:
    """Every fourth comes from the far end, to show the detector pictures that hold none of the thing."""
    count = min(len(ranked), 4 * settings.MOST_TRAINING_TILES)
    step = max(1, len(ranked) // settings.MOST_TRAINING_TILES)
    nearest, farthest = iter(ranked), iter(ranked[::-step])
    mixed = [next(farthest if number % 4 == 2 else nearest) for number in range(count)]
    return [*mixed, *ranked[:count]]


def _boxes_by_image(regions: Iterable[Region]) -> dict[int, list[Box]]:
    boxes = defaultdict(list)
    for region in regions:
        boxes[region.image.id].append(region.box)
    return dict(boxes)


def _patches(
    store: Store, view: DetectorView, regions: Sequence[Region], preferred: set[int], progress: Progress
) -> list[Patch]:
    """Of a bounded, even sample. An object that the picture's edge cuts would teach a wrong shape."""
    whole = [one for one in regions if one.image.contains(Box(*np.add(one.box, (-1, -1, 2, 2)).tolist()))]
    regions = whole if 2 * len(whole) > len(regions) > 4 else regions
    images = sorted(dict.fromkeys(one.image for one in regions), key=lambda image: image.id not in preferred)
    kept = set(images[:_MOST_PICTURES_OF_EXAMPLES])
    regions = [one for one in regions if one.image in kept]
    boxes, patches = _boxes_by_image(regions[:: len(regions) // settings.MOST_EXAMPLES + 1]), []
    for image in images:
        progress(Step(TRAINING))
        if image.id in boxes and (picture := _picture_or_none(store, view, image)):
            patches += [patch_of(store, picture, box) for box in boxes[image.id]]
    return patches


def _picture_or_none(store: Store, view: DetectorView, image: Image) -> Picture | None:
    with suppress(InputError):
        return view.of(store.picture(image))
    return None
