"""Pixels at their own bit depth, with the intensity range that gives them meaning, and their pyramid."""

import math
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent

MAX_CHANNELS = 64
_OPENCV_TYPES = ("uint8", "uint16", "int16", "float32")
_SAMPLED_PIXELS = 250_000
_BAND = 64


class IntensityRange(NamedTuple):
    """The sample values that count as black and white. Values outside are not clipped."""

    low: float
    high: float

    @property
    def as_option(self) -> str:
        """For `--range`, with every digit, since ranges are compared exactly."""
        return ",".join(repr(float(end)).removesuffix(".0") for end in self)

    @staticmethod
    def checked(low: float, high: float) -> "IntensityRange":
        if not -np.inf < low < high < np.inf:
            raise InputError(f"An intensity range must run from low to high, not from {low} to {high}.")
        return IntensityRange(float(low), float(high))


def sample_of(pixels: np.ndarray) -> np.ndarray:
    """Evenly spaced samples of the pixels that count."""
    step = math.isqrt(pixels.shape[0] * pixels.shape[1] // _SAMPLED_PIXELS) + 1
    sample = np.ma.compressed(pixels[::step, ::step])
    return sample[np.isfinite(sample)]


def natural_range(samples: Iterable[np.ndarray]) -> IntensityRange:
    """The range that samples of one type appear to use: 12-bit data in 16-bit files gets 0 to 4095."""
    values = np.concatenate(list(samples))
    if values.dtype == np.uint8:
        return IntensityRange(0.0, 255.0)
    # A few hot pixels must not decide it.
    low, high = (
        np.percentile(values.astype(np.float64), [0.01, 99.99]).tolist() if len(values) else (0.0, 0.0)
    )
    if high > low and (low < -0.1 * abs(high) or low > 0.6 * high):
        return IntensityRange(low, high)
    if values.dtype.kind == "f" and high < 16:
        return IntensityRange(
            0.0, 1.0 if high <= 0 or 0.125 < high < 1.25 else 2.0 ** math.ceil(math.log2(high))
        )
    return IntensityRange(0.0, 2.0 ** max(8, math.ceil(math.log2(max(high, 0) + 1))) - 1)


def as_pixels(values: Any) -> np.ndarray:
    """An (H, W) or (H, W, C) array as contiguous (H, W, C), in a type that OpenCV filters. A mask is kept."""
    pixels = np.asarray(values)
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if (
        pixels.ndim != 3
        or not pixels.size
        or pixels.shape[2] > MAX_CHANNELS
        or pixels.dtype.kind not in "fiub"
    ):
        raise InputError(
            f"An image must be real numbers of shape (height, width) or (height, width, 1 to {MAX_CHANNELS} "
            f"channels), not {pixels.dtype} of shape {pixels.shape}."
        )
    if pixels.dtype.kind == "b":
        pixels = pixels * np.uint8(255)
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(
            pixels, pixels.dtype.name if pixels.dtype.name in _OPENCV_TYPES else "float32"
        )
    return np.ma.array(pixels, mask=np.atleast_3d(values.mask)) if np.ma.is_masked(values) else pixels


def _valid_pixels(pixels: np.ndarray) -> np.ndarray | None:
    """(H, W, 1), or None if all count."""
    valid: Any = np.isfinite(np.asarray(pixels)) if pixels.dtype.kind == "f" else np.True_
    if np.ma.is_masked(pixels):
        valid = valid & ~np.ma.getmaskarray(pixels)
    return None if valid.all() else valid.all(axis=2, keepdims=True)


def _halved(pixels: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """OpenCV is three times as fast on separate channels. Bands keep those copies small."""
    height, width, channels = pixels.shape
    halved = np.empty(((height + 1) // 2, (width + 1) // 2, channels), pixels.dtype)
    for top in range(0, len(halved), _BAND):
        progress(Step("Describing"))
        overlap = min(top, 1)
        planes = cv2.split(pixels[2 * (top - overlap) : 2 * (top + _BAND + 1)])
        band = np.atleast_3d(cv2.merge([cv2.pyrDown(plane) for plane in planes]))
        halved[top : top + _BAND] = band[overlap : overlap + _BAND]
    return halved


def _filled(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Gives missing pixels the colour of their surroundings, so that their edges make no gradient."""
    known = np.where(valid, pixels, np.float32(0))
    if valid.all() or not valid.any():
        return known
    weights = _halved(valid.astype(np.float32))
    coarse = _filled(_halved(known) / np.maximum(weights, 1e-20), weights > 0)
    return np.where(valid, known, np.atleast_3d(cv2.pyrUp(coarse, dstsize=valid.shape[1::-1])))


class Picture:
    """Level n of the pyramid is 2ⁿ times smaller. NaN, infinite and masked pixels do not count."""

    def __init__(self, pixels: Any, intensity_range: tuple[float, float] | None = None) -> None:
        pixels = as_pixels(pixels)
        ends = natural_range([sample_of(pixels)]) if intensity_range is None else intensity_range
        self.range = IntensityRange.checked(*ends)
        self.height, self.width, self.channels = pixels.shape
        self._valid: list[np.ndarray] = []
        if (valid := _valid_pixels(pixels)) is not None:
            filled, self._valid = _filled(np.asarray(pixels, np.float32), valid), [valid]
            pixels = filled if pixels.dtype.kind == "f" else np.rint(filled).astype(pixels.dtype)
        self._levels = [pixels]
        # What a descriptor computed at great cost, by its fingerprint. A library keeps these on disk.
        self.derived: dict[str, np.ndarray] = {}
        self._tables: dict[object, np.ndarray] = {}
        self._growing = threading.Lock()

    @property
    def nbytes(self) -> int:
        return self._levels[0].nbytes * 4 // 3

    def level(self, number: int, progress: Progress = silent) -> np.ndarray:
        with self._growing:
            while len(self._levels) <= number:
                self._levels.append(_halved(self._levels[-1], progress))
                if self._valid:
                    self._valid.append(_halved(self._valid[-1].astype(np.float32)) > 0.5)
        return self._levels[number]

    def unit_crop(self, level: int, rows: slice, columns: slice) -> np.ndarray:
        """(h, w, C) float32, with the range's ends at 0 and 1."""
        return self._as_units(self.level(level)[rows, columns])

    def mapped_crop(
        self, function: Callable[[np.ndarray], np.ndarray], level: int, rows: slice, columns: slice
    ) -> np.ndarray:
        """A `function` of each value of `unit_crop`. For 8-bit samples it is looked up in a table."""
        samples = self.level(level)[rows, columns]
        if samples.dtype != np.uint8:
            return function(self._as_units(samples))
        if function not in self._tables:
            self._tables[function] = function(self._as_units(np.arange(256)))
        return np.atleast_3d(cv2.LUT(samples, self._tables[function]))

    def _as_units(self, samples: np.ndarray) -> np.ndarray:
        crop = samples.astype(np.float32)
        if self.range.low:
            crop -= np.float32(self.range.low)
        crop /= np.float32(self.range.high - self.range.low)
        # No-data markers such as −3e38 would overflow every filter.
        return np.clip(crop, -1e3, 1e3, out=crop) if self._levels[0].dtype.kind == "f" else crop

    def as_read(self, rows: slice, columns: slice) -> np.ndarray:
        """The samples themselves, with NaN for the pixels that do not count."""
        pixels = self._levels[0][rows, columns]
        return np.where(self._valid[0][rows, columns], pixels, np.nan) if self._valid else pixels

    def valid_crop(self, level: int, rows: slice, columns: slice) -> np.ndarray | None:
        """Which pixels count, or None if all do."""
        return self._valid[level][rows, columns, 0] if self._valid else None


def as_colour(crop: np.ndarray) -> np.ndarray:
    """Any number of channels as RGB: grey stays grey, and other channels get a hue each."""
    channels = crop.shape[2]
    if channels == 3:
        return crop
    if channels == 1:
        return cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB)
    if channels == 2:
        return crop[:, :, [1, 0, 1]]
    turns = np.arange(channels)[:, None] / channels - np.arange(3) / 3
    hues = np.clip(0.5 + np.cos(2 * np.pi * turns), 0, 1).astype(np.float32)
    return crop @ (hues / hues.sum(axis=0))


def with_channels(crop: np.ndarray, channels: int) -> np.ndarray:
    """For a library with that many: three are RGB, and of any other number the missing ones are black."""
    if channels == 3:
        return as_colour(crop)
    missing = max(channels - crop.shape[2], 0)
    return np.pad(crop, ((0, 0), (0, 0), (0, missing))) if missing else crop[:, :, :channels]


def as_grey(crop: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) if crop.shape[2] == 3 else crop.mean(axis=2)
