"""The boxes at which a picture is indexed: a grid at several sizes, and the blobs that stand out."""

import math
from functools import cache

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.descriptors.catalogue import DENSITIES
from gdl_gui.descriptors.picture import Picture

# Raised whenever the boxes change, so that pictures are indexed again.
VERSION = 1
_GRID_SHARE = 0.65
_SMALLEST_SIDE = 16
_SCALES_PER_OCTAVE = 3
_MOST_BLOB_PIXELS = 1_000_000


def window_budget(width: int, height: int, density: str) -> int:
    """240 for 640×480. Up to 12 megapixels, more pixels mean a sharper view; past that, more to see."""
    pixels = width * height
    return max(1, round(DENSITIES[density] * max(240 * (pixels / 307_200) ** 0.45, pixels / 10_000)))


def windows(picture: Picture, density: str) -> np.ndarray:
    """(n, 4) distinct boxes, the whole picture first."""
    budget = window_budget(picture.width, picture.height, density)
    grid = _grid(picture.width, picture.height, _GRID_SHARE * budget)
    boxes = np.concatenate(
        [[[0, 0, picture.width, picture.height]], grid, _blobs(picture, budget - len(grid))]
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


def _blobs(picture: Picture, count: int) -> np.ndarray:
    """Peaks, over position and scale, of the Hessian's determinant, which ignores plain edges."""
    level = max(2, math.ceil(math.log2(picture.width * picture.height / _MOST_BLOB_PIXELS) / 2))
    found = [np.empty((0, 4))]
    while min(picture.level(level).shape[:2]) >= 6:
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
    strengths = np.empty((len(widths), *crop.shape[:2]), np.float32)
    for layer, width in zip(strengths, widths.tolist(), strict=True):
        smooth = cv2.GaussianBlur(crop, (0, 0), width, borderType=cv2.BORDER_REPLICATE)
        _blob_strength(np.atleast_3d(smooth), width**4, layer)
    return _peaks(strengths, widths)


@kernel
def _blob_strength(smooth: np.ndarray, scale: float, out: np.ndarray) -> None:
    out[:] = 0
    for y in range(1, len(smooth) - 1):
        up, row, down = smooth[y - 1], smooth[y], smooth[y + 1]
        for x in range(1, len(row) - 1):
            total = 0.0
            for c in range(smooth.shape[2]):
                twist = (down[x + 1, c] + up[x - 1, c] - down[x - 1, c] - up[x + 1, c]) / 4
                across = row[x - 1, c] + row[x + 1, c] - 2 * row[x, c]
                total += across * (up[x, c] + down[x, c] - 2 * row[x, c]) - twist * twist
            out[y, x] = scale * total


@kernel
def _peaks(strengths: np.ndarray, widths: np.ndarray) -> np.ndarray:
    peaks, count = np.empty((strengths.size // 4, 4)), 0
    for layer in range(1, len(strengths) - 1):
        for y in range(1, strengths.shape[1] - 1):
            for x in range(1, strengths.shape[2] - 1):
                strength, near = strengths[layer, y, x], 0
                while strength > 1e-7 and near < 27:
                    other = strengths[layer + near % 3 - 1, y + near // 3 % 3 - 1, x + near // 9 - 1]
                    # Of two equal neighbours, the later one is the peak.
                    if other > strength or (other == strength and near > 13):
                        break
                    near += 1
                if near == 27:
                    peaks[count, 0], peaks[count, 1] = x, y
                    peaks[count, 2], peaks[count, 3] = 1.7 * widths[layer], strength
                    count += 1
    return peaks[:count]
