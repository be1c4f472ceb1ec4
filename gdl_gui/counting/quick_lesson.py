"""Passes a picture's corrections on to its look-alikes there, without waiting for the next teaching."""

from collections.abc import Sequence

import numpy as np

from gdl_gui.finding.cache import Found
from gdl_gui.regions.boxes import SAME_OBJECT, Box
from gdl_gui.regions.overlaps import best_matches

# A corrected detection should have had a logit this far on the right side. No correction counts for more
# than the second figure, since a sure detection may be removed for a reason that cannot be seen.
_MARGIN, _MOST_SHIFT = 1.0, 3.0
# Likeness falls by e over this share of the picture's median squared distance, and over this logarithm of
# the ratio of sizes.
_REACH, _SIZE_REACH = 0.4, 0.5
# The weight of the detector's own opinion, beside that of an exact look-alike's correction.
_STUBBORNNESS = 0.5
_MOST_CORRECTIONS, _SAMPLED = 64, 128


def corrected_logits(found: Found, right: Sequence[Box], wrong: Sequence[Box]) -> np.ndarray:
    """For one class's detections, given the boxes that the user says are of that class, and are not."""
    logits = found.logits
    if len(logits) < 2 or not (right or wrong):
        return logits
    is_right, is_wrong = (best_matches(found.boxes, own, SAME_OBJECT) >= 0 for own in (right, wrong))
    shifts = np.where(is_right, np.maximum(_MARGIN - logits, 0), is_wrong * np.minimum(-_MARGIN - logits, 0))
    rows = np.argsort(-np.abs(shifts), kind="stable")[: min(np.count_nonzero(shifts), _MOST_CORRECTIONS)]
    sample = found.looks[:: len(logits) // _SAMPLED + 1]
    if not len(rows) or not (usual := np.median(_squared_distances(sample, sample))) > 1e-6:
        return logits
    sizes = np.log(found.boxes[:, 2:].prod(axis=1, keepdims=True)) / 2
    likeness = np.exp(
        -_squared_distances(found.looks, found.looks[rows]) / (_REACH * usual)
        - np.square((sizes - sizes[rows].T) / _SIZE_REACH)
    )
    return logits + likeness @ shifts[rows].clip(-_MOST_SHIFT, _MOST_SHIFT) / (
        likeness.sum(axis=1) + _STUBBORNNESS
    )


def _squared_distances(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    vectors, others = vectors.astype(float), others.astype(float)
    return np.square(vectors).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * vectors @ others.T
