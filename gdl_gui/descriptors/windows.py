"""The boxes at which a picture is indexed: a grid at several sizes, and the blobs that stand out."""

import math
from functools import cache
from itertools import product

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.lanes import SINGLES, load_at, store_at
from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.catalogue import DENSITIES
from gdl_gui.descriptors.picture import Picture

# Raised whenever the boxes change, so that pictures are indexed again.
VERSION = 1
_GRID_SHARE = 0.65
_SMALLEST_SIDE = 16
_SCALES_PER_OCTAVE = 3
_MOST_BLOB_PIXELS = 1_000_000
_NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=3)))


def window_budget(width: int, height: int, density: str) -> int:
    """240 for 640×480. Up to 12 megapixels, more pixels mean a sharper view; past that, more to see."""
    pixels = width * height
    return max(1, round(DENSITIES[density] * max(240 * (pixels / 307_200) ** 0.45, pixels / 10_000)))


def windows(picture: Picture, density: str, progress: Progress = silent) -> np.ndarray:
    """(n, 4) distinct boxes, the whole picture first."""
    budget = window_budget(picture.width, picture.height, density)
    grid = _grid(picture.width, picture.height, _GRID_SHARE * budget)
    boxes = np.concatenate(
        [[[0, 0, picture.width, picture.height]], grid, _blobs(picture, budget - len(grid), progress)]
    )
    return boxes[np.sort(np.unique(boxes, axis=0, return_index=True)[1])]


@cache
def finest_grid_side(width: int, height: int, density: str) -> int:
    grid = _grid(width, height, _GRID_SHARE * window_budget(width, height, density))
    return int(grid[-1, 2]) if len(grid) else min(width, height)


def _grid(width: int, height: int, budget: float) -> np.ndarray:
    """Squares from large to small, half overlapping, and merely touching where that is all that fits."""
    layers, side = [np.empty((0, 4), np.int64)], 1 << int(math.log2(min(width, height)))
    while side >= _SMALLEST_SIDE:
        for stride in (side // 2, side):
            xs, ys = (
                np.linspace(0, n - side, math.ceil((n - side) / stride) + 1).round() for n in (width, height)
            )
            if len(xs) * len(ys) <= budget:
                layers.append(
                    np.stack(np.broadcast_arrays(xs, ys[:, None], side, side), axis=-1).reshape(-1, 4)
                )
                budget -= len(layers[-1])
                break
        side //= 2
    return np.concatenate(layers).astype(np.int64)


def _blobs(picture: Picture, count: int, progress: Progress) -> np.ndarray:
    """Peaks, over position and scale, of the Hessian's determinant, which ignores plain edges."""
    level = max(2, math.ceil(math.log2(picture.width * picture.height / _MOST_BLOB_PIXELS) / 2))
    found = [np.empty((0, 4))]
    while min(picture.level(level, progress).shape[:2]) >= 6:
        found.append(_octave_blobs(picture.unit_crop(level, slice(None), slice(None))) * [*[2**level] * 3, 1])
        level += 1
    peaks = np.concatenate(found)
    x, y, radius, _ = peaks[np.argsort(-peaks[:, 3], kind="stable")[:count]].T
    corners = np.stack([x - radius, y - radius, x + radius, y + radius], axis=1).round()
    corners = corners.clip(0, (picture.width, picture.height) * 2).astype(np.int64)
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def _octave_blobs(crop: np.ndarray) -> np.ndarray:
    """Rows of x, y, radius and strength."""
    # Differences between channels are small beside differences in brightness, and say more.
    channels = crop.shape[2]
    crop = cv2.transform(crop, 3 * np.eye(channels) - 2 / channels) if 1 < channels <= 4 else crop
    widths = 1.4 * 2 ** (np.arange(-1, _SCALES_PER_OCTAVE + 1) / _SCALES_PER_OCTAVE)
    strengths = np.zeros((len(widths), *crop.shape[:2]), np.float32)
    each = np.zeros((*crop.shape[:2], channels), np.float32)
    for layer, width in zip(strengths, widths.tolist(), strict=True):
        smooth = cv2.GaussianBlur(crop, (0, 0), width, borderType=cv2.BORDER_REPLICATE)
        _hessian_determinants(smooth.ravel(), channels, each[0].size, each.ravel())
        layer[1:-1, 1:-1] = cv2.transform(each, np.full((1, channels), width**4))[1:-1, 1:-1]
    layer, y, x = _peaks(strengths)
    return np.column_stack([x, y, 1.7 * widths[layer], strengths[layer, y, x]])


def _peaks(strengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """The layer, row and column of each inner value that none of its 26 neighbours exceeds."""
    highest = np.maximum(np.maximum(strengths[:-2], strengths[1:-1]), strengths[2:])
    highest = cv2.dilate(highest.reshape(-1, strengths.shape[2]), np.ones((3, 3), np.uint8))
    inner = strengths[1:-1].ravel()
    places = np.flatnonzero((inner == highest.ravel()) & (inner > 1e-7)) + strengths[0].size
    # Of equal neighbours, the last by column, row and layer is the peak.
    later = np.tensordot(_NEIGHBOURS[14:], np.array(strengths.strides[::-1]) // strengths.itemsize, 1)
    values = strengths.ravel()
    is_last = (values[places[:, None] + later] != values[places, None]).all(axis=1)
    return np.unravel_index(places[is_last], strengths.shape)


@kernel
def _hessian_determinants(smooth: np.ndarray, across: int, down: int, out: np.ndarray) -> None:
    """For flat pixels, whose neighbours lie `across` and `down` away. The border's values mean nothing."""
    first, last = down + across, len(smooth) - down - across - SINGLES
    for start in range(first, last + SINGLES, SINGLES):
        at = min(start, last)
        twice = 2 * load_at(smooth, at)
        dxx = load_at(smooth, at - across) + load_at(smooth, at + across) - twice
        dyy = load_at(smooth, at - down) + load_at(smooth, at + down) - twice
        twist = load_at(smooth, at + down + across) + load_at(smooth, at - down - across)
        twist = (twist - load_at(smooth, at + down - across) - load_at(smooth, at - down + across)) * 0.25
        store_at(out, at, dxx * dyy - twist * twist)
