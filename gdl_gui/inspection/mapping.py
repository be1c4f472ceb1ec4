"""A flat map of a library: the first two principal components of the matrices' logarithms at their mean.

Two regions are never further apart on it than their geodesic distance.
"""

from typing import NamedTuple

import numpy as np

from gdl_gui.search.bounds import Bounds
from gdl_gui.spd.geometry import tangent_vectors
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable


class LibraryMap(NamedTuple):
    snapshot: Snapshot
    bounds: Bounds
    # The live rows, ascending, and their (n, 2) places.
    rows: np.ndarray
    points: np.ndarray

    def place(self, factors: np.ndarray) -> np.ndarray:
        """Where any matrices lie, indexed or not."""
        return _projected(self.bounds, factors)

    def nearest(self, point: np.ndarray, reach: np.ndarray) -> int | None:
        """The row nearest to a point, if any lies in the ellipse with those two radii."""
        across, down = ((self.points[:, axis] - point[axis]) / reach[axis] for axis in (0, 1))
        squares = across**2 + down**2
        return int(self.rows[squares.argmin()]) if squares.min(initial=2) <= 1 else None

    def within(self, outline: np.ndarray) -> np.ndarray:
        """The rows inside a polygon, by the even-odd rule; those nearest to their common centre first."""
        near = np.flatnonzero(
            ((self.points >= outline.min(axis=0)) & (self.points <= outline.max(axis=0))).all(axis=1)
        )
        (x, y), inside = self.points[near].T.copy(), np.zeros(len(near), np.bool_)
        for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
            level = np.flatnonzero((y0 > y) != (y1 > y))
            inside[level] ^= x[level] < x0 + (y[level] - y0) * (x1 - x0) / (y1 - y0)
        points = self.points[near[inside]]
        offsets = points - points.sum(axis=0) / max(len(points), 1)
        return self.rows[near[inside][np.argsort(np.vecdot(offsets, offsets), kind="stable")]]


def library_map(searchable: Searchable) -> LibraryMap:
    """The search's bounds hold these components already, for all but the newest rows."""
    snapshot, bounds = searchable.snapshot, searchable.searcher.collection.bounds
    points = np.zeros((len(snapshot.live), 2), np.float32)
    for axis in range(min(2, bounds.leaves.shape[1])):
        values = bounds.leaves[:, axis].ravel()
        filled = ~np.isnan(values)
        points[bounds.slot_rows[filled], axis] = values[filled]
    points[bounds.row_count :] = _projected(bounds, snapshot.factors[bounds.row_count :])
    rows = np.flatnonzero(snapshot.live)
    return LibraryMap(snapshot, bounds, rows, points[rows])


def _projected(bounds: Bounds, factors: np.ndarray) -> np.ndarray:
    return (tangent_vectors(factors, bounds.reference) - bounds.centre) @ bounds.axes[:, :2]


def rasterised(
    points: np.ndarray, classes: np.ndarray, area: np.ndarray, size: tuple[int, int], dot: int
) -> np.ndarray:
    """(height, width): the lowest class whose dot covers each pixel, or 255 for none.

    `area` is [[left, bottom], [right, top]], and row 0 is at the bottom.
    """
    width, height = size
    columns, rows = (
        np.floor((points[:, axis] - area[0, axis]) / (area[1, axis] - area[0, axis]) * size[axis]) + dot // 2
        for axis in (0, 1)
    )
    seen = (columns >= 0) & (columns < width + dot - 1) & (rows >= 0) & (rows < height + dot - 1)
    centres = np.full((height + dot - 1, width + dot - 1), 255, np.uint8)
    places = rows[seen].astype(np.int64) * centres.shape[1] + columns[seen].astype(np.int64)
    np.minimum.at(centres.ravel(), places, classes[seen].astype(np.uint8))
    tall = np.minimum.reduce([centres[shift : shift + height] for shift in range(dot)])
    return np.minimum.reduce([tall[:, shift : shift + width] for shift in range(dot)])
