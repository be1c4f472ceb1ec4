"""Runs trained detectors over pictures, here or on a cluster, and describes what they find."""

from collections.abc import Generator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.base.threads import results_in_order, serial_blas, watched_pool
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.picture import IntensityRange, Picture
from gdl_gui.finding.cache import Found, SearchCache
from gdl_gui.finding.detector import settings
from gdl_gui.finding.query import TrainedClass
from gdl_gui.formats.images import read_image
from gdl_gui.indexing.tasks import described_factors
from gdl_gui.indexing.workers import check_worker, load_of
from gdl_gui.regions.boxes import corners_of, whole_boxes
from gdl_gui.regions.records import Image
from gdl_gui.regions.suppression import suppress_overlaps
from gdl_gui.spd.geometry import distances_from
from gdl_gui.storage.store import Store

# In steps of a sixteenth of the box: none, each shift, and growing or shrinking on every side.
_NUDGES = np.array([*((x, y, 0, 0) for x in (0, -1, 1) for y in (0, -1, 1)), (-1, -1, 2, 2), (1, 1, -2, -2)])
_SUREST_WITHIN = 4.0


class LookingTask(NamedTuple):
    """The same for every picture."""

    trained: tuple[TrainedClass, ...]
    least_logit: float
    # With none, what is found is not described.
    descriptor: Descriptor | None = None
    # For a geodesic search: the surest boxes are moved a little, if that brings them nearer.
    nudges: bool = False

    def is_answered_by(self, found: Found) -> bool:
        """Whether what the same detectors found for another task holds all that this one asks for."""
        has_factors = self.descriptor is None or found.factors.shape[1] > 0
        return has_factors and found.least_logit <= self.least_logit and found.is_nudged == self.nudges


def look_at(
    store: Store,
    cache: SearchCache,
    task: LookingTask,
    images: Sequence[Image],
    progress: Progress,
    executor: Executor | None = None,
) -> Generator[tuple[Image, Found | None], None, None]:
    """What is in each picture, in the order given, or None for one that cannot be read."""
    work_on = cache.for_work(task.trained)

    def known(image: Image) -> Found | None:
        found = work_on(image).found
        return found if found and task.is_answered_by(found) else None

    with serial_blas(), watched_pool() as (pool, watch):

        def look_here(image: Image) -> Found | None:
            try:
                return known(image) or _look(task, store.picture(image), watch)
            except InputError:
                return None

        def submit(image: Image) -> Future[Found | None]:
            if not executor or known(image):
                return pool.submit(look_here, image)
            ends = store.intensity_range(image.sample_type)
            return executor.submit(_look_elsewhere, task, image.file, image.page, ends, version("gdl-gui"))

        outcomes = results_in_order(
            submit, images, lambda one: load_of(one, executor), "Looking at pictures", progress
        )
        with closing(outcomes):
            for image, found in zip(images, outcomes, strict=True):
                cache.keep(work_on(image), found)
                yield image, found and found.taken(found.logits >= task.least_logit)


def _look_elsewhere(
    task: LookingTask, file: Path, page: int, ends: IntensityRange | None, wanted: str
) -> Found | None:
    check_worker(file, version("gdl-gui"), wanted)
    try:
        picture = Picture(read_image(file, page), ends)
    except InputError:
        return None
    with serial_blas():
        return _look(task, picture, silent)


def _look(task: LookingTask, picture: Picture, progress: Progress) -> Found:
    each = [one.detector.detect(one.view.of(picture), progress) for one in task.trained]
    classes = np.repeat(np.arange(len(each)), [len(found.logits) for found in each])
    boxes, logits, looks = map(np.concatenate, zip(*each, strict=True))
    kept = suppress_overlaps(boxes, logits, over_union=settings.CLASS_OVERLAP)
    kept = kept[logits[kept] >= task.least_logit]
    size = picture.width, picture.height
    whole, logits = whole_boxes(corners_of(boxes[kept]), *size), logits[kept]
    columns = logits, classes[kept], looks[kept]
    if task.descriptor is None:
        return Found(whole, *columns, np.empty((len(kept), 0)), task.least_logit, False)
    # Each of the surest is described at every nudge, in one pass with the others.
    nudged = np.flatnonzero(task.nudges & (logits > max(0, logits.max(initial=0) - _SUREST_WITHIN)))
    steps = np.maximum(whole[nudged, 2:] // 16, 1)
    moved = whole[nudged, None] + _NUDGES * np.tile(steps, 2)[:, None]
    tried = whole_boxes(corners_of(moved.reshape(-1, 4)), *size)
    factors = described_factors(task.descriptor, picture, np.vstack([whole, tried]), progress)
    if len(nudged):
        distances = distances_from(task.trained[0].factor, factors[len(whole) :]).reshape(len(nudged), -1)
        best = distances.argmin(axis=1) + len(_NUDGES) * np.arange(len(nudged))
        whole[nudged], factors[nudged] = tried[best], factors[len(whole) + best]
    return Found(whole, *columns, factors[: len(whole)].copy(), task.least_logit, task.nudges)
