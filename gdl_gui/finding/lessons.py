"""Gathers what a query and its library can teach a detector."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
from gdl_gui.finding.promise import by_promise
from gdl_gui.finding.query import Query, TrainedClass
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.records import Image, Region
from gdl_gui.spd.geometry import distances_from, rough_mean_factor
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
    every = saved_boxes(snapshot)
    if not (own := [region for region in every if region.label == label]):
        labels = {region.label for region in every if region.label}
        raise InputError(f"No box has the label {label!r}; {choices_for(label, labels)}")
    return own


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
    every, checks = saved_boxes(snapshot), store.labels.checks.labels_by_image()
    # A trained detector needs no boxes, so it can be applied to a library that has none.
    classes = [
        [region for region in every if region.label == label] if query.trained else saved_as(snapshot, label)
        for label in query.labels
    ]
    if right:
        means = np.array(
            [one.factor for one in query.trained] or [_mean_factor(store, own) for own in classes]
        )
        for region in (region for region in right if not region.label):
            classes[np.argmin(distances_from(store.factor(region), means))].append(region)
    return [
        Said(
            label,
            own,
            wrong + [region for region in every if region.label and region.label != label],
            {image for image, labels in checks.items() if label in labels},
        )
        for label, own in zip(query.labels, classes, strict=True)
    ]


def train_classes(
    store: Store, searchable: Searchable, query: Query, progress: Progress, is_draft: bool = False
) -> tuple[TrainedClass, ...]:
    """Filters play no part in it, so they never change what is found in a picture."""
    snapshot, trained = searchable.snapshot, []
    images = [image for image in snapshot.images.values() if image.is_usable]
    for said in what_was_said(store, snapshot, query):
        factor = _mean_factor(store, said.objects) if query.labels else query.factor
        size = np.median([one.box[2:] for one in said.objects], axis=0) if query.labels else query.size
        has_own_pictures = is_draft and said.objects
        ranked = images if has_own_pictures else by_promise(searchable, images, factor, size, store.density)
        lesson = _lesson(store, query, said, ranked, progress)
        trained.append(TrainedClass(said.label, train_detector(lesson, progress, is_draft), factor))
    return tuple(trained)


def _mean_factor(store: Store, regions: Sequence[Region]) -> np.ndarray:
    return rough_mean_factor(
        np.array([store.factor(region) for region in regions[:: len(regions) // 64 + 1]])
    )


def _lesson(store: Store, query: Query, said: Said, ranked: Sequence[Image], progress: Progress) -> Lesson:
    objects, others = _boxes_by_image(said.objects), _boxes_by_image(said.others)
    examples, given = [], set()
    for one in () if query.labels else query.examples:
        if one.patch or not one.region:
            examples.append(one.patch or Patch.of_preview(one.preview, one.size))
            given |= {one.region.id} if one.region else set()
    examples += _patches(store, [one for one in said.objects if one.id not in given], said.checked, progress)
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
            partial(_picture_or_none, store, image),
            np.reshape(objects.get(image.id, ()), (-1, 4)).astype(float),
            np.reshape(others.get(image.id, ()), (-1, 4)).astype(float),
            image.id in said.checked,
        )
        for image in dict.fromkeys([*first, *_mostly_nearest(ranked)])
    ]
    return Lesson(
        examples, _patches(store, rivals, said.checked, progress), pictures, store.descriptor, store.channels
    )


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


def _patches(store: Store, regions: Sequence[Region], preferred: set[int], progress: Progress) -> list[Patch]:
    """Of a bounded, even sample. An object that the picture's edge cuts would teach a wrong shape."""
    whole = [one for one in regions if one.image.contains(Box(*np.add(one.box, (-1, -1, 2, 2)).tolist()))]
    regions = whole if 2 * len(whole) > len(regions) > 4 else regions
    images = sorted(dict.fromkeys(one.image for one in regions), key=lambda image: image.id not in preferred)
    kept = set(images[:_MOST_PICTURES_OF_EXAMPLES])
    regions = [one for one in regions if one.image in kept]
    boxes, patches = _boxes_by_image(regions[:: len(regions) // settings.MOST_EXAMPLES + 1]), []
    for image in images:
        progress(Step(TRAINING))
        if image.id in boxes and (picture := _picture_or_none(store, image)):
            patches += [patch_of(store, picture, box) for box in boxes[image.id]]
    return patches


def _picture_or_none(store: Store, image: Image) -> Picture | None:
    with suppress(InputError):
        return store.picture(image)
    return None
