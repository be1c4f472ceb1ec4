"""What all descriptors share: features of the whole picture, summed over a box."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from gdl_gui.base.lanes import DOUBLES, aligned_zeros, padded
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.moments import add_moments, to_descriptors
from gdl_gui.descriptors.picture import Picture

_TILE = 768


class Descriptor(ABC):
    """A box of size √(wh) up to `full_detail` is described at full resolution. A larger one blends the two
    pyramid levels around its size, so the matrix changes smoothly with the box and depends on nothing else.
    """

    name: str
    # Raised whenever the matrices change, so that stored ones are rebuilt.
    version: int
    feature_names: tuple[str, ...]
    ridges: np.ndarray
    # With weights, the weighted mean is embedded and the matrix gains a row.
    mean_weights: np.ndarray | None = None
    full_detail: int
    # How far a pixel's features reach.
    halo: int

    @abstractmethod
    def features(self, crop: np.ndarray, left: int, top: int) -> np.ndarray:
        """(features, h, w) float32 for an (h, w, C) crop whose corner is at (left, top)."""

    @property
    def side(self) -> int:
        return len(self.feature_names) + (self.mean_weights is not None)

    @property
    def fingerprint(self) -> str:
        return f"{self.name}-v{self.version}-{self.side}x{self.side}"

    def describe(self, picture: Picture, boxes: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """(n, p, p) for (n, 4) boxes that lie within the picture."""
        matrices = np.zeros((len(boxes), self.side, self.side))
        heights = self.pyramid_height(boxes[:, 2], boxes[:, 3])
        for level in np.unique([np.floor(heights), np.ceil(heights)]).astype(int).tolist():
            chosen = np.flatnonzero(np.abs(heights - level) < 1)
            rectangles = _at_level(boxes[chosen], level, picture)
            shares = 1 - np.abs(heights[chosen, None, None] - level)
            matrices[chosen] += shares * self.finish(
                self.sums(picture, level, rectangles, progress), rectangles
            )
        return matrices

    def pyramid_height(self, widths: np.ndarray, heights: np.ndarray) -> np.ndarray:
        return np.maximum(np.log2(widths * heights / self.full_detail**2) / 2, 0)

    def sums(
        self, picture: Picture, level: int, rectangles: np.ndarray, progress: Progress = silent
    ) -> np.ndarray:
        """The moments over (left, top, right, bottom) rectangles of one level, gathered tile by tile."""
        side = padded(len(self.feature_names) + 1, DOUBLES)
        sums = aligned_zeros((len(rectangles), side, side), np.float64)
        for targets, parts in _by_tile(rectangles):
            progress(Step("Describing"))
            left, top = np.maximum(parts[:, :2].min(axis=0) - self.halo, 0).tolist()
            right, bottom = (parts[:, 2:].max(axis=0) + self.halo).tolist()
            area = (level, slice(top, bottom), slice(left, right))
            planes = self.features(picture.unit_crop(*area), left, top)
            valid = picture.valid_crop(*area)
            add_moments(
                planes,
                _ALL_VALID if valid is None else valid.copy(),
                parts - (left, top, left, top),
                targets,
                sums,
            )
        return sums

    def finish(self, sums: np.ndarray, rectangles: np.ndarray) -> np.ndarray:
        matrices = np.empty((len(sums), self.side, self.side))
        weights = np.zeros_like(self.ridges) if self.mean_weights is None else self.mean_weights
        to_descriptors(sums, self.ridges, weights, matrices)
        return matrices


_ALL_VALID = np.empty((0, 0), np.bool_)


def _at_level(boxes: np.ndarray, level: int, picture: Picture) -> np.ndarray:
    size = np.array(picture.level(level).shape[1::-1])
    half = (1 << level) >> 1
    near = np.minimum((boxes[:, :2] + half) >> level, size - 1)
    return np.hstack([near, np.clip((boxes[:, :2] + boxes[:, 2:] + half) >> level, near + 1, size)])


def _by_tile(rectangles: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each tile that any rectangle touches: which do, and their parts inside it."""
    (left, top), (right, bottom) = rectangles[:, :2].min(axis=0), rectangles[:, 2:].max(axis=0)
    for y in range(top, bottom, _TILE):
        in_row = np.flatnonzero((rectangles[:, 1] < y + _TILE) & (rectangles[:, 3] > y))
        for x in range(left, right, _TILE):
            targets = in_row[(rectangles[in_row, 0] < x + _TILE) & (rectangles[in_row, 2] > x)]
            if len(targets):
                yield targets, np.clip(rectangles[targets], (x, y, x, y), (x + _TILE, y + _TILE) * 2)
