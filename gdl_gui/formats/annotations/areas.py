"""The area of a shape as a file gives it, which becomes an outline once its picture is known."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.formats.annotations.parsing import Fault, as_list, number
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.polygons import filled

# Left, top, right and bottom, along the edges of pixels, from 0.
Edges = tuple[float, float, float, float]

# An outline is unpacked to a byte for each pixel of its box.
MAX_OUTLINE_PIXELS = 100_000_000
_ELLIPSE_CORNERS = 128


class Polygons(NamedTuple):
    """The union of its parts. Each is an outer ring and the rings of its holes, (n, 2) as x, y."""

    parts: Sequence[Sequence[np.ndarray]]

    @property
    def edges(self) -> Edges:
        points = np.concatenate([np.empty((0, 2)), *(ring for part in self.parts for ring in part)])
        if not len(points):
            raise Fault("has no points")
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return left, top, right, bottom

    def mask(self, box: Box, scale: tuple[float, float]) -> np.ndarray:
        """The pixels of `box` that it covers, once its coordinates are multiplied by `scale`."""
        parts = [rings for part in self.parts if (rings := [ring * scale for ring in part if len(ring) > 2])]
        if len(parts) == 1:
            return filled(parts[0], box)
        mask = np.zeros((box.h, box.w), bool)
        for rings in parts:
            # Each within its own bounds, since a shape may have thousands of parts.
            bounds = np.array([np.floor(rings[0].min(axis=0)), np.ceil(rings[0].max(axis=0))]) - box[:2]
            (x, y), (right, bottom) = np.clip(bounds, 0, box[2:]).astype(int).tolist()
            mask[y:bottom, x:right] |= filled(rings, Box(box.x + x, box.y + y, right - x, bottom - y))
        return mask


class Bitmap(NamedTuple):
    box: Box
    outline: Outline

    @property
    def edges(self) -> Edges:
        x, y, w, h = self.box
        return x, y, x + w, y + h

    def mask(self, box: Box, scale: tuple[float, float]) -> np.ndarray:
        """As for `Polygons`."""
        if box == self.box and scale == (1, 1):
            return self.outline.mask
        columns, rows = (
            np.clip(np.floor((start + np.arange(length) + 0.5) / factor) - own, -1, own_length).astype(int)
            + 1
            for start, length, factor, own, own_length in zip(
                box[:2], box[2:], scale, self.box[:2], self.box[2:], strict=True
            )
        )
        return np.pad(self.outline.mask, 1)[np.ix_(rows, columns)]


Area = Polygons | Bitmap


def check_outline_size(width: int, height: int) -> None:
    if width * height > MAX_OUTLINE_PIXELS:
        raise Fault(f"has an outline past the limit of {MAX_OUTLINE_PIXELS:,} pixels")


def ring_of(values: Iterable[Any]) -> np.ndarray:
    """From x, y, x, y and so on."""
    numbers = [number(value) for value in values]
    if len(numbers) % 2:
        raise Fault("has a point that is not two numbers")
    return np.array(numbers, np.float64).reshape(-1, 2)


def ring_of_pairs(points: object) -> np.ndarray:
    if any(len(as_list(point)) != 2 for point in as_list(points)):
        raise Fault("has a point that is not two numbers")
    return ring_of(value for point in as_list(points) for value in point)


def polygon(ring: np.ndarray) -> Polygons:
    return Polygons([[ring]])


def corners(edges: Edges) -> np.ndarray:
    left, top, right, bottom = edges
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def ellipse(edges: Edges) -> np.ndarray:
    """The ring of the ellipse that touches all four `edges`."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    near, far = np.array(edges[:2]), np.array(edges[2:])
    return (near + far) / 2 + np.column_stack([np.cos(angles), np.sin(angles)]) * (far - near) / 2


def turned(ring: np.ndarray, degrees: float, pivot: Any = None) -> np.ndarray:
    """Clockwise on the screen, about `pivot` or else about the ring's centre."""
    pivot = ring.mean(axis=0) if pivot is None else np.asarray(pivot)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y = (ring - pivot).T
    return pivot + np.column_stack([x * cos - y * sin, x * sin + y * cos])


def bitmap_of(mask: np.ndarray, x: int = 0, y: int = 0) -> Bitmap:
    """Of a `mask` whose corner is at `x`, `y`."""
    if not mask.any():
        raise Fault("has an empty mask")
    return Bitmap(*Outline.tight(mask, x, y))


def lines_of_runs(runs: Sequence[Any], length: int, lines: int) -> tuple[np.ndarray, int]:
    """The lines of a run-length mask that hold anything, and the number of the first.

    runs: the lengths of background and object in turn, through `lines` lines of `length` pixels.
    """
    if not all(type(run) is int and run >= 0 for run in runs) or not 0 < sum(runs) == length * lines < 2**62:
        raise Fault(f"has a mask whose runs do not add up to its {length * lines:,} pixels")
    ends = np.cumsum(runs)
    used = 2 * np.flatnonzero(runs[1::2]) + 1
    if not len(used):
        raise Fault("has an empty mask")
    first, stop = int(ends[used[0] - 1]) // length, -(-int(ends[used[-1]]) // length)
    check_outline_size(length, stop - first)
    counts = np.diff(np.clip(ends, first * length, stop * length), prepend=first * length)
    return np.repeat(np.arange(len(runs)) % 2 == 1, counts).reshape(-1, length), first
