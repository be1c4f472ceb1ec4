"""The `semantic` descriptor: a box's mean token and token covariance in one SPD matrix."""

from functools import partial

import numpy as np

from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.descriptor import Descriptor, Scanner
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.semantic import network
from gdl_gui.descriptors.semantic.codes import (
    BLOCK_COLUMNS,
    BLOCK_ROWS,
    CODE_BYTES,
    COORDINATES,
    add_box_moments,
    decode,
    encode,
)
from gdl_gui.descriptors.semantic.grids import grid_shapes, tiles, unit_length

_MEAN_LENGTH = 4.0
_COVARIANCE_WEIGHT = 0.3
_RIDGE = 0.8
# Taking away part of the mean of a larger box weakens the background that shows round a thing.
_SURROUND_MARGIN, _SURROUND_WEIGHT = 0.25, 0.4
# A box is described from grids on which it is about this many tokens across, if the picture has them.
_TOKENS_ACROSS = 6


class Semantic(Descriptor):
    """[[I, Tᵀ], [T, TTᵀ + C + ridge]], where the block T holds the whole mean token.

    This is the second moment of (z, Tz + noise) for standard normal z. Moving two means by the same amount
    is a congruence, so the geodesic distance depends on their difference alone.
    """

    name = "semantic"
    version = 1
    row_names = (
        *(f"mean {number}" for number in range(BLOCK_COLUMNS)),
        *(f"token {number}" for number in range(BLOCK_ROWS)),
    )
    sees_small_things = False

    def describe(self, picture: Picture, boxes: np.ndarray, progress: Progress = silent) -> np.ndarray:
        return _matrices(self._grids(picture, progress), (picture.width, picture.height), boxes)

    def scanner(self, picture: Picture, area: np.ndarray, cell: np.ndarray, smallest: float = 0) -> Scanner:
        return partial(_matrices, self._grids(picture, silent), (picture.width, picture.height))

    def tokens(self, picture: Picture, size: float) -> np.ndarray:
        """(rows, columns, COORDINATES): the coarsest grid fine enough for a thing of `size` pixels."""
        grids = self._grids(picture, silent)
        return decode(next((one for one in grids if size * len(one) >= 4 * picture.height), grids[-1]))

    def _grids(self, picture: Picture, progress: Progress) -> list[np.ndarray]:
        shapes = grid_shapes(picture.width, picture.height)
        stored_shape = (sum(rows * columns for rows, columns in shapes), CODE_BYTES)
        stored = picture.derived.get(self.fingerprint)
        if stored is None or stored.shape != stored_shape or stored.dtype != np.uint8:
            stored = np.empty(stored_shape, np.uint8)
            grids = _split(stored, shapes)
            for tile in tiles(picture, network.pretrained(), progress):
                grids[tile.depth][tile.rows, tile.columns] = encode(tile)
            picture.derived[self.fingerprint] = stored
        # Always read-only, so that arrays from disk need no kernel of their own.
        view = np.ascontiguousarray(stored).view()
        view.flags.writeable = False
        return _split(view, shapes)


def _split(codes: np.ndarray, shapes: list[tuple[int, int]]) -> list[np.ndarray]:
    parts = np.split(codes, np.cumsum([rows * columns for rows, columns in shapes[:-1]], dtype=np.int64))
    return [part.reshape(*shape, CODE_BYTES) for part, shape in zip(parts, shapes, strict=True)]


def _matrices(grids: list[np.ndarray], size: tuple[int, int], boxes: np.ndarray) -> np.ndarray:
    fractions = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) / (size * 2)
    covered = (fractions[:, 2:] - fractions[:, :2]).prod(axis=1) * np.prod(grids[0].shape[:2])
    # Blending the two nearest grids makes the matrix change smoothly with the box.
    depths = np.clip(np.log2(_TOKENS_ACROSS / np.sqrt(covered)), 0, len(grids) - 1)
    means, products = _moments(grids, depths, fractions, BLOCK_ROWS)
    margins = _SURROUND_MARGIN * (fractions[:, 2:] - fractions[:, :2])
    surrounds, _ = _moments(grids, depths, (fractions + np.hstack([-margins, margins])).clip(0, 1), 0)
    covariances = products - means[:, :BLOCK_ROWS, None] * means[:, None, :BLOCK_ROWS]
    return _embedded(means - _SURROUND_WEIGHT * surrounds, covariances)


def _moments(
    grids: list[np.ndarray], depths: np.ndarray, fractions: np.ndarray, product_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """For boxes whose corners are fractions of the picture, and `depths` that lie between the grids."""
    means = np.zeros((len(depths), COORDINATES))
    products = np.zeros((len(depths), product_rows, product_rows))
    for depth, grid in enumerate(grids):
        add_box_moments(
            grid, fractions * (grid.shape[1::-1] * 2), 1 - np.abs(depths - depth), means, products
        )
    return means, products


def _embedded(means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    blocks = _MEAN_LENGTH * unit_length(means).reshape(-1, BLOCK_ROWS, BLOCK_COLUMNS)
    transposed = blocks.swapaxes(1, 2)
    first, last = slice(BLOCK_COLUMNS), slice(BLOCK_COLUMNS, None)
    matrices = np.empty((len(means), BLOCK_COLUMNS + BLOCK_ROWS, BLOCK_COLUMNS + BLOCK_ROWS))
    matrices[:, first, first] = np.eye(BLOCK_COLUMNS)
    matrices[:, first, last], matrices[:, last, first] = transposed, blocks
    matrices[:, last, last] = (
        blocks @ transposed + _COVARIANCE_WEIGHT * covariances + _RIDGE * np.eye(BLOCK_ROWS)
    )
    return matrices
