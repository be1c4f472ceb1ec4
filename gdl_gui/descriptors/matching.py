"""Looks for a query in one picture at boxes that were not indexed: locally, or everywhere."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.colour_model import ColourModel, learn_colour_model
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.picture import Picture
from gdl_gui.regions.boxes import Box, corners_of, whole_boxes
from gdl_gui.spd.factors import factorize
from gdl_gui.spd.geometry import distances_from, log_spectra

# A box that fits the object may be this many times further from the query than the window it replaces.
SLACK = 1.4
# How much nearer a box must be to be preferred, at twice the expected width or a whole box away.
_SIZE_PRIOR, _SHIFT_PRIOR = 0.3, 0.3
_CELLS_PER_BOX = 7
# A sweep works in square blocks of this many positions, divided by the side of the matrices.
_BLOCK_ENTRIES = 768
_SHIFTS = np.array(list(product((-0.4, -0.2, 0, 0.2, 0.4), repeat=2)))
# Each edge alone, opposite edges together or apart, and all four apart.
_MOVES = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]])
_MOVES = np.vstack([_MOVES, [[-1, 0, 1, 0], [0, -1, 0, 1], [-1, -1, 1, 1], [1, 1, 1, 1], [1, -1, 1, -1]]])
_MOVES = np.vstack([[0, 0, 0, 0], _MOVES, -_MOVES])
# A matrix does not say where in its box things lie, so the middles of the boxes are compared as well.
_RINGS = np.array([1, 0.6])
_STEPS = (0.14, 0.12, 0.08, 0.05, 0.03)


class Target(NamedTuple):
    """What is looked for: a box's width and height, and the packed factors of it and of its `_RINGS`."""

    descriptor: Descriptor
    factors: np.ndarray
    size: np.ndarray
    colour_model: ColourModel | None = None

    @staticmethod
    def of(descriptor: Descriptor, picture: Picture, box: np.ndarray) -> "Target":
        corners = _with_rings(corners_of(box[None])).round()
        corners[:, 2:] = np.maximum(corners[:, 2:], corners[:, :2] + 1)
        boxes = _as_boxes(corners.clip(0, (picture.width, picture.height) * 2)).astype(np.int64)
        return Target(
            descriptor,
            factorize(descriptor.describe(picture, boxes)),
            box[2:],
            learn_colour_model(picture, box),
        )


def _with_rings(corners: np.ndarray) -> np.ndarray:
    outwards = (corners - corners[:, [2, 3, 0, 1]]) / 2
    return (corners + outwards * (_RINGS[:, None, None] - 1)).reshape(-1, 4)


def _as_boxes(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], axis=1)


class Tightened(NamedTuple):
    box: Box
    factor: np.ndarray
    # The whole object that the box lies on, if its colours show it.
    extent: Box | None


def tighten(target: Target, picture: Picture, box: np.ndarray, distance: float) -> Tightened:
    """A better box for the hit at `box`, which is that far from the query.

    The object's own extent is taken if the query has a colour model, unless that is much less like the query.
    """

    def described(corners: np.ndarray) -> tuple[Box, np.ndarray]:
        whole = whole_boxes(corners, picture.width, picture.height)
        return Box._make(whole.tolist()), factorize(target.descriptor.describe(picture, whole[None]))[0]

    def by_colour(start: np.ndarray) -> Tightened | None:
        if (
            not target.colour_model
            or (corners := target.colour_model.fit(picture, start, target.size)) is None
        ):
            return None
        extent, factor = described(corners)
        return Tightened(extent, factor, extent)

    def is_near(found: Tightened) -> bool:
        return distances_from(target.factors[0], found.factor[None])[0] <= SLACK * distance

    if (first := by_colour(box)) and is_near(first):
        return first
    moved = described(_pattern_search(target, picture, box))
    # The search may have crept onto an object that the first box did not touch.
    last = by_colour(np.array(moved[0]))
    return last if last and is_near(last) else Tightened(*moved, last.box if last else None)


