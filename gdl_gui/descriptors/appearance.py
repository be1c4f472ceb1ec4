"""The default descriptor: colour, and how much structure of each kind lies round each pixel.

Everything is measured on the logarithm of intensity, so a change of lighting moves only the mean brightness,
which has a low weight.
"""

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.descriptors.filtered import FilteredDescriptor
from gdl_gui.descriptors.picture import with_channels

# Added before the logarithm, so that noise in the shadows is not amplified without limit.
_DARK = np.float32(0.15)
_PER_LOG = np.float32(1 / np.log((1 + _DARK) / _DARK))
_MEDIUM, _COARSE = 1.2, 3.5
_GAUSSIANS = cv2.getGaussianKernel(9, _MEDIUM, cv2.CV_32F), cv2.getGaussianKernel(21, _COARSE, cv2.CV_32F)
_POOL = 13
_TO_OPPONENTS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]], np.float32) * _PER_LOG

# Name, ridge and the mean's weight.
_OPPONENTS = (("brightness", 3e-3, 0.5), ("red–green", 1e-4, 0.7), ("yellow–blue", 1e-4, 0.7))
_ORIENTED = ("fine vertical edges", "fine horizontal edges", "fine vertical lines", "fine horizontal lines")
_UNORIENTED = ("fine edges", "fine lines", "fine spots", "fine dark against light")
_STRUCTURE = (
    ("edges", 6e-6, 1.0),
    ("spots", 4e-6, 1.0),
    ("dark lines", 4e-6, 1.0),
    ("light lines", 4e-6, 1.0),
    ("dark against light", 1.5e-5, 1.5),
    ("coarse edges", 5e-5, 0.6),
    ("coarse lines", 2.5e-5, 0.6),
    ("smoothed brightness", 6e-4, 0.5),
)


def logarithms(crop: np.ndarray) -> np.ndarray:
    logs = crop + _DARK
    return np.log(np.maximum(logs, _DARK / 10, out=logs), out=logs)


def opponent_colours(logs: np.ndarray) -> np.ndarray:
    return cv2.transform(logs, _TO_OPPONENTS)


@routine
def _strength(value: np.float32) -> np.float32:
    return np.sqrt(np.abs(value) + np.float32(1e-4))


@routine
def _signed_strength(value: np.float32) -> np.float32:
    return value / np.sqrt(np.abs(value) + np.float32(1e-3))


@kernel
def _measure(smooth: np.ndarray, scale: float, oriented: bool, out: np.ndarray) -> None:
    """Fills 4 fine, 5 medium or 2 coarse planes from a plane with a border of one pixel."""
    half, quarter = np.float32(0.5), np.float32(0.25)
    first, second = np.float32(scale / 2), np.float32(scale * scale)
    count, width = len(out), out.shape[2]
    slope, bend = np.empty(width, np.float32), np.empty(width, np.float32)
    stretch = np.empty(width, np.float32)
    for y in range(out.shape[1]):
        up, row, down = smooth[y], smooth[y + 1], smooth[y + 2]
        if oriented:
            for x in range(width):
                out[0, y, x] = _strength((row[x + 2] - row[x]) * first)
                out[1, y, x] = _strength((down[x + 1] - up[x + 1]) * first)
            for x in range(width):
                out[2, y, x] = _strength((row[x] + row[x + 2] - row[x + 1] - row[x + 1]) * second)
                out[3, y, x] = _strength((up[x + 1] + down[x + 1] - row[x + 1] - row[x + 1]) * second)
            continue
        for x in range(width):
            dx, dy = row[x + 2] - row[x], down[x + 1] - up[x + 1]
            across, along = row[x] + row[x + 2], up[x + 1] + down[x + 1]
            uneven, twist = (across - along) * half, (down[x + 2] + up[x] - down[x] - up[x + 2]) * quarter
            slope[x] = np.sqrt(dx * dx + dy * dy) * first
            bend[x] = (across + along - np.float32(4) * row[x + 1]) * second
            stretch[x] = np.sqrt(uneven * uneven + twist * twist) * second
        for x in range(width):
            out[0, y, x] = _strength(slope[x])
        if count == 5:
            for x in range(width):
                out[1, y, x] = _strength(bend[x])
                out[2, y, x] = _strength(bend[x] * half + stretch[x])
                out[3, y, x] = _strength(bend[x] * half - stretch[x])
        else:
            for x in range(width):
                out[1, y, x] = _strength(stretch[x])
        if count == 4:
            for x in range(width):
                out[2, y, x] = _strength(bend[x])
        if count >= 4:
            for x in range(width):
                out[count - 1, y, x] = _signed_strength(bend[x])


