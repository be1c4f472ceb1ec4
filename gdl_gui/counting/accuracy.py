"""How well detections agree with checked pictures that taught the detector nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.base.text import counted
from gdl_gui.regions.overlaps import one_to_one

# A count needs the right object, and not the very same box.
_RIGHT_OVERLAP = 0.3
# With fewer checked objects than this, the figures would say little.
FEWEST_OBJECTS = 10


class Accuracy(NamedTuple):
    # The share of the detections that are objects, and of the objects that are detected.
    precision: float
    recall: float
    # The pictures' count errors, without their signs, summed and divided by the true count.
    count_error: float
    pictures: int
    objects: int

    def __str__(self) -> str:
        return (
            f"precision {self.precision:.0%}, recall {self.recall:.0%}, count error {self.count_error:.0%}, "
            f"on {counted(self.objects, 'object')} in {counted(self.pictures, 'checked picture')}"
        )


def accuracy_of(pictures: Sequence[tuple[np.ndarray, np.ndarray]]) -> Accuracy | None:
    """None if it cannot be told yet. Each picture has its detected boxes and its true ones."""
    detected, objects = np.reshape([list(map(len, pair)) for pair in pictures], (-1, 2)).T
    if (total := int(objects.sum())) < FEWEST_OBJECTS:
        return None
    right = sum(len(one_to_one(*pair, _RIGHT_OVERLAP)) for pair in pictures)
    error = int(np.abs(detected - objects).sum()) / total
    return Accuracy(right / max(int(detected.sum()), 1), right / total, error, len(pictures), total)
