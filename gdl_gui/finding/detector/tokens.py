"""What `semantic`'s tokens add: they know what a thing is, though hardly where it ends."""

from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.semantic.descriptor import Semantic
from gdl_gui.descriptors.semantic.grids import unit_length
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.lesson import Detections, suppress_detections

# Likeness is interpolated this much more finely than the tokens lie.
_FINER = 4
_SURROUND_WEIGHT = 0.5
_LEAST_PEAK = 0.08
# A whole object is a better answer than a scrap of one, up to this many tokens.
_AREA_WEIGHT, _LARGE_AREA = 0.03, 30
_LOGIT_PER_LIKENESS = 15


class TokenGrid(NamedTuple):
    # (rows, columns, coordinates), of unit length. Without `semantic` there are no coordinates.
    tokens: np.ndarray
    # A token's width and height in pixels.
    step: np.ndarray

    def at(self, boxes: np.ndarray) -> np.ndarray:
        """(n, coordinates), interpolated at the boxes' centres."""
        last = np.array(self.tokens.shape[1::-1]) - 1
        places = ((boxes[:, :2] + boxes[:, 2:] / 2) / self.step - 0.5).clip(0, last)
        (left, top), (right, bottom) = places.astype(int).T, np.ceil(places).astype(int).T
        across, down = (places % 1).astype(np.float32).T[:, :, None]
        upper, lower = (
            self.tokens[row, left] * (1 - across) + self.tokens[row, right] * across for row in (top, bottom)
        )
        return unit_length(upper * (1 - down) + lower * down)

    def signature(self, box: np.ndarray) -> np.ndarray:
        """The unit vector that tells the thing in a box from its surroundings."""
        inside, margin = self._covered(box), max(0.25 * np.sqrt(box[2] * box[3]), self.step[0])
        around = self._covered(box + margin * np.array([-1, -1, 2, 2])) * (inside < 0.1)
        around /= max(around.sum(), 1)
        background, weights = np.tensordot(around, self.tokens, 2), inside
        # Tokens that are more like the surroundings than like the thing are the box's empty corners.
        for _ in range(2):
            likeness = self.tokens @ (np.tensordot(weights / weights.sum(), self.tokens, 2) - background)
            low, high = (likeness * around).sum(), likeness[inside > 0].max()
            weights = inside * ((likeness - low) / max(high - low, 1e-6)).clip(0.01, 1) ** 2
        return unit_length(
            np.tensordot(weights / weights.sum(), self.tokens, 2) - _SURROUND_WEIGHT * background
        )

    def _covered(self, box: np.ndarray) -> np.ndarray:
        """The share of each token that lies in the box."""
        near, far = box[:2] / self.step, (box[:2] + box[2:]) / self.step
        edges = (np.arange(count + 1) for count in self.tokens.shape[1::-1])
        columns, rows = (np.diff(own.clip(near[axis], far[axis])) for axis, own in enumerate(edges))
        return np.outer(rows, columns).astype(np.float32)


class TokenSource(NamedTuple):
    descriptor: Descriptor
    # Of the things sought, in pixels.
    size: float

    def grid(self, picture: Picture) -> TokenGrid:
        tokens = np.empty((1, 1, 0), np.float32)
        if isinstance(self.descriptor, Semantic):
            tokens = self.descriptor.tokens(picture, self.size)
        return TokenGrid(tokens, np.divide((picture.width, picture.height), tokens.shape[1::-1]))


class GrowingDetector(NamedTuple):
    """For things of one kind but any shape, as in photographs: each is grown from a peak of likeness."""

    source: TokenSource
    signature: np.ndarray
    # (n, coordinates): a thing that is more like one of these is held against it.
    counter_signatures: np.ndarray

    def detect(self, picture: Picture, progress: Progress) -> Detections:
        return self.grown(self.source.grid(picture))

    def grown(self, grid: TokenGrid) -> Detections:
        """`detect`, for a picture whose tokens are at hand."""
        likeness = grid.tokens @ self.signature
        smooth = _smoothed(likeness)
        least = max(_LEAST_PEAK, smooth.max() / 2)
        peaks = np.argwhere(smooth >= np.maximum(cv2.dilate(smooth, np.ones((3, 3), np.uint8)), least))
        boxes, scores = np.empty((len(peaks), 4)), np.empty(len(peaks))
        for number, (row, column) in enumerate(peaks.tolist()):
            box, shares = _region(grid.tokens, likeness, row, column)
            mean = unit_length(np.tensordot(shares, grid.tokens, 2))
            own = mean @ self.signature
            boxes[number] = box * np.tile(grid.step, 2)
            scores[number] = (own + smooth[row, column]) / 2 + _AREA_WEIGHT * np.log(
                min(shares.sum() / _LARGE_AREA, 1)
            )
            scores[number] -= (self.counter_signatures @ mean).max(initial=own) - own
        found = Detections.without_looks(boxes, _LOGIT_PER_LIKENESS * (scores - settings.GROWN_THRESHOLD))
        return found.taken(suppress_detections(found.boxes, found.logits))


def _smoothed(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (3, 3), 0.7)


def _region(tokens: np.ndarray, likeness: np.ndarray, row: int, column: int) -> tuple[np.ndarray, np.ndarray]:
    """The box, in tokens, of what hangs together with a peak, and the share of each token in it."""
    near = slice(max(row - 2, 0), row + 3), slice(max(column - 2, 0), column + 3)
    rows, columns = np.indices(likeness.shape)[:, *near]
    weights = (
        np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 2.9) * np.maximum(likeness[near], 0) ** 2
    )
    kinship = tokens @ np.tensordot(weights.astype(np.float32), tokens[near], 2)
    mixed = sum(
        share * values / max(_smoothed(values)[row, column], 1e-6)
        for share, values in ((1 - settings.OWN_LIKENESS, likeness), (settings.OWN_LIKENESS, kinship))
    )
    mask = (cv2.resize(np.asarray(mixed), None, fx=_FINER, fy=_FINER) > settings.GROWN_LEVEL).astype(np.uint8)
    seed = (column * _FINER + _FINER // 2, row * _FINER + _FINER // 2)
    mask[seed[::-1]] = 1
    box = cv2.floodFill(mask, None, seed, (2,))[3]
    shares = cv2.resize((mask == 2).astype(np.float32), likeness.shape[::-1], interpolation=cv2.INTER_AREA)
    corner, sides = np.divide(box[:2], _FINER), np.divide(box[2:], _FINER)
    trim = np.minimum(settings.TOKEN_BLEED, sides / 4)
    return np.concatenate([corner + trim, sides - 2 * trim]), shares
