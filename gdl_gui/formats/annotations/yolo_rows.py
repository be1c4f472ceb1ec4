"""What the numbers after a YOLO row's class are. Nothing in the file says.

They are a box, a box and key points of two or three numbers each, or a polygon. A confidence and then a
track id may follow. Rows are judged together, since one program wrote all those of a folder.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gdl_gui.formats.annotations.areas import polygon
from gdl_gui.formats.annotations.document import Shape, edges_from_centre
from gdl_gui.formats.annotations.parsing import Fault
from gdl_gui.regions.traits import Traits

Row = Sequence[float]

_NUMBERS_IN_A_ROW = re.compile(r"^[ \t]*[^\s,;]+(?:[ \t,;]+[-+]?\.?\d[\d.eE+-]*){3}", re.MULTILINE)

# Boxes may hang over the edge; anything beyond this is in pixels.
_MAX_FRACTION = 2
# How far a box may leave the picture, and a key point its box, as a share of their sizes.
_OVERHANG, _STRAY = 0.02, 0.15
# A whole body has 133 key points.
_LONGEST_POSE = 4 + 3 * 140
# Fewer rows, or key points, can look like poses by chance.
_ENOUGH_ROWS, _ENOUGH_POINTS = 5, 3
_FEW_CORNERS = 5
# More key points than make so many corners hardly ever form a polygon that does not cross itself.
_MOST_CORNERS_BY_CHANCE = 8
_POSE_OR_POLYGON = (
    "may be a polygon or a box with key points; say which in a data.yaml beside it, with `names` and either "
    "`task: segment` or `kpt_shape`"
)
_TRACK_OR_POLYGON = (
    "may be a polygon or end in a confidence and a track id; delete those two, or put `task: segment` and "
    "`names` in a data.yaml beside it"
)


def has_rows(text: str) -> bool:
    return _NUMBERS_IN_A_ROW.search(text) is not None


class RowReader:
    def __init__(self, rows: Sequence[Row], neighbours: Callable[[], Sequence[Row]], task: str) -> None:
        """rows: those of one file. neighbours: gives some of its folder's. task: as a data.yaml names it."""
        self._rows, self._neighbours, self._task = rows, neighbours, task

    def shape(self, row: Row, label: str, place: str) -> Shape:
        if len(row) < 4:
            raise Fault("has fewer than four coordinates")
        if len(row) < 6:
            return _box(row[1:] if len(row) == 5 and self._has_leading_ids else row, label, place)
        if self._task == "pose" or _has_visibility_flags(row):
            return _box(row, label, place)._replace(traits=Traits.POINTS)
        # Some trackers put the id before the confidence.
        if len(row) == 6 and self._has_ids_at(-2):
            return _box(row, label, place)
        if _is_id(row[-1]) and (row[-1] > 1 or self._has_ids_at(-1)):
            row = row[:-1]
        elif row[-1] == 1 and not self._task and self._may_be_tracked(row):
            raise Fault(_TRACK_OR_POLYGON)
        if len(row) < 6:
            return _box(row, label, place)
        if not self._task and self._are_poses:
            return _box(row, label, place)._replace(traits=Traits.POINTS)
        if not self._task and self._are_poses is None:
            raise Fault(_POSE_OR_POLYGON)
        return Shape.of(polygon(_ring(_fractions(row))), label, place)

    @cached_property
    def _long(self) -> list[Row]:
        return [row for row in self._rows if len(row) >= 6]

    @cached_property
    def _others(self) -> list[Row]:
        return [row for row in self._neighbours() if len(row) >= 6]

    @cached_property
    def _has_leading_ids(self) -> bool:
        """As data sets for training trackers have. No box has its centre on the picture's edge."""
        return all(len(row) == 5 and _is_id(row[0]) and _fits(row[1:]) for row in self._rows)

    @cached_property
    def _id_columns(self) -> set[int]:
        """Only 0 and 1 could be coordinates too. A frame has each id once."""
        columns = set()
        for column in (-1, -2):
            ids = [row[column] for row in self._long]
            if not all(map(_is_id, ids)) or self._task == "exported":
                continue
            if not {*ids} <= {0, 1}:
                columns.add(column)
            elif len({*ids}) == len(ids) and not self._task:
                others = [row[column] for row in self._others]
                is_one_track = len(others) >= _ENOUGH_POINTS and all(map(_may_end_in_score, self._long))
                if all(map(_is_id, others)) and (is_one_track or max(others, default=0) > 1):
                    columns.add(column)
        return columns

    def _has_ids_at(self, column: int) -> bool:
        return column in self._id_columns

    def _may_be_tracked(self, row: Row) -> bool:
        return (
            len(self._long) == 1 and _may_end_in_score(row) and all(_is_id(one[-1]) for one in self._others)
        )

    @cached_property
    def _are_poses(self) -> bool | None:
        """None if it cannot be told. Poses are all of one length, and make poor polygons."""
        length = len(self._long[0])
        if length > _LONGEST_POSE or any(len(row) != length for row in self._long):
            return False
        rows = [row[:-1] if _is_id(row[-1]) and row[-1] and length > 6 else row for row in self._long[:50]]
        alike = [row[: min(map(len, rows))] for row in self._others if len(row) == length]
        if len(self._others) >= 2 * _ENOUGH_ROWS and 2 * len(alike) <= len(self._others):
            return False
        judged = max(rows, alike[:50], key=len)
        if not (_could_be_poses(rows) and _could_be_poses(judged)):
            return False
        rings = list(map(_ring, judged))
        if 2 * sum(_is_apart(ring, 1) or _crosses_itself(ring) for ring in rings) >= len(rings):
            return len(judged) >= _ENOUGH_ROWS or len(rows[0]) >= 4 + 2 * _ENOUGH_POINTS or None
        if len(alike) < len(self._others):
            return False
        # A box with very few key points often makes a fair polygon too, and now and then a lone row does.
        if len(rings[0]) <= _FEW_CORNERS and not all(map(_is_convex, rings)):
            return None
        return None if len(judged) < _ENOUGH_ROWS and all(map(_may_begin_with_box, rings)) else False


