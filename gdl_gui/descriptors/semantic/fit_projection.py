"""Writes projection.npy from scikit-image's public-domain and CC0 photographs.

    python -m gdl_gui.descriptors.semantic.fit_projection FOLDER

FOLDER is `skimage/data` of the scikit-image wheel. A new projection needs a new `Semantic.version`.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from gdl_gui.base.progress import silent
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.semantic import network
from gdl_gui.descriptors.semantic.codes import COORDINATES, PROJECTION_FILE
from gdl_gui.descriptors.semantic.grids import tiles

_PHOTOGRAPHS = (
    "astronaut.png", "brick.png", "camera.png", "cell.png", "chelsea.png", "clock_motion.png", "coffee.png",
    "coins.png", "grass.png", "gravel.png", "hubble_deep_field.jpg", "ihc.png", "retina.jpg", "rocket.jpg",
    "text.png",
)  # fmt: skip
_POSITION_DIRECTIONS = 8
_WAVES_PER_AXIS = 4
# So few photographs support only half a whitening, with the small variances raised.
_WHITENING_POWER = 0.25
_VARIANCE_FLOOR = 0.3


def fit(grids: list[np.ndarray]) -> np.ndarray:
    """(width, COORDINATES), from (rows, columns, width) tokens of whole pictures."""
    content = _content_directions(grids)
    variances, axes = np.linalg.eigh(
        np.cov(np.vstack([np.concatenate(grid) for grid in grids]) @ content, rowvar=False)
    )
    whitener = axes / (variances / variances.mean() + _VARIANCE_FLOOR) ** _WHITENING_POWER @ axes.T
    # A random rotation gives all coordinates about the same spread, so that one rounding step suits them all.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(COORDINATES, len(whitener))))[0]
    return content @ whitener @ rotation.T


def _content_directions(grids: list[np.ndarray]) -> np.ndarray:
    """An orthonormal basis without the directions that best tell where in its picture a token lies."""
    waves = np.vstack([np.kron(_waves(grid.shape[0]), _waves(grid.shape[1]))[:, 1:] for grid in grids])
    departures = np.vstack([np.concatenate(grid) - grid.mean(axis=(0, 1)) for grid in grids])
    return np.linalg.svd(np.linalg.lstsq(waves, departures)[0]).Vh[_POSITION_DIRECTIONS:].T


def _waves(length: int) -> np.ndarray:
    return np.cos(np.pi * np.outer((np.arange(length) + 0.5) / length, np.arange(_WAVES_PER_AXIS)))


def _overview(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return next(tiles(Picture(image.convert("RGB")), network.pretrained(), silent)).patch_tokens


if __name__ == "__main__":
    np.save(
        PROJECTION_FILE, fit([_overview(Path(sys.argv[1], name)) for name in _PHOTOGRAPHS]).astype(np.float16)
    )
