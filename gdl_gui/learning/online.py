"""Metric learning from constraints that arrive one at a time."""

from typing import Any, Self

import numpy as np

from gdl_gui.learning.constraints import Constraints
from gdl_gui.learning.inputs import as_vectors
from gdl_gui.learning.linear import Stretch
from gdl_gui.learning.projections import Projector


class OnlineMetric:
    """Projects once onto each constraint and forgets it, at O(d²) in time and memory.

    `start` is the first metric, or a dimension for the identity. `slack_weight` is the learning rate:
    at infinity each constraint is met exactly.
    """

    def __init__(self, start: Any, slack_weight: float = 0.1) -> None:
        self._projector = Projector(start, slack_weight)

    @property
    def matrix(self) -> np.ndarray:
        return self._projector.matrix

    def update(self, constraints: Constraints) -> Self:
        """Takes the constraints in order. Those already met change nothing."""
        self._projector.run(constraints, tolerance=0, max_sweeps=1)
        return self

    def transform(self, vectors: Any) -> np.ndarray:
        """Vectors whose Euclidean distance is the one learned so far."""
        matrix = self.matrix
        return Stretch.of(matrix, np.eye(len(matrix))).apply(as_vectors(vectors, "The vectors", len(matrix)))