def _pattern_search(target: Target, picture: Picture, box: np.ndarray) -> np.ndarray:
    """The corners of the nearest box around `box`, over position, size and aspect."""
    extent = np.array([picture.width, picture.height] * 2)
    centre, own = box[:2] + box[2:] / 2, box[2:]
    # The thing may be larger or smaller here, so the query's shape is expected at a size between the two.
    scale = np.sqrt(own.prod() / target.size.prod())
    wanted = np.minimum(target.size * np.sqrt(scale), extent[:2])
    between = np.sqrt(wanted * own)
    reach = 0.5 * wanted + 0.45 * np.maximum(own, wanted)
    area = np.concatenate([centre - reach, centre + reach]).clip(0, extent)
    # Detail finer than that of the expected box's middle costs much, and hardly moves the best box.
    smallest = _RINGS.min() * np.sqrt(max(target.size.prod(), wanted.prod()))
    scanner = target.descriptor.scanner(picture, area, np.maximum(between / _CELLS_PER_BOX, 2), smallest)

    def best_of(corners: np.ndarray) -> np.ndarray:
        corners = np.minimum(np.maximum(corners, area[[0, 1, 0, 1]]), area[[2, 3, 2, 3]])
        sizes = corners[:, 2:] - corners[:, :2]
        stretch = np.log2(np.maximum(sizes, 1e-3) / wanted)
        misfit = np.vecdot(stretch, stretch)
        shift = (corners[:, :2] + sizes / 2 - centre) / np.maximum(own, wanted)
        usable = (misfit <= max(2.0, misfit.min())) & (sizes.min(axis=1) >= 0.5)
        corners, sizes = corners[usable], sizes[usable]
        rings = np.minimum(np.maximum(_with_rings(corners), area[[0, 1, 0, 1]]), area[[2, 3, 2, 3]])
        factors, rows = factorize(scanner(_as_boxes(rings))), np.arange(len(rings))
        logs = log_spectra(factors, rows, target.factors, rows // len(corners))
        distances = np.sqrt(np.vecdot(logs, logs)).reshape(len(_RINGS), -1).sum(axis=0)
        penalties = 1 + _SIZE_PRIOR * misfit + _SHIFT_PRIOR * np.vecdot(shift, shift)
        return corners[np.argmin(distances * penalties[usable])]

    centres = centre + _SHIFTS * np.maximum(own, wanted)
    starts = [np.concatenate([centres - size / 2, centres + size / 2], axis=1) for size in (wanted, between)]
    best = best_of(np.concatenate(starts))
    for step in _STEPS:
        best = best_of(best + _MOVES * step * (best[[2, 3, 2, 3]] - best[[0, 1, 0, 1]]))
    return best


class Sweep(NamedTuple):
    """A value for a box of one size at every position of a grid."""

    lefts: np.ndarray
    tops: np.ndarray
    size: np.ndarray
    values: np.ndarray

    def listed(self) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 4) boxes and their values."""
        return _grid_of_boxes(self.lefts, self.tops, self.size), self.values.ravel()


def _grid_of_boxes(lefts: np.ndarray, tops: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(lefts, tops[:, None], *size), axis=-1).reshape(-1, 4)


def sweep(
    descriptor: Descriptor,
    measure: Callable[[np.ndarray], np.ndarray],
    size: np.ndarray,
    picture: Picture,
    stride: np.ndarray,
    progress: Progress = silent,
) -> Sweep:
    """Describes a box of `size` every `stride` pixels. `measure` gives a value for each packed factor."""
    extent = np.array([picture.width, picture.height])
    size = np.minimum(size, extent).astype(np.int64)
    lefts, tops = (
        np.append(np.arange(0, last - 0.5, step).round(), last).astype(np.int64)
        for last, step in zip(extent - size, np.maximum(stride, 1), strict=True)
    )
    values = np.empty((len(tops), len(lefts)))
    block = max(8, _BLOCK_ENTRIES // descriptor.side)
    for row, column in product(range(0, len(tops), block), range(0, len(lefts), block)):
        progress(Step("Sweeping"))
        xs, ys = lefts[column : column + block], tops[row : row + block]
        covered = np.array([xs[0], ys[0], xs[-1] + size[0], ys[-1] + size[1]])
        scanner = descriptor.scanner(picture, covered, np.minimum(stride, size))
        batches = np.array_split(_grid_of_boxes(xs, ys, size), len(xs) * len(ys) // 256 + 1)
        found = np.concatenate([measure(factorize(scanner(boxes))) for boxes in batches])
        values[row : row + block, column : column + block] = found.reshape(len(ys), len(xs))
    return Sweep(lefts, tops, size, values)
