"""The three descriptors of section 4 of Sra and Cherian: plain covariances, with signed derivatives."""

from abc import abstractmethod
from functools import cache

import cv2
import numpy as np

from gdl_gui.descriptors.filtered import Area, FilteredDescriptor
from gdl_gui.descriptors.picture import Picture, as_colour, as_grey

_RIDGE = 1e-6
_SAME, _FIRST, _SECOND = (np.array(taps, np.float32) for taps in ([1], [-0.5, 0, 0.5], [1, -2, 1]))
_SCALES, _ORIENTATIONS = 5, 8


def _along_x_and_y(grey: np.ndarray, taps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.sepFilter2D(grey, -1, taps, _SAME), cv2.sepFilter2D(grey, -1, _SAME, taps)


class _PaperDescriptor(FilteredDescriptor):
    @abstractmethod
    def _responses(self, crop: np.ndarray, left: int, top: int) -> np.ndarray:
        """(features, h, w) float32 for an (h, w, C) crop whose corner is at (left, top)."""

    def features(self, picture: Picture, level: int, area: Area) -> np.ndarray:
        (rows, columns), inner = self.surroundings(area)
        planes = self._responses(picture.unit_crop(level, rows, columns), columns.start, rows.start)
        return planes[:, *inner].copy()


class Objects(_PaperDescriptor):
    name, version, full_detail, halo = "objects", 1, 1024, 1
    row_names = ("red", "green", "blue", "Ix", "Iy", "Ixx", "Iyy")
    ridges = np.full(7, _RIDGE)

    def _responses(self, crop: np.ndarray, left: int, top: int) -> np.ndarray:
        grey = as_grey(crop)
        colours = np.moveaxis(as_colour(crop), 2, 0)
        return np.array([*colours, *_along_x_and_y(grey, _FIRST), *_along_x_and_y(grey, _SECOND)])


class Texture(_PaperDescriptor):
    name, version, full_detail, halo = "texture", 1, 1024, 1
    row_names = ("x", "y", "I", "Ix", "Iy")
    ridges = np.full(5, _RIDGE)

    def _responses(self, crop: np.ndarray, left: int, top: int) -> np.ndarray:
        grey = as_grey(crop)
        rows, columns = np.indices(grey.shape, np.float32)
        return np.array([columns + left, rows + top, grey, *_along_x_and_y(grey, _FIRST)])

    def relative_to_box(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Positions become fractions of the box. A covariance does not see their origin."""
        scales = np.ones(sums.shape[:2])
        scales[:, :2] /= sizes
        return sums * scales[:, :, None] * scales[:, None]


@cache
def _gabor_taps(scale: int, frequency_share: float) -> tuple[np.ndarray, np.ndarray]:
    """The even and odd one-dimensional factors of a wavelet with k = (π/2) / √2ᵛ and σ = 2π (Liu)."""
    frequency = np.pi / 2 / np.sqrt(2) ** scale
    width = 2 * np.pi / frequency
    offsets = np.arange(-round(3 * width), round(3 * width) + 1)
    envelope = np.exp(-0.5 * (offsets / width) ** 2)
    wave = envelope / envelope.sum() * np.exp(1j * frequency * frequency_share * offsets)
    even = wave.real
    # Truncation would let a constant through. Each wavelet has at least one factor this steep.
    if abs(frequency_share) > 0.7:
        even = even - even.sum() * envelope / envelope.sum()
    return even.astype(np.float32), wave.imag.astype(np.float32)


class Faces(_PaperDescriptor):
    name, version, full_detail, halo = "faces", 1, 1024, 48
    row_names = tuple(
        f"Gabor {4 * 2 ** (scale / 2):.0f} px {turn * 180 / _ORIENTATIONS:g}°"
        for scale in range(_SCALES)
        for turn in range(_ORIENTATIONS)
    )
    ridges = np.full(_SCALES * _ORIENTATIONS, _RIDGE / 2)

    def _responses(self, crop: np.ndarray, left: int, top: int) -> np.ndarray:
        grey = as_grey(crop)
        planes = np.empty((_SCALES, _ORIENTATIONS, *grey.shape), np.float32)
        for scale in range(_SCALES):
            # A wavelet and its mirror image come from the same four real filters.
            for turn in range(_ORIENTATIONS // 2 + 1):
                angle = np.pi * turn / _ORIENTATIONS
                across, down = _gabor_taps(scale, np.cos(angle)), _gabor_taps(scale, np.sin(angle))
                even_even, even_odd, odd_even, odd_odd = (
                    cv2.sepFilter2D(grey, -1, x, y) for x in across for y in down
                )
                planes[scale, -turn] = cv2.magnitude(even_even + odd_odd, even_odd - odd_even)
                planes[scale, turn] = cv2.magnitude(even_even - odd_odd, even_odd + odd_even)
        return planes.reshape(-1, *grey.shape)
