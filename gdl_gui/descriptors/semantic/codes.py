"""Tokens in their stored form: projected, of unit length, at four bits a coordinate."""

from functools import cache
from pathlib import Path

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.descriptors.semantic.grids import Tile, unit_length

PROJECTION_FILE = Path(__file__).with_name("projection.npy")
# A projected token fills a block of this shape.
BLOCK_ROWS, BLOCK_COLUMNS = 20, 19
COORDINATES = BLOCK_ROWS * BLOCK_COLUMNS
CODE_BYTES = COORDINATES // 2
# With 16 even levels, this step has the least error for a normal variable of variance 1.
_STEP = 0.335
# A little of the class token, which sums up the scene, settles what an unclear patch is.
_SCENE_WEIGHT = 0.12


@cache
def _projection() -> np.ndarray:
    return np.load(PROJECTION_FILE).astype(np.float32)


def encode(tile: Tile) -> np.ndarray:
    """(rows, columns, CODE_BYTES): half of the coordinates in the low bits, the other half in the high."""
    patches, scene = (unit_length(tokens @ _projection()) for tokens in (tile.patch_tokens, tile.class_token))
    coordinates = unit_length(patches + _SCENE_WEIGHT * scene) * COORDINATES**0.5
    levels = np.clip(coordinates / _STEP + 8, 0, 15).astype(np.uint8)
    return levels[..., :CODE_BYTES] | levels[..., CODE_BYTES:] << 4


def decode(codes: np.ndarray) -> np.ndarray:
    """(..., COORDINATES) tokens of unit length."""
    return unit_length(np.concatenate([codes & 15, codes >> 4], axis=-1) - np.float32(7.5))


@kernel
def add_box_moments(
    grid: np.ndarray, corners: np.ndarray, shares: np.ndarray, means: np.ndarray, products: np.ndarray
) -> None:
    """Adds each box's share of its mean token, and of the mean products of the first BLOCK_ROWS coordinates.

    Products are skipped if their array is empty.
    `corners` are (left, top, right, bottom) in tokens. A token counts by the area of it that the box covers.
    """
    token = np.empty(COORDINATES, np.float32)
    mean, product = np.empty_like(token), np.empty((BLOCK_ROWS, BLOCK_ROWS), np.float32)
    step, middle = np.float32(_STEP), np.float32(7.5)
    for box in np.flatnonzero(shares > 0):
        left, top, right, bottom = corners[box]
        mean[:], product[:] = 0, 0
        for row in range(max(int(top), 0), min(int(np.ceil(bottom)), grid.shape[0])):
            height = min(bottom, row + 1) - max(top, row)
            for column in range(max(int(left), 0), min(int(np.ceil(right)), grid.shape[1])):
                area = np.float32(height * (min(right, column + 1) - max(left, column)))
                code = grid[row, column]
                for at in range(CODE_BYTES):
                    token[at] = (np.float32(np.int32(code[at] & 15)) - middle) * step
                    token[at + CODE_BYTES] = (np.float32(np.int32(code[at] >> 4)) - middle) * step
                for at in range(COORDINATES):
                    mean[at] += area * token[at]
                for i in range(products.shape[1]):
                    weighted = area * token[i]
                    for j in range(BLOCK_ROWS):
                        product[i, j] += weighted * token[j]
        scale = shares[box] / ((right - left) * (bottom - top))
        for at in range(COORDINATES):
            means[box, at] += scale * mean[at]
        for i in range(products.shape[1]):
            for j in range(i + 1):
                products[box, i, j] += scale * product[i, j]
                products[box, j, i] = products[box, i, j]
