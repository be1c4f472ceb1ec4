"""The pyramid match kernel of Grauman and Darrell, and the SIFT features that it compares."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.errors import InputError
from gdl_gui.learning.inputs import as_vectors

_SHORTEST_SIDE, _LONGEST_SIDE = 32, 128
_GRID, _GRID_KEYPOINT_SIZE, _MOST_DETECTED = 8, 2.5, 32
_GRID_DIMENSIONS = 8
_OWNER_BITS = 24


def local_features(grey: np.ndarray) -> np.ndarray:
    """Returns (n, 128) RootSIFT descriptors, each of unit length or zero.

    A fixed 8×8 grid joins the strongest interest points, so a small or smooth crop still has features.

    grey: an (h, w) uint8 crop.
    """
    if not isinstance(grey, np.ndarray) or grey.dtype != np.uint8 or grey.ndim != 2 or not grey.size:
        raise InputError("Local features need a non-empty 8-bit grey image.")
    scale = np.clip(max(grey.shape), _SHORTEST_SIDE, _LONGEST_SIDE) / max(grey.shape)
    height, width = (max(round(side * scale), _GRID) for side in grey.shape)
    crop = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    sift = cv2.SIFT.create()
    # The detector's own order depends on its threads.
    detected = sorted(sift.detect(crop, None), key=lambda point: (-point.response, point.pt, point.angle))
    places = (np.arange(_GRID) + 1) / (_GRID + 1)
    grid = [cv2.KeyPoint(x * width, y * height, _GRID_KEYPOINT_SIZE, 0) for y in places for x in places]
    histograms = np.asarray(sift.compute(crop, grid + detected[:_MOST_DETECTED])[1], np.float32)
    return np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))


@kernel
def _add_intersections(entries: np.ndarray, weight: float, cross: np.ndarray, own: np.ndarray) -> None:
    """Adds one level's histogram intersections. Sorted entries hold a cell's hash above a set's number.

    The rows of `cross` are the first sets, and its columns the last.
    """
    first_column = len(own) - cross.shape[1]
    owners, counts = np.empty(len(own), np.int64), np.empty(len(own), np.int64)
    at = 0
    while at < len(entries):
        cell, present = entries[at] >> _OWNER_BITS, 0
        while at < len(entries) and entries[at] >> _OWNER_BITS == cell:
            owner = entries[at] & ((1 << _OWNER_BITS) - 1)
            if not present or owners[present - 1] != owner:
                owners[present], counts[present] = owner, 0
                present += 1
            counts[present - 1] += 1
            own[owner] += weight
            at += 1
        columns_from = np.searchsorted(owners[:present], first_column)
        for i in range(np.searchsorted(owners[:present], len(cross))):
            for j in range(columns_from, present):
                cross[owners[i], owners[j] - first_column] += weight * min(counts[i], counts[j])


def pyramid_match_kernel(
    sets_a: Sequence[Any],
    sets_b: Sequence[Any] | None = None,
    *,
    finest: float = 0.35,
    levels: int = 3,
    pyramids: int = 24,
) -> np.ndarray:
    """Returns (a, b) similarities, from 0 to 1, between sets of features.

    K = Σ 2⁻ⁱ Nᵢ, where Nᵢ counts the pairs first matched in cells of side 2ⁱ × `finest`, divided by the root
    of the two sets' own K. The grids do not depend on the data, so calls agree with one another.

    sets_a, sets_b: a and b arrays, each (n, d) with its own n. `sets_b` defaults to `sets_a`.
    finest: the side of the smallest cells. The default suits features of about unit length.
    levels: how many sizes of cell there are.
    pyramids: how many shifted pyramids are summed. Beyond eight dimensions each has its own projection.
    """
    if not (0 < finest < np.inf and levels >= 1 and pyramids >= 1):
        raise InputError("The finest cell, the levels and the pyramids must all be above 0.")
    sets = [*sets_a, *(() if sets_b is None else sets_b)]
    cross, own = np.zeros((len(sets_a), len(sets_a if sets_b is None else sets_b))), np.zeros(len(sets))
    arrays = {at: as_vectors(each, "A set of features") for at, each in enumerate(sets) if len(each)}
    if len({each.shape[1] for each in arrays.values()}) > 1:
        raise InputError("All sets of features must have the same number of columns.")
    if arrays:
        features = np.vstack(list(arrays.values()))
        owners = np.repeat(list(arrays), [len(each) for each in arrays.values()])
        for seed in range(pyramids):
            _add_pyramid(features, owners, finest, levels, np.random.default_rng(seed), cross, own)
    rows, columns = own[: len(cross), None], own[len(own) - cross.shape[1] :]
    # Empty sets match each other and nothing else.
    both_empty = (rows + columns == 0).astype(float)
    return np.divide(cross, np.sqrt(rows * columns), out=both_empty, where=rows * columns > 0)


def _add_pyramid(
    features: np.ndarray,
    owners: np.ndarray,
    finest: float,
    levels: int,
    random: np.random.Generator,
    cross: np.ndarray,
    own: np.ndarray,
) -> None:
    # On a grid of many dimensions hardly two points share a cell.
    if features.shape[1] > _GRID_DIMENSIONS:
        features = features @ (
            random.normal(size=(features.shape[1], _GRID_DIMENSIONS)) / _GRID_DIMENSIONS**0.5
        )
    shift = random.uniform(0, 2 ** (levels - 1), features.shape[1])
    cells = np.floor(features / finest + shift).astype(np.int64)
    mixers = random.integers(1 << 62, size=features.shape[1]) | 1
    for level in range(levels):
        # Σ wᵢ (Iᵢ − Iᵢ₋₁) = Σ (wᵢ − wᵢ₊₁) Iᵢ: a positive sum of intersections, so positive definite.
        weight = 0.5 ** min(level + 1, levels - 1)
        entries = ((cells >> level) @ mixers) << _OWNER_BITS | owners
        _add_intersections(np.sort(entries), weight, cross, own)
