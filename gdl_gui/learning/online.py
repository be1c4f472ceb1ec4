"""Metric learning from constraints that arrive one at a time."""

from typing import Any, Self

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.estimator import Transformer
from gdl_gui.learning.constraints import Constraints, require_constraints
from gdl_gui.learning.inputs import as_classes, as_vectors
from gdl_gui.learning.linear import Stretch
from gdl_gui.learning.neighbours import Examples, relative_constraints, triplets
from gdl_gui.learning.projections import Projector

# Neighbours are sought among this many rows, so that the time grows only as the rows do.
_BATCH = 512


class OnlineMetric(Transformer):
    """Learns a metric on vectors. It projects once onto each constraint and forgets it, at O(d²) each.

    start: the first metric, (d, d), or d for the identity. None is the identity of the first data's size.
    slack_weight: the learning rate, above 0. At infinity each constraint is met exactly.
    random_state: seeds the order in which `fit` and `partial_fit` take the rows.
    """

    _inputs, _needs_labels = ("vectors",), True
    _projector: Projector | None = None

    def __init__(self, start: Any = None, slack_weight: float = 0.1, random_state: int | None = 0) -> None:
        self.start, self.slack_weight, self.random_state = start, slack_weight, random_state

    def __sklearn_is_fitted__(self) -> bool:
        return self._projector is not None or self.start is not None

    @property
    def matrix(self) -> np.ndarray:
        """The (d, d) metric so far."""
        self._require_fitted()
        return (self._projector or Projector(self.start, self.slack_weight)).matrix

    def update(self, constraints: Constraints) -> Self:
        """Goes on learning. Returns the learner.

        constraints: `Constraints` in d dimensions, taken in order. Those already met change nothing.
        """
        require_constraints(constraints)
        projector = self._projector or self._first_projector(constraints.dimension)
        projector.run(constraints, tolerance=0, max_sweeps=1)
        self._projector, self.n_features_in_ = projector, constraints.dimension
        return self

    def fit(self, vectors: Any, y: Any) -> Self:
        """`partial_fit` from `start`, forgetting what was learned. Returns the learner.

        vectors: (n, d).
        y: (n,) labels.
        """
        return self._learn(None, vectors, y)

    def partial_fit(self, vectors: Any, y: Any) -> Self:
        """Goes on learning: each row is to lie nearer its classmates than its rivals. Returns the learner.

        vectors: (n, d). Only the rows of one call are compared with each other.
        y: (n,) labels.
        """
        return self._learn(self._projector, vectors, y)

    def transform(self, vectors: Any) -> np.ndarray:
        """Returns (n, d) vectors whose Euclidean distance is the one learned so far.

        vectors: (n, d), or one (d,).
        """
        return _applied(self.matrix, vectors)

    def _first_projector(self, dimension: int) -> Projector:
        return Projector(dimension if self.start is None else self.start, self.slack_weight)

    def _learn(self, projector: Projector | None, vectors: Any, y: Any) -> Self:
        vectors = as_vectors(vectors, "The vectors")
        classes = as_classes(y, len(vectors))
        if not len(vectors):
            raise InputError("There are no labelled rows to learn from.")
        projector = projector or self._first_projector(vectors.shape[1])
        order = np.random.default_rng(self.random_state).permutation(len(vectors))
        for rows in np.array_split(order, -(-len(order) // _BATCH)):
            found = triplets(Examples(_applied(projector.matrix, vectors[rows]), classes[rows], rows))
            projector.run(relative_constraints(vectors[rows], found), tolerance=0, max_sweeps=1)
        self._projector, self.n_features_in_ = projector, vectors.shape[1]
        return self


def _applied(matrix: np.ndarray, vectors: Any) -> np.ndarray:
    return Stretch.of(matrix, np.eye(len(matrix))).apply(as_vectors(vectors, "The vectors", len(matrix)))
