"""A picture, or a tile of a large one, rescaled once for each size of object."""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.features import LEVEL_PIXELS, Grid
from gdl_gui.finding.detector.patches import Colours, crop_of

# In pixels of the finest level. It bounds the memory that one thread needs, at about 100 MB.
_TILE_SIDE = 1280


class Scales(NamedTuple):
    """The sizes, in pixels and √2 apart, of the objects that span LEVEL_PIXELS on each level."""

    sizes: np.ndarray
    # So many of the first are not searched. They only show the judge the width of a long, thin thing.
    finer: int

    @staticmethod
    def between(smallest: float, largest: float, excess_elongation: float) -> "Scales":
        sizes = smallest * 2 ** (np.arange(round(2 * math.log2(largest / smallest)) + 1) / 2)
        sizes = sizes[sizes >= min(settings.FEWEST_PIXELS, sizes[-1])]
        finer = sizes[0] * 2 ** (np.arange(-round(2 * excess_elongation / math.log(2)), 0) / 2)
        finer = finer[finer > LEVEL_PIXELS / 1.2]
        return Scales(np.concatenate([finer, sizes]), len(finer))

    def tiles_of(self, picture: Picture) -> list[np.ndarray]:
        """(left, top, right, bottom) of equal parts that cover the picture, row by row."""
        side = max(_TILE_SIDE * self.sizes[0] / LEVEL_PIXELS, 4 * self.sizes[-1])
        xs, ys = (np.linspace(0, n, math.ceil(n / side) + 1) for n in (picture.width, picture.height))
        corners = product(range(len(ys) - 1), range(len(xs) - 1))
        return [np.array([xs[x], ys[y], xs[x + 1], ys[y + 1]]) for y, x in corners]


class Scene:
    """A pyramid of part of a picture, in the detector's colours. All coordinates are the picture's.

    bounds: (left, top, right, bottom) of that part. The levels take in a margin round it too.
    scales: the sizes of object for which there is a level.
    """

    def __init__(self, picture: Picture, bounds: np.ndarray, scales: Scales, colours: Colours) -> None:
        self.bounds, self.picture_size = bounds, np.array([picture.width, picture.height])
        sizes = scales.sizes[
            : max(scales.finer + 1, np.searchsorted(scales.sizes, 1.3 * self.picture_size.max()))
        ]
        level = max(0, int(math.log2(sizes[0] / LEVEL_PIXELS)))
        crop, self.origin = crop_of(picture, level, bounds + 1.5 * sizes[-1] * np.array([-1, -1, 1, 1]))
        self.extent = np.array(crop.shape[1::-1]) * 2**level
        self._finest, self._levels = sizes[0], list[np.ndarray]()
        source = colours.of(crop)
        for size in sizes:
            shape = np.maximum(np.round(self.extent * LEVEL_PIXELS / size), 2).astype(int).tolist()
            shrinks = shape[0] < 0.85 * source.shape[1]
            self._levels.append(
                cv2.resize(cv2.GaussianBlur(source, (3, 3), 0.5) if shrinks else source, shape)
            )
            source = self._levels[-1] if shrinks else source
        # Those that are searched, and the proposer's features of each once it has asked for them.
        self.sizes, self.levels = sizes[scales.finer :], self._levels[scales.finer :]
        self.cells: list[np.ndarray] = []

    @property
    def positions(self) -> int:
        """How many windows the proposer scores."""
        return sum(level.shape[0] * level.shape[1] for level in self.levels) // 16

    def pixels(self, centres: np.ndarray, frames: np.ndarray, grid: Grid) -> np.ndarray:
        """(n, 3, rows, columns) at the grid's points, which (n, 2, 2) `frames` map round the centres."""
        out = np.empty((len(centres), 3, *grid.points.shape[1:]), np.float32)
        sizes = np.sqrt(np.abs(frames[:, 0, 0] * frames[:, 1, 1] - frames[:, 0, 1] * frames[:, 1, 0]))
        steps = 2 * np.log2(sizes * LEVEL_PIXELS / grid.points_across / self._finest)
        chosen = np.clip(np.round(steps), 0, len(self._levels) - 1)
        maps = np.concatenate([frames, (centres - self.origin)[:, :, None]], axis=2)
        for number, level in enumerate(self._levels):
            if len(rows := np.flatnonzero(chosen == number)):
                scaled = maps[rows] * (level.shape[1::-1] / self.extent)[:, None] - (0, 0, 0.5)
                _sample(level, scaled.astype(np.float32), grid.points.reshape(2, -1), rows, out)
        return out


@kernel
def _sample(
    level: np.ndarray, maps: np.ndarray, points: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Bilinear, with the level's edges repeated. Each (2, 3) map takes the points to pixels."""
    single, index = np.float32, np.uint64
    height, width, count = level.shape[0], level.shape[1], points.shape[1]
    flat, xs, ys, planes = level.ravel(), points[0], points[1], out.ravel()
    starts, rights, downs = np.empty(count, np.uint32), np.empty(count, single), np.empty(count, single)
    for number in range(len(maps)):
        (xx, xy, left), (yx, yy, top) = maps[number, 0], maps[number, 1]
        for point in range(count):
            x = min(max(xx * xs[point] + xy * ys[point] + left, single(0)), single(width - 1.01))
            y = min(max(yx * xs[point] + yy * ys[point] + top, single(0)), single(height - 1.01))
            column, row = np.int32(x), np.int32(y)
            rights[point], downs[point] = x - single(column), y - single(row)
            starts[point] = 3 * (row * np.int32(width) + column)
        first = rows[number] * 3 * count
        for point in range(count):
            right, down = rights[point], downs[point]
            for channel in range(3):
                above = index(starts[point]) + index(channel)
                below = above + index(3 * width)
                upper = flat[above] + right * (flat[above + index(3)] - flat[above])
                lower = flat[below] + right * (flat[below + index(3)] - flat[below])
                planes[index(first + channel * count + point)] = upper + down * (lower - upper)
