"""What a detector learns from, and what it answers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.features import FACTOR_LENGTH
from gdl_gui.finding.detector.patches import Patch
from gdl_gui.regions.suppression import suppress_overlaps


class TrainingPicture(NamedTuple):
    # It gives None for a picture that can no longer be read.
    load: Callable[[], Picture | None]
    # (n, 4) boxes that are the thing sought, and (m, 4) that are known not to be.
    objects: np.ndarray
    others: np.ndarray
    # Whether `objects` are all that there are.
    is_checked: bool


class Lesson(NamedTuple):
    """For one class."""

    examples: Sequence[Patch]
    counterexamples: Sequence[Patch]
    # The most instructive first. Only the first few are loaded.
    pictures: Sequence[TrainingPicture]
    descriptor: Descriptor
    channels: int

    @property
    def size(self) -> float:
        """Of a typical example, in pixels."""
        return float(np.exp(np.mean([np.log(one.box[2:] * one.scale) for one in self.examples])))


class Detections(NamedTuple):
    """Those of one picture, surest first."""

    # (n, 4), fractional, within the picture.
    boxes: np.ndarray
    # Of each one's confidence, so the threshold chosen for the user is at 0.
    logits: np.ndarray
    # The logarithm of each one's covariance, as a vector. Look-alikes are near.
    looks: np.ndarray

    @staticmethod
    def without_looks(boxes: np.ndarray, logits: np.ndarray) -> "Detections":
        return Detections(boxes, logits, np.zeros((len(logits), FACTOR_LENGTH), np.float32))

    def taken(self, rows: np.ndarray) -> "Detections":
        return Detections(*(column[rows] for column in self))


def suppress_detections(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The rows of (n, 4) `boxes` that stay, one for each object, highest score first."""
    return suppress_overlaps(
        boxes, scores, over_union=settings.DETECTION_OVERLAP, over_smaller=settings.DETECTION_INSIDE
    )


class Detector(Protocol):
    def detect(self, picture: Picture, progress: Progress) -> Detections:
        """It depends on that picture alone. Any number of threads may call it at once."""
