"""Boxes an object by its own extent, where its colours set it apart from what lies around it.

A covariance says what a box contains, but hardly how much of it: on a larger specimen the nearest box is a
part of it. So a logistic model learns to tell the query's pixels from its surroundings', and a hit's box is
the rectangle that holds the most of the former and the least of the latter.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.descriptors.appearance import logarithms, opponent_colours
from gdl_gui.descriptors.picture import Picture, as_colour

# Pixels are looked at in the pyramid level where the query is between one and two times this wide.
_WORKING_SIDE = 24
_RIDGE, _NEWTON_STEPS = 0.2, 6
# An object stands out only if few of the pixels around it, and most within it, look like it.
_MOST_AROUND, _LEAST_WITHIN = 0.08, 0.6
_SMALLEST, _LARGEST = 0.35, 2.8
_QUERY_SIZE_SHARE = 0.25
_MOST_STRETCH = 1.5


class ColourModel(NamedTuple):
    # Of the three logarithmic colours, and a constant.
    weights: np.ndarray
    # The query's width and height over those of the rectangle found in it: how loosely the user draws.
    margins: np.ndarray

    def fit(self, picture: Picture, box: np.ndarray, size: np.ndarray) -> np.ndarray | None:
        """The (left, top, right, bottom) of the object at `box`, if any, for a query of that size."""
        # The second look is centred on the object, which the first may have seen only in part.
        for _ in range(2):
            patch = _Patch(picture, box, size, box[2:] / 2 + size)
            if (found := patch.best_rectangle(patch.likeness(self.weights))) is None:
                return None
            box = np.concatenate([found[:2], found[2:] - found[:2]])
        sides = (box[2:] * self.margins) ** (1 - _QUERY_SIZE_SHARE) * size**_QUERY_SIZE_SHARE
        # Two objects side by side would come out as one long one.
        if sides.max() / sides.min() > _MOST_STRETCH * size.max() / size.min():
            return None
        return np.concatenate([box[:2] + (box[2:] - sides) / 2, box[:2] + (box[2:] + sides) / 2])


def learn_colour_model(picture: Picture, box: np.ndarray) -> ColourModel | None:
    """None for a box on a texture, or on one of a crowd of like things."""
    patch = _Patch(picture, box, box[2:], 1.1 * box[2:])
    left, top, right, bottom = patch.start
    rows, columns = np.indices(patch.colours.shape[:2]) + 0.5
    across, down = (2 * columns - left - right) / (right - left), (2 * rows - top - bottom) / (bottom - top)
    within, around = np.hypot(across, down) < 0.85, np.maximum(abs(across), abs(down)) > 1
    if within.sum() < 20 or around.sum() < within.sum():
        return None
    weights = _logistic(patch.colours[within | around], within[within | around])
    likeness = patch.likeness(weights)
    if np.mean(likeness[around] > 0) > _MOST_AROUND or np.mean(likeness[within] > 0) < _LEAST_WITHIN:
        return None
    found = patch.best_rectangle(likeness)
    return None if found is None else ColourModel(weights, box[2:] / (found[2:] - found[:2]))


def _logistic(samples: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Both classes weigh the same."""
    mean, spread = samples.mean(axis=0), samples.std(axis=0) + 1e-3
    design = np.column_stack([(samples - mean) / spread, np.ones(len(samples))])
    shares = 0.5 / np.where(inside, inside.sum(), (~inside).sum())
    weights, ridge = np.zeros(4), np.diag([_RIDGE] * 3 + [1e-9])
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(design @ weights / 2)) / 2
        gradient = design.T @ (shares * (chances - inside)) + ridge @ weights
        weights -= np.linalg.solve(design.T * (shares * chances * (1 - chances)) @ design + ridge, gradient)
    return np.append(weights[:3] / spread, weights[3] - weights[:3] / spread @ mean)


class _Patch:
    """The pixels within `reach` of a box's centre."""

    def __init__(self, picture: Picture, box: np.ndarray, size: np.ndarray, reach: np.ndarray) -> None:
        level = max(0, int(math.log2(math.sqrt(size.prod()) / _WORKING_SIDE)))
        self._scale, centre = 2**level, box[:2] + box[2:] / 2
        self._corner = np.maximum((centre - reach) // self._scale, 0).astype(np.int64)
        (left, top), (right, bottom) = self._corner, (centre + reach).astype(np.int64) // self._scale + 1
        crop = as_colour(picture.unit_crop(level, slice(top, bottom), slice(left, right)))
        self.colours = opponent_colours(logarithms(crop))
        self.start = (np.array([box[:2], box[:2] + box[2:]]) / self._scale - self._corner).ravel()
        self._size = size / self._scale

    def likeness(self, weights: np.ndarray) -> np.ndarray:
        """From −1 to 1."""
        return np.tanh((self.colours @ weights[:3] + weights[3]) / 2)

    def best_rectangle(self, likeness: np.ndarray) -> np.ndarray | None:
        """By turns the best columns and the best rows, each overlapping the last. None if it runs on."""
        least, extent = self._size * _SMALLEST, likeness.shape[::-1]
        left, top, right, bottom = np.clip(self.start.round(), 0, extent * 2).astype(np.int64)
        if right <= left or bottom <= top:
            return None
        # It starts from the likest spot in the box, which may be mostly ground.
        blurred = cv2.blur(likeness, np.maximum(least, 1).astype(int).tolist())
        spot = np.add(cv2.minMaxLoc(blurred[top:bottom, left:right])[3], (left, top))
        corners = np.clip([spot - least / 2, spot + least / 2 + 1], 0, extent).astype(np.int64)
        integral = cv2.integral(likeness)
        for axis, table in ((0, integral), (1, integral.T)) * 2:
            near, far = corners[:, 1 - axis]
            gain, corners[:, axis] = _best_run(table[far] - table[near], corners[:, axis], least[axis])
        if gain <= 0 or (corners[1] - corners[0] > _LARGEST * self._size).any():
            return None
        return ((corners + self._corner) * self._scale).ravel()


def _best_run(running_sums: np.ndarray, run: np.ndarray, least: float) -> tuple[float, tuple[int, int]]:
    """The greatest sum of a run that overlaps the one given and is at least that long, and its ends."""
    starts, stops = np.arange(run[1])[:, None], np.arange(run[0] + 1, len(running_sums))
    gains = np.where(stops - starts >= least, running_sums[stops] - running_sums[starts], -np.inf)
    first, last = divmod(int(gains.argmax()), len(stops))
    return gains[first, last], (first, stops[last])
