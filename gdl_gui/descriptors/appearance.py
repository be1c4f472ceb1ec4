"""The default descriptor: colour, and how much structure of each kind lies round each pixel.

Everything is measured on the logarithm of intensity, so a change of lighting moves only the mean brightness,
which has a low weight.
"""

import cv2
import numpy as np

from gdl_gui.descriptors.filtered import Area, FilteredDescriptor
from gdl_gui.descriptors.picture import Picture, with_channels
from gdl_gui.descriptors.structure import REACH, fill_structure

# Added before the logarithm, so that noise in the shadows is not amplified without limit.
_DARK = np.float32(0.15)
_PER_LOG = np.float32(1 / np.log((1 + _DARK) / _DARK))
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
    # Five times as fast as NumPy's without AVX-512.
    return cv2.log(np.maximum(logs, _DARK / 10, out=logs).reshape(1, -1)).reshape(crop.shape)


def opponent_colours(logs: np.ndarray) -> np.ndarray:
    return cv2.transform(logs, _TO_OPPONENTS)


class Appearance(FilteredDescriptor):
    """With three channels they are read as RGB. With any other number, each is a feature as it stands."""

    name, version, full_detail = "appearance", 1, 64
    halo = REACH
    oriented = True

    def __init__(self, channels: int = 3) -> None:
        self.channels = channels
        own = [(f"channel {number + 1}", 3e-4, 0.5) for number in range(channels)]
        fine = [(name, 5e-6, 1.0) for name in (_ORIENTED if self.oriented else _UNORIENTED)]
        names, ridges, weights = zip(*(_OPPONENTS if channels == 3 else own), *fine, *_STRUCTURE, strict=True)
        self.row_names, self.ridges, self.mean_weights = (*names, "mean"), np.array(ridges), np.array(weights)

    def features(self, picture: Picture, level: int, area: Area) -> np.ndarray:
        outer, (rows, columns) = self.surroundings(area)
        if picture.channels == self.channels:
            logs = picture.mapped_crop(logarithms, level, *outer)
        else:
            logs = logarithms(with_channels(picture.unit_crop(level, *outer), self.channels))
        colours = opponent_colours(logs) if self.channels == 3 else logs * _PER_LOG
        brightness = colours[:, :, 0].copy() if self.channels == 3 else colours.mean(axis=2)
        inner = colours[rows, columns]
        planes = np.empty((len(self.ridges), *inner.shape[:2]), np.float32)
        planes[: self.channels] = inner.transpose(2, 0, 1)
        fill_structure(brightness, columns.start, rows.start, self.oriented, planes[self.channels :])
        return planes


class UnorientedAppearance(Appearance):
    name = "appearance-any-angle"
    oriented = False
