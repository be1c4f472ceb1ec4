"""Outlines: which pixels of a box belong to its object."""

import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.polygons import filled, traced

_SIZE = struct.Struct("<II")


@dataclass(frozen=True, slots=True)
class Outline:
    """A mask the size of its box. It may have holes and several parts."""

    width: int
    height: int
    _packed: bytes = field(repr=False)

    @staticmethod
    def of(mask: Any) -> "Outline":
        """The outline of an (h, w) `mask` that is true or non-zero on the object."""
        mask = np.asarray(mask, bool)
        if mask.ndim != 2:
            raise InputError(f"An outline is a mask of rows and columns, not of shape {mask.shape}.")
        return Outline(mask.shape[1], mask.shape[0], zlib.compress(np.packbits(mask).tobytes(), 1))

    @staticmethod
    def tight(mask: np.ndarray, x: int = 0, y: int = 0) -> "tuple[Box, Outline]":
        """The smallest box round what is true in `mask`, whose corner is at `x`, `y`, and its outline."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not len(rows):
            raise InputError("The outline encloses no pixel.")
        outline = Outline.of(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
        return Box(x + int(columns[0]), y + int(rows[0]), outline.width, outline.height), outline

    @staticmethod
    def of_polygons(rings: Iterable[Any], within: Box | None = None) -> "tuple[Box, Outline]":
        """The pixels whose centres lie inside an odd number of rings, and the box round them.

        rings: each (n, 2), as x, y in the picture, where whole numbers are the edges of pixels.
        within: what to cut the outline to, such as the whole picture.
        """
        rings = [np.asarray(ring, np.float64).reshape(-1, 2) for ring in rings]
        points = np.concatenate([np.empty((0, 2)), *rings])
        if not len(points) or not np.isfinite(points).all():
            raise InputError("An outline needs points, each of two finite numbers.")
        near, far = np.floor(points.min(axis=0)), np.ceil(points.max(axis=0))
        if within:
            near, far = np.clip([near, far], within[:2], np.add(within[:2], within[2:]))
        box = Box(*map(int, near), *map(int, far - near))
        return Outline.tight(filled(rings, box), box.x, box.y)

    @staticmethod
    def from_bytes(data: bytes) -> "Outline":
        """The outline whose `to_bytes` gave `data`."""
        width, height = _SIZE.unpack_from(data)
        return Outline(width, height, data[_SIZE.size :])

    def to_bytes(self) -> bytes:
        """As libraries store it: the width, the height, and a bit for each pixel, deflated."""
        return _SIZE.pack(self.width, self.height) + self._packed

    @property
    def mask(self) -> np.ndarray:
        """A new boolean (h, w) array."""
        bits = np.frombuffer(zlib.decompress(self._packed), np.uint8)
        return np.unpackbits(bits, count=self.width * self.height).view(bool).reshape(self.height, self.width)

    def parts(self) -> list[list[np.ndarray]]:
        """For each connected part, its outer ring and then those of its holes, as `polygons` gives them."""
        return traced(self.mask)

    def polygons(self) -> list[np.ndarray]:
        """Rings along the edges of pixels, to be filled by the even-odd rule.

        Each is (n, 2) whole numbers, as x, y from the box's corner, and does not repeat its first point.
        """
        return [ring for part in self.parts() for ring in part]

    def reframed(self, box: Box, new: Box) -> "Outline":
        """The same pixels of the picture, which were in `box`, as far as they lie in the box `new`."""
        mask = np.zeros((new.h, new.w), bool)
        x, y = box.x - new.x, box.y - new.y
        shared = self.mask[max(-y, 0) : max(new.h - y, 0), max(-x, 0) : max(new.w - x, 0)]
        mask[max(y, 0) :, max(x, 0) :][: shared.shape[0], : shared.shape[1]] = shared
        return Outline.of(mask)


# In an edit, it takes away the outline that an earlier edit gave.
NO_OUTLINE = Outline.of(np.zeros((0, 0)))
