"""A quick way through the usual kind of colour profile, which is a curve for each channel and a matrix."""

import imagecodecs
import numpy as np

from gdl_gui.base.compiled import kernel

# Linear light is held in whole numbers: so many to white, above a floor, since wide gamuts go below 0.
_WHITE, _FLOOR, _LEVELS, _BITS = 2**14, 3 * 2**13, 2**16, 16
_LINEAR_SRGB = imagecodecs.cms_profile(
    "rgb", whitepoint=[0.3127, 0.329, 1], primaries=[0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1], gamma=1.0
)
_LIGHT = np.clip((np.arange(_LEVELS) - _FLOOR) / _WHITE, 0, 1)
_ENCODED = np.rint(255 * np.where(_LIGHT > 0.0031308, 1.055 * _LIGHT ** (1 / 2.4) - 0.055, 12.92 * _LIGHT))
_ENCODED = _ENCODED.astype(np.uint8)


def tables_of(profile: bytes) -> np.ndarray:
    """(3, 256): the light that each level of each channel adds, with sRGB's three packed into one number."""
    ramps = np.eye(3, dtype=np.float32)[:, None] * np.linspace(0, 1, 256, dtype=np.float32)[:, None]
    light = imagecodecs.cms_transform(
        ramps, profile, _LINEAR_SRGB, colorspace="rgb", outcolorspace="rgb", planar=False
    )
    levels = np.rint(np.nan_to_num(light).clip(-4, 4) * _WHITE).astype(np.int64)
    levels[0] += _FLOOR
    return (levels << _BITS * np.arange(3)).sum(axis=2)


def through_tables(pixels: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """8-bit RGB `pixels` as sRGB."""
    out = np.empty(pixels.shape, np.uint8)
    _convert(np.require(pixels, requirements=("C", "W")).ravel(), tables, _ENCODED, out.ravel())
    return out


@kernel
def _convert(samples: np.ndarray, tables: np.ndarray, encoded: np.ndarray, out: np.ndarray) -> None:
    for pixel in range(len(samples) // 3):
        at = 3 * pixel
        light = tables[0, samples[at]] + tables[1, samples[at + 1]] + tables[2, samples[at + 2]]
        for channel in range(3):
            out[at + channel] = encoded[(light >> _BITS * channel) & (_LEVELS - 1)]
