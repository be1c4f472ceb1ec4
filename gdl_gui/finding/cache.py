"""Work on pictures that later searches can use again. It never changes an answer."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from gdl_gui.descriptors.matching import Tightened
from gdl_gui.finding.query import TrainedClass
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_KEPT_OWNERS = 8
_KEPT_DETECTION_BYTES = 64 * 2**20


class Found(NamedTuple):
    """The detections of one picture, down to `least_logit`."""

    # (n, 4) in whole pixels.
    boxes: np.ndarray
    logits: np.ndarray
    # Each one's place among the trained classes.
    classes: np.ndarray
    looks: np.ndarray
    # (n, 0) if they were not described.
    factors: np.ndarray
    least_logit: float
    is_nudged: bool

    def taken(self, rows: np.ndarray) -> "Found":
        return Found._make([*(column[rows] for column in self[:5]), *self[5:]])


@dataclass(eq=False)
class PictureWork:
    # By the box that was fitted.
    fits: dict[Box, Tightened] = field(default_factory=dict)
    found: Found | None = None


# Gives the work on a picture, to be read and added to.
WorkOn = Callable[[Image], PictureWork]


@dataclass
class _Work:
    # Holding it keeps its id from being given to another.
    owner: object
    pictures: dict[tuple[object, ...], PictureWork] = field(default_factory=dict)
    draft: tuple[TrainedClass, ...] = ()


class SearchCache:
    """One for each open library, shared by all threads. It holds the work of the last few searches."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._work: OrderedDict[int, _Work] = OrderedDict()
        # The pictures that hold detections, the oldest first, and the bytes of those.
        self._holding: OrderedDict[PictureWork, int] = OrderedDict()
        self._bytes = 0

    def _of(self, owner: object) -> _Work:
        with self._lock:
            work = self._work.setdefault(id(owner), _Work(owner))
            self._work.move_to_end(id(owner))
            if len(self._work) > _KEPT_OWNERS:
                self._work.popitem(last=False)
            return work

    def for_work(self, owner: object) -> WorkOn:
        """`owner` is a query's examples or its detectors. A picture that has changed starts with nothing."""
        pictures, range_of = self._of(owner).pictures, cache(self._store.intensity_range)

        def work_on(image: Image) -> PictureWork:
            # Only a file's first page has a fingerprint.
            key = image.id, image.fingerprint or image.status, image.rereadings, range_of(image.sample_type)
            return pictures.get(key) or pictures.setdefault(key, PictureWork())

        return work_on

    def draft(
        self, examples: object, train: Callable[[], tuple[TrainedClass, ...]]
    ) -> tuple[TrainedClass, ...]:
        """The draft detector for those examples, trained once."""
        work = self._of(examples)
        work.draft = work.draft or train()
        return work.draft

    def keep(self, work: PictureWork, found: Found | None) -> None:
        """The oldest detections make room for these."""
        with self._lock:
            work.found, size = found, 1000 + (sum(column.nbytes for column in found[:5]) if found else 0)
            self._bytes += size - self._holding.pop(work, 0)
            self._holding[work] = size
            while self._bytes > _KEPT_DETECTION_BYTES:
                oldest, freed = self._holding.popitem(last=False)
                oldest.found, self._bytes = None, self._bytes - freed
