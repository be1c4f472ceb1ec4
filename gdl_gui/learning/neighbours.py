"""Turns labels into constraints among near neighbours, with bounds relative to each point's own distances.

Random pairs under global bounds, the textbook choice, spend the metric on pairs that no search confuses.
"""

from typing import NamedTuple

import numpy as np

from gdl_gui.learning.constraints import Constraints
from gdl_gui.learning.linear import nearest_columns, squared_distances, squared_lengths

_NEIGHBOURS = 4
# The squared distance to a classmate should be at most this share of that to a rival.
_RATIO = 0.45
_ROWS_AT_ONCE = 256


class Examples(NamedTuple):
    """Labelled vectors. Rows of one group are too alike to teach, or to test, one another."""

    vectors: np.ndarray
    classes: np.ndarray
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.vectors[rows], self.classes[rows], self.groups[rows])


def triplets(examples: Examples) -> np.ndarray:
    """(m, 3) rows: a point, its i-th nearest classmate and its i-th nearest rival. Copies are passed over."""
    vectors, classes, groups = examples
    found = []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(vectors)))
        table = squared_distances(vectors[rows], vectors)
        table[table == 0] = np.inf
        same = classes[rows, None] == classes
        mates = nearest_columns(np.where(same & (groups[rows, None] != groups), table, np.inf), _NEIGHBOURS)
        rivals = nearest_columns(np.where(same, np.inf, table), _NEIGHBOURS)
        # A small class uses its few members against every rival.
        turns = np.arange(_NEIGHBOURS) % np.maximum((mates >= 0).sum(axis=1, keepdims=True), 1)
        mates = np.take_along_axis(mates, turns, axis=1)
        found.append(np.column_stack([rows.repeat(_NEIGHBOURS), mates.ravel(), rivals.ravel()]))
    joined = np.vstack(found)
    return joined[(joined >= 0).all(axis=1)]


def relative_constraints(vectors: np.ndarray, rows: np.ndarray) -> Constraints:
    anchors, mates, rivals = vectors[rows.T]
    return Constraints.relative(anchors, mates, rivals, _RATIO)


def pair_constraints(vectors: np.ndarray, rows: np.ndarray) -> Constraints:
    """Classmates go inside, and rivals outside, a boundary midway between the two as they now lie."""
    anchors, mates, rivals = vectors[rows.T]
    near, far = anchors - mates, anchors - rivals
    owners = np.unique(rows[:, 0], return_inverse=True)[1]
    roots = [
        np.sqrt(np.bincount(owners, squared_lengths(each)) / np.bincount(owners)) for each in (near, far)
    ]
    boundaries, margin = (roots[0] * roots[1])[owners], np.sqrt(_RATIO)
    return Constraints.at_most(near, boundaries * margin) + Constraints.at_least(far, boundaries / margin)