@routine
def _mirrored(at: int, length: int) -> int:
    """Past either end, a position is reflected about the last pixel."""
    if 0 <= at < length:
        return at
    period = max(2 * length - 2, 1)
    return min(at % period, -at % period)


@kernel
def _pool(planes: np.ndarray, out: np.ndarray) -> None:
    """The mean of the 13×13 pixels round each. It takes half as long as cv2.blur."""
    height, width, reach = planes.shape[1], planes.shape[2], _POOL // 2
    columns, last, far = np.empty(width), reach + width - 1, reach if width > 1 else 0
    line, triples = np.empty(width + 2 * reach, np.float32), np.empty(width + 2 * reach - 2, np.float32)
    for plane in range(len(planes)):
        for x in range(width):
            columns[x] = 0.0
        for y in range(-reach - 1, reach):
            entering = planes[plane, _mirrored(y, height)]
            for x in range(width):
                columns[x] += entering[x]
        for y in range(height):
            entering = planes[plane, _mirrored(y + reach, height)]
            leaving, pooled = planes[plane, _mirrored(y - reach - 1, height)], out[plane, y]
            for x in range(width):
                columns[x] += np.float64(entering[x]) - leaving[x]
                line[reach + x] = columns[x] * (1 / _POOL**2)
            # Outwards, so that a plane narrower than the reach is mirrored again and again.
            for x in range(1, reach + 1):
                line[reach - x], line[last + x] = line[reach + min(x, far)], line[last - min(x, far)]
            for x in range(len(triples)):
                triples[x] = line[x] + line[x + 1] + line[x + 2]
            for x in range(width):
                pooled[x] = triples[x] + triples[x + 3] + triples[x + 6] + triples[x + 9] + line[x + 12]


class Appearance(FilteredDescriptor):
    """With three channels they are read as RGB. With any other number, each is a feature as it stands."""

    name, version, full_detail = "appearance", 1, 64
    halo = 12 + _POOL // 2
    oriented = True

    def __init__(self, channels: int = 3) -> None:
        self.channels = channels
        own = [(f"channel {number + 1}", 3e-4, 0.5) for number in range(channels)]
        fine = [(name, 5e-6, 1.0) for name in (_ORIENTED if self.oriented else _UNORIENTED)]
        names, ridges, weights = zip(*(_OPPONENTS if channels == 3 else own), *fine, *_STRUCTURE, strict=True)
        self.row_names, self.ridges, self.mean_weights = (*names, "mean"), np.array(ridges), np.array(weights)

    def features(self, crop: np.ndarray, left: int, top: int) -> np.ndarray:
        planes = np.empty((len(self.ridges), *crop.shape[:2]), np.float32)
        colours, structure = planes[: self.channels], planes[self.channels :]
        logs = logarithms(with_channels(crop, self.channels))
        if self.channels == 3:
            cv2.split(opponent_colours(logs), list(colours))
            brightness = colours[0]
        else:
            np.multiply(np.moveaxis(logs, 2, 0), _PER_LOG, out=colours)
            brightness = colours.mean(axis=0)
        sharp = cv2.copyMakeBorder(brightness, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
        medium, coarse = (cv2.sepFilter2D(sharp, -1, taps, taps) for taps in _GAUSSIANS)
        measured = np.empty_like(structure[:5])
        for smooth, scale, oriented, pooled in (
            (sharp, 0.5, self.oriented, structure[:4]),
            (medium, _MEDIUM, False, structure[4:9]),
            (coarse, _COARSE, False, structure[9:11]),
        ):
            _measure(smooth, scale, oriented, measured[: len(pooled)])
            _pool(measured[: len(pooled)], pooled)
        structure[11] = coarse[1:-1, 1:-1]
        return planes


class UnorientedAppearance(Appearance):
    name = "appearance-any-angle"
    oriented = False
