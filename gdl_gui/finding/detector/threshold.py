"""Chooses the score from which a detection counts."""

import numpy as np

from gdl_gui.finding.detector import settings

_STEP, _SMOOTHING = 0.125, 1.0


def steadiest_threshold(scores: np.ndarray) -> float:
    """Where the count is least sensitive to the threshold: in the gap between objects and clutter, if any."""
    thresholds = np.arange(*settings.THRESHOLD_RANGE, _STEP)
    above = (scores - thresholds[:, None]) / _SMOOTHING
    density = np.exp(-(above**2) / 2).sum(axis=1) / (_SMOOTHING * np.sqrt(2 * np.pi))
    sensitivity = density / ((above > 0).sum(axis=1) + 1)
    return float(
        thresholds[
            np.argmin(sensitivity + settings.THRESHOLD_PULL * (thresholds - settings.USUAL_THRESHOLD) ** 2)
        ]
    )
