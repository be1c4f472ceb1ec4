"""An example's pixels with their surroundings, and the three colours in which a detector sees pictures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.descriptors.appearance import logarithms
from gdl_gui.descriptors.picture import Picture, with_channels
from gdl_gui.regions.boxes import Box

_LEAST_PIXELS_ACROSS = 48
_CONTEXT = 1.6
# A box against the edge is taken to be cut if its depth is within this share of its length along the edge.
_CUT = (0.3, 0.75)
# Colour differences are doubled, since they are small beside those of brightness.
_OPPONENTS = np.array([[0.299, 0.587, 0.114], [2, -2, 0], [1, 1, -2]])
# Examples with less contrast than this are amplified, within a limit.
_LEAST_CONTRAST, _MOST_GAIN = 0.1, 8.0
_SAMPLED_SIDE = 128


class Patch(NamedTuple):
    # (h, w, channels), with the intensity range at 0 and 1.
    pixels: np.ndarray
    # Where the example is in them.
    box: np.ndarray
    # Pixels of the picture to one of the patch.
    scale: float
    # With `semantic`, the unit vector that tells its tokens from those around it.
    token: np.ndarray | None = None

    @staticmethod
    def around(picture: Picture, box: Box, token: np.ndarray | None = None) -> "Patch":
        level = max(0, int(math.log2(max(box.w, box.h) / 1.5 / _LEAST_PIXELS_ACROSS)))
        margin = _CONTEXT * max(box.w, box.h)
        area = np.array([box.x - margin, box.y - margin, box.x + box.w + margin, box.y + box.h + margin])
        pixels, origin = crop_of(picture, level, area)
        patch = Patch(pixels, np.array([*(box[:2] - origin), box.w, box.h]) / 2**level, 2.0**level, token)
        for axis, extent in enumerate((picture.width, picture.height)):
            is_at_start, is_at_end = box[axis] <= 1, box[axis] + box[axis + 2] >= extent - 1
            if is_at_start != is_at_end and _CUT[0] < box[axis + 2] / box[3 - axis] < _CUT[1]:
                return patch._mirrored(axis, is_at_start)
        return patch

    def _mirrored(self, axis: int, at_start: bool) -> "Patch":
        """Completes a thing that the picture's edge cuts, or the detector would learn to find halves."""
        halves = [self.pixels, np.flip(self.pixels, 1 - axis)]
        box, edge = self.box.copy(), self.pixels.shape[1 - axis]
        reach = box[axis] + box[axis + 2] if at_start else edge - box[axis]
        box[axis], box[axis + 2] = edge - reach, 2 * reach
        return self._replace(
            pixels=np.concatenate(halves[::-1] if at_start else halves, axis=1 - axis), box=box
        )

    @staticmethod
    def of_preview(preview: np.ndarray, size: np.ndarray) -> "Patch":
        """For an example of which only an 8-bit crop was kept."""
        height, width = preview.shape[:2]
        return Patch(preview / np.float32(255), np.array([0.0, 0, width, height]), float(size[0] / width))

    @property
    def picture(self) -> Picture:
        return Picture(self.pixels, (0, 1))


def crop_of(picture: Picture, level: int, area: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of a pyramid level that cover (left, top, right, bottom), and where they begin."""
    step = 2**level
    left, top = np.maximum(area[:2] // step, 0).astype(int).tolist()
    right, bottom = np.ceil(area[2:] / step).astype(int).tolist()
    # A reduced pixel is centred on the first of those that it stands for.
    origin = np.array([left, top]) * step - (step - 1) / 2
    return picture.unit_crop(level, slice(top, bottom), slice(left, right)), origin


class Colours(NamedTuple):
    """A brightness and two colours, from the logarithms of any number of channels."""

    # For each channel, the value that counts as white, so that dim pictures are not lost in the shadows.
    white: np.ndarray
    mixing: np.ndarray

    @staticmethod
    def suited_to(examples: Sequence[Patch], picture: Picture, channels: int) -> "Colours":
        """`picture` shows what else there is to tell the examples from."""
        level = max(0, int(math.log2(max(picture.width, picture.height) / _SAMPLED_SIDE)))
        crops = [with_channels(patch.pixels, channels) for patch in examples[:16]]
        others = with_channels(picture.unit_crop(level, slice(None), slice(None)), channels)
        sample = np.concatenate([crop.reshape(-1, channels) for crop in (*crops, others)])
        white = np.percentile(sample[:: len(sample) // 50_000 + 1], 99.9, axis=0)
        white = np.maximum(white, max(white.max() * (1 if channels == 3 else 0.25), 0.01)).astype(np.float32)
        logs = [logarithms(crop / white) for crop in crops]
        mixing = _OPPONENTS
        if channels != 3:
            mixing = _telling_axes(logs, examples, logarithms(sample / white))
        contrast = np.median(
            [
                np.sqrt((_inside(own, patch, 0.25) @ mixing.T).var(axis=0).sum())
                for own, patch in zip(logs, examples, strict=False)
            ]
        )
        gain = np.clip(_LEAST_CONTRAST / max(float(contrast), 1e-6), 1, _MOST_GAIN)
        return Colours(white, (gain * mixing).astype(np.float32))

    def of(self, crop: np.ndarray) -> np.ndarray:
        """(h, w, 3) for a crop on the unit scale."""
        channels = len(self.white)
        crop = with_channels(crop, channels)
        if channels == 3:
            return cv2.transform(logarithms(crop * (1 / self.white[0])), self.mixing)
        return logarithms(crop / self.white) @ self.mixing.T


def _inside(pixels: np.ndarray, patch: Patch, margin: float) -> np.ndarray:
    """The (n, channels) pixels of the example's box, widened on each side by a share of itself."""
    last = np.array(pixels.shape[1::-1]) - 1
    near = (patch.box[:2] - margin * patch.box[2:]).clip(0, last).astype(int)
    far = np.ceil(patch.box[:2] + (1 + margin) * patch.box[2:]).astype(int)
    return pixels[near[1] : far[1], near[0] : far[0]].reshape(-1, pixels.shape[2])


def _telling_axes(logs: list[np.ndarray], examples: Sequence[Patch], sample: np.ndarray) -> np.ndarray:
    """The direction in which the examples vary most, then the two in which all else does."""

    def principal(values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(axis=0)
        return np.linalg.eigh(centred.T.astype(float) @ centred)[1].T[::-1]

    near = [_inside(own, patch, 0.25) for own, patch in zip(logs, examples, strict=False)]
    first = principal(np.concatenate([values - values.mean(axis=0) for values in near]))[0]
    rest = principal(sample - np.outer(sample @ first, first))[: min(2, len(first) - 1)]
    return np.vstack([first, rest, np.zeros((2 - len(rest), len(first)))])
