"""Linear constraints on a metric, all in the one form that the solver takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdl_gui.base.arguments import Kind, require
from gdl_gui.base.errors import InputError
from gdl_gui.learning.inputs import as_numbers, as_vectors


@dataclass(frozen=True, eq=False)
class Constraints:
    """m constraints on a (d, d) metric A. Row i asks that uᵀAu − wᵀAw ≤ bounds[i]. Join sets with +.

    shorter, longer: (m, d), the rows u and w.
    bounds: (m,). Distances and bounds are squared throughout.

    The static methods make the usual kinds. In them, one vector or number serves for every row.
    """

    shorter: np.ndarray
    longer: np.ndarray
    bounds: np.ndarray

    @staticmethod
    def at_most(vectors: Any, bounds: Any) -> "Constraints":
        """Returns the constraints vᵀAv ≤ bound. With `at_least` on the same rows, they make an equality.

        vectors: (m, d).
        bounds: (m,), above 0.
        """
        rows = as_vectors(vectors, "The vectors")
        return Constraints(rows, np.zeros_like(rows), _positive(bounds, len(rows), "bounds"))

    @staticmethod
    def at_least(vectors: Any, bounds: Any) -> "Constraints":
        """Returns the constraints vᵀAv ≥ bound.

        vectors: (m, d).
        bounds: (m,), above 0.
        """
        upper = Constraints.at_most(vectors, bounds)
        return Constraints(upper.longer, upper.shorter, -upper.bounds)

    @staticmethod
    def similar(first: Any, second: Any, bounds: Any) -> "Constraints":
        """Returns the constraints d(first, second) ≤ bound.

        first, second: (m, d) points.
        bounds: (m,) squared distances, above 0.
        """
        return Constraints.at_most(_differences(first, second), bounds)

    @staticmethod
    def dissimilar(first: Any, second: Any, bounds: Any) -> "Constraints":
        """Returns the constraints d(first, second) ≥ bound.

        first, second: (m, d) points.
        bounds: (m,) squared distances, above 0.
        """
        return Constraints.at_least(_differences(first, second), bounds)

    @staticmethod
    def relative(
        anchors: Any, nearer: Any, farther: Any, ratio: float = 0.5, allowance: Any = None
    ) -> "Constraints":
        """Returns the constraints d(anchor, nearer) ≤ ratio × d(anchor, farther) + allowance.

        anchors, nearer, farther: (m, d) points.
        ratio: one number above 0.
        allowance: (m,), on which slack acts. By default a twentieth of the two Euclidean terms' sum.
        """
        near, far = _differences(anchors, nearer), _differences(anchors, farther)
        if len(near) != len(far) and 1 not in (len(near), len(far)):
            raise InputError(f"There are {len(near)} nearer points but {len(far)} farther ones.")
        near, far = np.broadcast_arrays(near, far)
        near, far = near.copy(), far * np.sqrt(_positive(ratio, 1, "ratio"))
        if allowance is None:
            return Constraints(near, far, (near**2 + far**2).sum(axis=1) / 20)
        return Constraints(near, far, _positive(allowance, len(near), "allowance"))

    def __len__(self) -> int:
        return len(self.bounds)

    def __add__(self, other: "Constraints") -> "Constraints":
        if other.dimension != self.dimension:
            raise InputError(f"Constraints of {self.dimension} and {other.dimension} dimensions do not join.")
        return Constraints(
            np.vstack([self.shorter, other.shorter]),
            np.vstack([self.longer, other.longer]),
            np.concatenate([self.bounds, other.bounds]),
        )

    @property
    def dimension(self) -> int:
        return self.shorter.shape[1]

    def excess(self, matrix: np.ndarray) -> np.ndarray:
        """Returns (m,) amounts by which each constraint is broken; negative where it has room.

        matrix: the (d, d) metric.
        """
        u, w = self.shorter, self.longer
        return (u @ matrix * u - w @ matrix * w).sum(axis=1) - self.bounds


def require_constraints(constraints: Any) -> None:
    require(Kind("a gdl.Constraints", Constraints), constraints=constraints)


def _differences(first: Any, second: Any) -> np.ndarray:
    one = as_vectors(first, "The points")
    other = as_vectors(second, "The points", one.shape[1])
    if len(one) != len(other) and 1 not in (len(one), len(other)):
        raise InputError(f"{len(one)} points cannot be paired with {len(other)}.")
    return one - other


def _positive(values: Any, count: int, name: str) -> np.ndarray:
    array = as_numbers(values, f"The {name}")
    if array.shape not in ((), (count,)):
        raise InputError(f"The {name} must be one number or {count}, not of shape {array.shape}.")
    if not (array > 0).all():
        raise InputError(f"The {name} must be above 0.")
    return np.full(count, array)
