"""A box on a texture holds no object to centre on. More of it is found by geodesic distance alone."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.appearance import Appearance
from gdl_gui.descriptors.matching import sweep
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.examples import specimen_of
from gdl_gui.finding.detector.features import covariance_factors
from gdl_gui.finding.detector.lesson import Detections, Lesson
from gdl_gui.finding.detector.likeness import pixels_within
from gdl_gui.finding.detector.patches import Colours, Patch
from gdl_gui.regions.boxes import SAME_PLACE, clipped_boxes
from gdl_gui.regions.suppression import suppress_overlaps
from gdl_gui.spd.factors import factorize
from gdl_gui.spd.geometry import distance_table, distances_from, rough_mean_factor

_EXAMPLES_ASKED = 8
_BESIDE = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
# A spiral of shifts, from a third of the box to beyond it.
_SHIFTS = np.linspace(0.35, 1.3, 24) * np.array([np.cos(2.4 * np.arange(24)), np.sin(2.4 * np.arange(24))])
_LOGIT_PER_LOG_DISTANCE = 6


class TextureDetector(NamedTuple):
    descriptor: Appearance
    size: np.ndarray
    # Packed factors: the examples' mean, then each counterexample's.
    factors: np.ndarray
    # The distance up to which a box is of the same texture.
    reach: float

    def detect(self, picture: Picture, progress: Progress) -> Detections:
        found = Detections.without_looks(
            *sweep(self.descriptor, self._logits, self.size, picture, self.size / 2, progress).listed()
        )
        return found.taken(suppress_overlaps(found.boxes, found.logits, over_smaller=SAME_PLACE))

    def _logits(self, factors: np.ndarray) -> np.ndarray:
        distances = distance_table(factors, self.factors) + 1e-3
        return _LOGIT_PER_LOG_DISTANCE * np.log(
            distances[:, 1:].min(axis=1, initial=self.reach + 1e-3) / distances[:, 0]
        )


def texture_detector(lesson: Lesson) -> TextureDetector | None:
    """None unless moving the examples' boxes hardly changes what they hold."""
    descriptor = Appearance(lesson.channels)
    examples = lesson.examples[:: len(lesson.examples) // _EXAMPLES_ASKED + 1]
    beside = np.array([_distance_beside(descriptor, patch) for patch in examples])
    shifted = [_distance_when_shifted(patch, lesson.channels) for patch in examples]
    if np.median(beside * shifted) >= settings.TEXTURE_CHANGE or np.median(shifted) >= settings.TEXTURE_SHIFT:
        return None
    own = _factors(descriptor, examples)
    mean = rough_mean_factor(own)
    reach = settings.TEXTURE_REACH * np.hypot(np.median(beside), distances_from(mean, own).max())
    size = np.exp(np.mean([np.log(patch.box[2:] * patch.scale) for patch in examples], axis=0))
    factors = np.vstack([mean, *_factors(descriptor, lesson.counterexamples[-_EXAMPLES_ASKED:])])
    return TextureDetector(descriptor, size.round(), factors, float(reach))


def _described(descriptor: Appearance, patch: Patch, boxes: np.ndarray) -> np.ndarray:
    picture = patch.picture
    last = (picture.width - 1, picture.height - 1)
    whole = np.hstack([boxes[:, :2].round().clip(0, last), np.ceil(boxes[:, 2:])])
    return factorize(descriptor.describe(picture, clipped_boxes(whole, picture.width, picture.height)))


def _factors(descriptor: Appearance, patches: Sequence[Patch]) -> np.ndarray:
    return np.array([_described(descriptor, patch, patch.box[None])[0] for patch in patches])


def _distance_beside(descriptor: Appearance, patch: Patch) -> float:
    """The median to the eight boxes round the example; infinite for a cut-out, which has no surroundings."""
    size, extent = patch.box[2:], np.array(patch.pixels.shape[1::-1])
    corners = (patch.box[:2] + _BESIDE * size).clip(0, np.maximum(extent - size, 0))
    corners = corners[(np.abs(corners - patch.box[:2]) > 0.7 * size).any(axis=1)]
    if not len(corners):
        return np.inf
    factors = _described(descriptor, patch, np.array([patch.box, *([*corner, *size] for corner in corners)]))
    return float(np.median(distances_from(factors[0], factors[1:])))


def _distance_when_shifted(patch: Patch, channels: int) -> float:
    """By the detector's own covariance, which also says how far from the centre things lie."""
    scene, shape = specimen_of(patch, Colours.suited_to([patch], patch.picture, channels))
    shifted = np.repeat(shape, _SHIFTS.shape[1], axis=0)
    shifted[:, ellipses.CENTRE] += (ellipses.matrices(shape)[0] @ _SHIFTS).T
    factors = covariance_factors(pixels_within(scene, np.vstack([shape, shifted])))
    return float(np.median(distances_from(factors[0], factors[1:]))) + 1e-3
