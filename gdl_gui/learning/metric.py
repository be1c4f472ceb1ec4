"""Metric learning as users see it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gdl_gui.base.estimator import Transformer
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, silent
from gdl_gui.learning.inputs import as_numbers, as_vectors
from gdl_gui.learning.linear import Stretch
from gdl_gui.learning.model import Metric
from gdl_gui.learning.supervised import LearningReport, learn_from_labels
from gdl_gui.spd.factors import as_stack, factorize
from gdl_gui.spd.geometry import roots_at, rough_mean_factor, tangent_vectors


class LogDetMetric(Transformer):
    """Learns a Mahalanobis metric from labels, on vectors or on the tangent vectors of SPD matrices.

    Its settings are chosen on held-out rows, and if none helps there the result is the unlearned metric.

    random_state: seeds the sample and the folds.

    After fitting, `metric_` holds the result and `report_` the held-out precision before and after.
    """

    _inputs, _needs_labels = ("matrices", "vectors"), True

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    @property
    def metric_(self) -> Metric:
        self._require_fitted()
        return self._metric

    def fit(self, S: Any, y: Any, progress: Progress = silent, groups: Any = None) -> Self:
        """Learns the metric. Returns the learner.

        S: (n, p, p) SPD matrices, or (n, d) vectors.
        y: (n,) labels, all numbers or all text.
        progress: called with each step; it cancels by raising `Cancelled`.
        groups: (n,) such as each row's picture or subject. The rows of a group are held out together.
        """
        values = as_numbers(S, "S")
        if values.ndim > 2:
            return self.fit_factors(factorize(as_stack(values)), y, progress, groups)
        vectors = as_vectors(values, "S")
        return self._fit(np.empty(0), lambda rows: vectors[rows], len(vectors), y, progress, groups)

    def fit_factors(
        self, factors: np.ndarray, y: Any, progress: Progress = silent, groups: Any = None
    ) -> Self:
        """`fit`, for matrices that are already factorised. Returns the learner.

        factors: (n, p(p + 1)/2) Cholesky factors, each a lower triangle packed row by row.
        y, progress, groups: as for `fit`.
        """
        reference = rough_mean_factor(factors) if len(factors) else np.empty(0)
        return self._fit(
            reference,
            lambda rows: tangent_vectors(factors[rows], reference),
            len(factors),
            y,
            progress,
            groups,
        )

    def transform(self, S: Any) -> np.ndarray:
        """Returns (n, p(p + 1)/2) or (n, d) vectors whose Euclidean distance is the learned one.

        S: (n, p, p) SPD matrices or (n, d) vectors, whichever it was fitted on.
        """
        metric = self.metric_
        if metric.side:
            return metric.embed(factorize(as_stack(S, side=metric.side)))
        return metric.stretch.apply(as_vectors(S, "S", len(metric.stretch.axes)))

    def inverse_transform(self, vectors: Any) -> np.ndarray:
        """Returns the (n, p, p) matrices, or (n, d) vectors, that `transform` takes to these.

        vectors: (n, p(p + 1)/2) or (n, d), in the learned space.
        """
        metric = self.metric_
        plain = metric.stretch.inverse().apply(as_vectors(vectors, "The vectors", len(metric.stretch.axes)))
        if not metric.side:
            return plain
        roots = roots_at(plain, metric.reference)
        return roots @ roots.mT

    def save(self, path: PathLike) -> None:
        """Writes the metric to the file `path`, without pickle."""
        write_whole(path, self.metric_.to_bytes())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Returns a fitted learner with the metric in the file `path`."""
        return cls()._adopt(Metric.read(path), LearningReport())

    def _adopt(self, metric: Metric, report: LearningReport) -> Self:
        self._metric, self.report_ = metric, report
        self.n_features_in_ = metric.side or len(metric.stretch.axes)
        return self

    def _fit(
        self,
        reference: np.ndarray,
        vectors_of: Callable[[np.ndarray], np.ndarray],
        count: int,
        labels: Any,
        progress: Progress,
        groups: Any,
    ) -> Self:
        stretch, report = learn_from_labels(vectors_of, count, labels, groups, self.random_state, progress)
        if report.helped:
            stretch = _keeping_spread(stretch, vectors_of(np.arange(0, count, count // 512 + 1)))
        return self._adopt(Metric(reference, stretch), report)


def _keeping_spread(stretch: Stretch, vectors: np.ndarray) -> Stretch:
    """Rescaled so that learned distances are on the scale of the original ones."""
    before, after = (each.var(axis=0).sum() for each in (vectors, stretch.apply(vectors)))
    scale = float(np.sqrt(before / after)) if before and after else 1.0
    return Stretch(stretch.axes, scale * stretch.gains, scale)
