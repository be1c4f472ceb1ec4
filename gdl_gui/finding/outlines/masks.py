"""One object's mask at the picture's own scale, before it is parted from its neighbours."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.outlines.segmenting import log_odds
from gdl_gui.regions.boxes import Box

# A larger box is reduced until it has the area of a square this wide.
_WORKING_SIDE = 64
# A part smaller than this share of the largest is something else that lies in the box.
_SMALL_PART = 0.1
# An object stands clear if its contrast is this many times the noise. Its edge then has this share of that.
_CLEAR, _LEAST_SHARE = 6, 0.3
# No-data markers such as −3e38 would overflow.
_LARGEST_SAMPLE = np.float32(1e30)


def margins(boxes: np.ndarray) -> np.ndarray:
    """How many pixels round each of some (n, 4) boxes show its background."""
    return np.maximum(np.sqrt(boxes[:, 2] * boxes[:, 3]) // 5, 3).astype(np.int64)


def object_mask(
    picture: Picture, box: Box, margin: int, neighbours: Sequence[Box], channels: Sequence[int]
) -> np.ndarray:
    """A boolean (h, w) array that is never empty, and has no holes.

    margin: from `margins`.
    neighbours: the other objects within it, which are neither this one nor background.
    channels: those to look at, from 0.
    """
    reduction = max(math.sqrt(box.w * box.h) / _WORKING_SIDE, 1)
    rows, top, h, height = _span(box.y, box.h, picture.height, margin, reduction)
    columns, left, w, width = _span(box.x, box.w, picture.width, margin, reduction)
    crop = picture.level(0)[rows, columns]
    patch = np.empty((height, width, len(channels)), np.float32)
    for place, channel in enumerate(channels):
        plane = crop[:, :, channel].astype(np.float32).clip(-_LARGEST_SAMPLE, _LARGEST_SAMPLE)
        patch[:, :, place] = cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA)
    across, down = width / crop.shape[1], height / crop.shape[0]
    ellipses = [
        ((x + a / 2 - columns.start) * across, (y + b / 2 - rows.start) * down, a / 2 * across, b / 2 * down)
        for x, y, a, b in neighbours
    ]
    odds = log_odds(patch, np.array([left, top, w, h], np.int64), np.array(ellipses).reshape(-1, 4))
    odds = cv2.resize(odds, (box.w, box.h))
    likely = odds > 0 if odds.max() > 0 else odds == odds.max()
    within = np.s_[box.y - rows.start :, box.x - columns.start :]
    likely = _snapped(likely, crop, within, channels, reduction)
    mask = np.zeros((box.h, box.w), np.uint8)
    rims = cv2.findContours(likely.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(mask, rims, -1, (1,), cv2.FILLED)
    return without_small_parts(mask.view(bool)) if len(rims) > 1 else mask.view(bool)


def _snapped(
    mask: np.ndarray, crop: np.ndarray, within: tuple[slice, slice], channels: Sequence[int], reduction: float
) -> np.ndarray:
    """Where an even object stands clear of an even background, pixels near its edge go by their colour.

    That restores the corners and the detail which smoothing and reducing have cost.
    """
    h, w = mask.shape
    whole = np.zeros(crop.shape[:2], np.uint8)
    whole[within][:h, :w] = mask
    reach = np.ones((2 * round(1.5 * reduction) + 1,) * 2, np.uint8)
    is_core, is_near = cv2.erode(whole, reach).view(bool), cv2.dilate(whole, reach).view(bool)
    some = np.s_[:: int(reduction), :: int(reduction)]
    is_own = is_core[some] if is_core[some].sum() > 8 else whole[some].view(bool)
    own, ground = (crop[some][chosen][:, channels].astype(np.float64) for chosen in (is_own, ~is_near[some]))
    if not len(own) or not len(ground):
        return mask
    (own_level, own_spread), (ground_level, ground_spread) = _level(own), _level(ground)
    contrast, noise = own_level - ground_level, own_spread**2 + ground_spread**2
    weights = contrast / (noise + 1e-6 * (contrast**2).max() + 1e-200)
    if (clarity := (weights * contrast).sum()) < _CLEAR**2:
        return mask
    is_doubtful = (is_near & ~is_core)[within][:h, :w]
    shares = ((crop[within][:h, :w][is_doubtful][:, channels] - ground_level) * weights).sum(axis=1) / clarity
    snapped = mask.copy()
    snapped[is_doubtful] = np.where(mask[is_doubtful], abs(shares) > _LEAST_SHARE, abs(shares - 1) < 0.4)
    return snapped if snapped.any() else mask


def _level(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's median, and the standard deviation that its quartiles imply."""
    ordered, count = np.sort(samples, axis=0), len(samples)
    return ordered[count // 2], (ordered[3 * count // 4] - ordered[count // 4]) / 1.35


def without_small_parts(mask: np.ndarray) -> np.ndarray:
    """A boolean `mask` without its smallest parts."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    if count <= 2:
        return mask
    areas = np.bincount(parts[mask])
    return (areas >= _SMALL_PART * areas.max())[parts]


def _span(start: int, length: int, limit: int, margin: int, reduction: float) -> tuple[slice, int, int, int]:
    """Along one axis: the pixels to read; and once reduced, the box's start and length, and theirs."""
    reduced = max(round(length / reduction), 1)
    step = length / reduced
    before, after = (int(min(room, margin) / step) for room in (start, limit - start - length))
    pixels = slice(start - round(before * step), start + length + round(after * step))
    return pixels, before, reduced, before + reduced + after
