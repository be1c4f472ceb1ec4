"""Classifying SPD matrices by their nearest labelled ones."""

from typing import Any, Self

import numpy as np

from gdl_gui.base.arguments import require_count
from gdl_gui.base.errors import InputError
from gdl_gui.base.estimator import Estimator
from gdl_gui.learning.inputs import as_classes
from gdl_gui.search.index import SPDIndex
from gdl_gui.spd.factors import as_stack
from gdl_gui.spd.geometry import as_weights

_WEIGHTS = ("uniform", "distance")


class SPDClassifier(Estimator):
    """Gives a matrix the label that its nearest neighbours vote for, under the geodesic distance.

    n_neighbors: how many vote. They are the true nearest, from an exact `SPDIndex`.
    weights: "uniform" gives each one vote, and "distance" one over its distance.

    After fitting, `classes_` holds the labels in order and `index_` the training matrices.
    """

    _needs_labels = True

    def __init__(self, n_neighbors: int = 5, *, weights: str = "uniform") -> None:
        self.n_neighbors, self.weights = n_neighbors, weights

    def fit(self, S: Any, y: Any) -> Self:
        """Indexes the training matrices. Returns the classifier.

        S: (n, p, p) SPD matrices.
        y: (n,) labels, all whole numbers or all text.
        """
        self._check_settings()
        matrices = as_stack(S)
        classes, labels = as_classes(y, len(matrices)), np.asarray(y)
        if labels.dtype.kind == "f" and (labels != labels.round()).any():
            raise InputError("The labels are continuous numbers; a classifier needs whole numbers or text.")
        self.index_ = SPDIndex().fit(matrices)
        self.classes_, self._classes, self.n_features_in_ = np.unique(labels), classes, matrices.shape[1]
        return self

    def predict_proba(self, Q: Any) -> np.ndarray:
        """Returns (m, classes) shares of the vote, in the order of `classes_`.

        Q: (m, p, p) SPD matrices, or one (p, p).
        """
        self._require_fitted()
        self._check_settings()
        if self.n_neighbors > len(self.index_):
            raise InputError(
                f"n_neighbors is {self.n_neighbors}, but there are only {len(self.index_)} training matrices."
            )
        distances, rows = self.index_.kneighbors(Q, self.n_neighbors)
        # A copy's distance is 0 but for rounding, and it outvotes all that are not copies.
        votes = 1 / np.maximum(distances, 1e-12) if self.weights == "distance" else 1.0
        shares = np.zeros((len(rows), len(self.classes_)))
        np.add.at(shares, (np.arange(len(rows))[:, None], self._classes[rows]), votes)
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, Q: Any) -> np.ndarray:
        """Returns (m,) labels. A tied vote goes to the first in `classes_`, as in scikit-learn.

        Q: (m, p, p) SPD matrices, or one (p, p).
        """
        winners = self.predict_proba(Q).argmax(axis=1)
        return self.classes_[winners]

    def score(self, Q: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the share of matrices that `predict` labels rightly.

        Q: (m, p, p) SPD matrices.
        y: (m,) true labels.
        sample_weight: (m,) weights; by default equal.
        """
        predicted = self.predict(Q)
        as_classes(y, len(predicted))
        weights = None if sample_weight is None else as_weights(sample_weight, len(predicted))
        return float(np.average(predicted == np.asarray(y), weights=weights))

    def _check_settings(self) -> None:
        require_count(n_neighbors=self.n_neighbors)
        if self.weights not in _WEIGHTS:
            raise InputError(f"weights must be 'uniform' or 'distance', not {self.weights!r}.")