def _box(row: Row, label: str, place: str) -> Shape:
    return Shape(edges_from_centre(*_fractions(row[:4])), label, place)


def _fractions(row: Row) -> Row:
    if max(map(abs, row[: len(row) // 2 * 2])) > _MAX_FRACTION:
        raise Fault("has coordinates that are not fractions of the image's size")
    return row


def _ring(row: Row) -> np.ndarray:
    """A value left over after the pairs is the confidence."""
    return np.reshape(row[: len(row) // 2 * 2], (-1, 2))


def _is_id(value: float) -> bool:
    return value >= -1 and value.is_integer()


def _fits(row: Row) -> bool:
    left, top, right, bottom = edges_from_centre(*row[:4])
    return -_OVERHANG <= left < right <= 1 + _OVERHANG and -_OVERHANG <= top < bottom <= 1 + _OVERHANG


def _may_end_in_score(row: Row) -> bool:
    """Whether the last two numbers could be a confidence and a track id, rather than a corner."""
    return _fits(row) if len(row) == 6 else not len(row) % 2 and _is_apart(_ring(row), -1)


def _has_visibility_flags(row: Row) -> bool:
    flags = row[6::3]
    if not flags or not {*flags} <= {0, 1, 2}:
        return False
    return 2 in flags or (len(flags) > 1 and _holds_points(row, 3))


def _holds_points(row: Row, step: int) -> bool:
    """Whether the row begins with a box, and has key points of `step` numbers within it. 0, 0 is none."""
    points = np.reshape(row[4 : 4 + (len(row) - 4) // step * step], (-1, step))
    if not len(points) or not _fits(row):
        return False
    # A predicted point that is out of sight has a low confidence, and lies anywhere.
    seen = points[points[:, :2].any(axis=1) & ((points[:, -1] >= 0.5) | (step == 2)), :2]
    return bool((np.abs(seen - row[:2]) <= np.multiply(row[2:4], 0.5 + _STRAY)).all())


def _could_be_poses(rows: Sequence[Row]) -> bool:
    """A quarter of all small polygons could too, so among few rows none may fail."""
    failures = sum(
        not any((len(row) - 4) % step < 2 and _holds_points(row, step) for step in (2, 3)) for row in rows
    )
    return failures <= len(rows) // 10 + (len(rows) >= _ENOUGH_ROWS and len(rows[0]) > 2 * _FEW_CORNERS)


def _may_begin_with_box(ring: np.ndarray) -> bool:
    """Whether the first corner lies amid the key points, or the second far from them, as a box's would."""
    if not _holds_points(ring.ravel().tolist(), 2):
        return False
    if len(ring) == 4:
        # A turned box is a parallelogram, in fractions of any picture.
        return bool(np.abs(ring[0] + ring[2] - ring[1] - ring[3]).max() > 0.02 * np.ptp(ring, axis=0).max())
    points = ring[2:]
    is_amid = (points.min(axis=0) < ring[0]).all() and (ring[0] < points.max(axis=0)).all()
    return (
        len(ring) <= _MOST_CORNERS_BY_CHANCE and not _is_convex(ring) and (is_amid or _is_apart(ring, 1, 0.5))
    )


def _is_convex(ring: np.ndarray) -> bool:
    """Not a triangle, since any three points make one."""
    steps = np.roll(ring, -1, axis=0) - ring
    turns = steps[:, 0] * np.roll(steps[:, 1], -1) - steps[:, 1] * np.roll(steps[:, 0], -1)
    return len(ring) > 3 and not turns.min() < 0 < turns.max()


def _is_apart(ring: np.ndarray, index: int, times: float = 1.5) -> bool:
    """Whether one corner is much farther from the others than they are from each other."""
    others = np.delete(ring, index, axis=0)
    return bool(np.abs(others - ring[index]).max(axis=1).min() > times * np.ptp(others, axis=0).max())


def _crosses_itself(ring: np.ndarray) -> bool:
    steps, offsets = np.roll(ring, -1, axis=0) - ring, ring[None] - ring[:, None]
    sides = steps[:, None, 0] * offsets[..., 1] - steps[:, None, 1] * offsets[..., 0]
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-16
    return bool((straddles & straddles.T).any())
