"""Descriptors made of filter responses of the whole picture, summed over a box."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from gdl_gui.base.lanes import DOUBLES, aligned_zeros, padded
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.descriptor import Descriptor, Scanner
from gdl_gui.descriptors.moments import add_descriptors, add_moments, integrate, look_up
from gdl_gui.descriptors.picture import Picture

# Left, top, right and bottom.
Area = tuple[int, int, int, int]
Slices = tuple[slice, slice]

_TILE = 768
# Filtering one more area takes as long as this many more pixels would.
_AREA_OVERHEAD = 3000
_ALL_VALID = np.empty((0, 0), np.bool_)

# glibc keeps freed memory for reuse only up to the largest block yet freed. Without this one, each tile's
# planes would be fresh pages, and a sweep would spend a third of its time faulting them in.
np.empty(31 * 2**20, np.uint8)


class FilteredDescriptor(Descriptor):
    """A box of size √(wh) up to `full_detail` is described at full resolution. A larger one blends the two
    pyramid levels around its size, so the matrix changes smoothly with the box.
    """

    ridges: np.ndarray
    # With weights, the weighted mean is embedded and the matrix gains a row.
    mean_weights = np.empty(0)
    full_detail: int
    # How far a pixel's features reach.
    halo: int

    @abstractmethod
    def features(self, picture: Picture, level: int, area: Area) -> np.ndarray:
        """(features, h, w) float32, contiguous, for an `area` within that `level` of the `picture`."""

    def surroundings(self, area: Area) -> tuple[Slices, Slices]:
        """The rows and columns that the features of an `area` depend on, and its own among those."""
        left, top, right, bottom = area
        x, y = max(left - self.halo, 0), max(top - self.halo, 0)
        outer = slice(y, bottom + self.halo), slice(x, right + self.halo)
        return outer, (slice(top - y, bottom - y), slice(left - x, right - x))

    def relative_to_box(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """For features that depend on the box: its (width, height) are in `sizes`."""
        return sums

    def describe(self, picture: Picture, boxes: np.ndarray, progress: Progress = silent) -> np.ndarray:
        def sums_at(level: int, corners: np.ndarray) -> np.ndarray:
            return self._sums(picture, level, _whole_pixels(corners, picture, level), progress)

        return self._blend(boxes, sums_at)

    def scanner(self, picture: Picture, area: np.ndarray, cell: np.ndarray, smallest: float = 0) -> Scanner:
        @cache
        def table(level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            left, top, right, bottom = _whole_pixels(area[None] / 2**level, picture, level)[0]
            xs, ys = _edges(left, right, cell[0] / 2**level), _edges(top, bottom, cell[1] / 2**level)
            cells = np.empty((len(ys) - 1, len(xs) - 1, 4), np.int64)
            cells[..., 0] = xs[:-1]
            cells[..., 2] = xs[1:]
            cells[..., 1] = ys[:-1, None]
            cells[..., 3] = ys[1:, None]
            sums = self._sums(picture, level, cells.reshape(-1, 4), silent)
            integrate(sums, len(xs) - 1)
            return sums, xs, ys

        # Each finer level would take three times as long as all the others together.
        finest = int(np.log2(max(smallest / self.full_detail, 1)))
        return lambda boxes: self._blend(boxes, lambda level, at: look_up(*table(level), at), finest)

    def _blend(
        self, boxes: np.ndarray, sums_at: Callable[[int, np.ndarray], np.ndarray], finest: int = 0
    ) -> np.ndarray:
        matrices = np.zeros((len(boxes), self.side, self.side))
        heights = np.log2(np.maximum(boxes[:, 2] * boxes[:, 3] / self.full_detail**2, 4**finest)) / 2
        corners = np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1)
        for level in range(int(heights.min(initial=64)), int(np.ceil(heights.max(initial=0))) + 1):
            shares = 1 - np.abs(heights - level)
            if len(chosen := np.flatnonzero(shares > 0)):
                sums = self.relative_to_box(
                    sums_at(level, corners[chosen] / 2**level), boxes[chosen, 2:] / 2**level
                )
                add_descriptors(sums, self.ridges, self.mean_weights, chosen, shares, matrices)
        return matrices

    def _sums(self, picture: Picture, level: int, rectangles: np.ndarray, progress: Progress) -> np.ndarray:
        """The moments over (left, top, right, bottom) rectangles of one level, filtering only near them."""
        side = padded(len(self.ridges) + 1, DOUBLES)
        sums = aligned_zeros((len(rectangles), side, side), np.float64)
        batches = (batch for tile in _by_tile(rectangles) for batch in _clusters(*tile, self.halo))
        for targets, parts in batches:
            progress(Step("Describing"))
            (left, top), (right, bottom) = (
                parts[:, :2].min(axis=0).tolist(),
                parts[:, 2:].max(axis=0).tolist(),
            )
            planes = self.features(picture, level, (left, top, right, bottom))
            valid = picture.valid_crop(level, slice(top, bottom), slice(left, right))
            add_moments(
                planes, _ALL_VALID if valid is None else valid.copy(), parts - (left, top) * 2, targets, sums
            )
        return sums


def _whole_pixels(corners: np.ndarray, picture: Picture, level: int) -> np.ndarray:
    size = np.array(picture.level(level).shape[1::-1])
    rounded = (corners + 0.5).astype(np.int64)
    near = np.minimum(rounded[:, :2], size - 1)
    return np.concatenate([near, np.minimum(np.maximum(rounded[:, 2:], near + 1), size)], axis=1)


def _edges(start: int, stop: int, step: float) -> np.ndarray:
    return np.append(np.arange(start + 0.5, stop, max(step, 1)).astype(np.int64), stop)


def _by_tile(rectangles: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each tile that any rectangle touches: which do, and their parts inside it."""
    (left, top), (right, bottom) = rectangles[:, :2].min(axis=0), rectangles[:, 2:].max(axis=0)
    if max(right - left, bottom - top) <= _TILE:
        yield np.arange(len(rectangles)), rectangles
        return
    for y in range(top, bottom, _TILE):
        in_row = np.flatnonzero((rectangles[:, 1] < y + _TILE) & (rectangles[:, 3] > y))
        for x in range(left, right, _TILE):
            targets = in_row[(rectangles[in_row, 0] < x + _TILE) & (rectangles[in_row, 2] > x)]
            if len(targets):
                yield targets, np.clip(rectangles[targets], (x, y, x, y), (x + _TILE, y + _TILE) * 2)


def _clusters(targets: np.ndarray, parts: np.ndarray, halo: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Halves a set of rectangles for as long as the area round them is mostly of no use to them."""
    if len(parts) > 1:
        extent = parts[:, 2:].max(axis=0) - parts[:, :2].min(axis=0)
        sizes = parts[:, 2:] - parts[:, :2] + 2 * halo
        if (extent + 2 * halo).prod() > np.vecdot(sizes[:, 0], sizes[:, 1]) + 2 * _AREA_OVERHEAD:
            axis = extent.argmax()
            order, middle = (
                (parts[:, axis] + parts[:, axis + 2]).argsort(kind="stable"),
                (len(parts) + 1) // 2,
            )
            halves = order[:middle], order[middle:]
            return [cluster for half in halves for cluster in _clusters(targets[half], parts[half], halo)]
    return [(targets, parts)]
