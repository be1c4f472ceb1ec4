"""Chooses the score from which a detection counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.finding.detector import settings
from gdl_gui.regions.overlaps import best_matches

_THRESHOLDS = np.arange(-9, 6, 0.25)
_SMOOTHING = 1.2
# With no score within this many smoothing widths, a threshold is in a gap, however large the crowds are.
_CLEAR = 1.15
# Floors under the density, as shares of the count: in a gap between two crowds, and below the last crowd.
_IN_A_GAP, _BELOW_ALL = 1e-4, 0.02
# A floor under the mistakes on checked pictures, as a share of their objects.
_FLAWLESS = 0.05
_FEW, _HOPELESS = 4, -15
# A threshold above 0 must leave at least so many detections.
_FEWEST_COUNTED = 8
_RIGHT_OVERLAP = 0.3


class Checked(NamedTuple):
    """The detections on a checked tile, and the objects that are really there."""

    boxes: np.ndarray
    scores: np.ndarray
    objects: np.ndarray


def choose_threshold(scores: np.ndarray, checked: Sequence[Checked]) -> float:
    """Where scores are sparsest, between the objects and the clutter, and where checked pictures agree.

    Those alone would mislead, since the detector was trained on them.

    scores: (n,), of the detections on all the training tiles.
    checked: those of the tiles whose objects are all known; there may be none.
    """
    margins = (scores - _THRESHOLDS[:, None]) / _SMOOTHING
    density, above = np.exp(-(margins**2) / 2).sum(axis=1) / _SMOOTHING / 2.5, (margins > 0).sum(axis=1)
    density[np.abs(margins).min(axis=1, initial=np.inf) > _CLEAR] = 0
    # A few stragglers and a few hopeless candidates do not add up to a crowd of clutter.
    hopeless = int((scores < _HOPELESS).sum())
    is_last = np.maximum(len(scores) - above - hopeless, hopeless) < 0.05 * above + _FEW
    costs = np.log(density + np.where(is_last, _BELOW_ALL, _IN_A_GAP) * np.maximum(above, _FEW))
    # There is always room above the best, but that is no gap.
    costs[(above < _FEWEST_COUNTED) & (_THRESHOLDS > 0)] = np.inf
    usual, pull = settings.USUAL_THRESHOLD
    if objects := sum(len(one.objects) for one in checked):
        usual, pull = settings.USUAL_CHECKED_THRESHOLD
        own, is_right = (
            np.concatenate([one.scores for one in checked]),
            np.concatenate(list(map(_are_right, checked))),
        )
        counted = (1 + np.tanh((own - _THRESHOLDS[:, None]) / _SMOOTHING)) / 2
        mistakes = objects + counted @ np.where(is_right, -1, 1)
        costs += np.log(mistakes / objects + _FLAWLESS)
    return float(_THRESHOLDS[np.argmin(costs + pull * (_THRESHOLDS - usual) ** 2)])


def _are_right(checked: Checked) -> np.ndarray:
    """Each object makes one detection right."""
    return np.isin(
        np.arange(len(checked.boxes)), best_matches(checked.objects, checked.boxes, _RIGHT_OVERLAP)
    )
