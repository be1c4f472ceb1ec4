"""Metric learning as users see it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, silent
from gdl_gui.learning.inputs import as_numbers, as_vectors
from gdl_gui.learning.linear import Stretch
from gdl_gui.learning.model import Metric
from gdl_gui.learning.supervised import LearningReport, learn_from_labels
from gdl_gui.spd.factors import as_stack, factorize
from gdl_gui.spd.geometry import rough_mean_factor, tangent_vectors

__all__ = ["LearningReport", "LogDetMetric", "Metric"]


class LogDetMetric:
    """Learns a Mahalanobis metric from labels, on vectors or on the tangent vectors of SPD matrices.

    Its settings are chosen on held-out rows, and if none helps there the result is the unlearned metric.
    After fitting, `metric_` holds the result and `report_` the held-out precision before and after.
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state
        self.report_ = LearningReport()
        self._metric: Metric | None = None

    @property
    def metric_(self) -> Metric:
        if self._metric is None:
            raise InputError("This LogDetMetric has not been fitted yet; call fit first.")
        return self._metric

    def fit(self, S: Any, labels: Any, progress: Progress = silent, groups: Any = None) -> Self:
        """Trains on an (n, p, p) stack or (n, d) vectors. Rows of one group are held out together."""
        values = as_numbers(S, "S")
        if values.ndim > 2:
            return self.fit_factors(factorize(as_stack(values)), labels, progress, groups)
        vectors = as_vectors(values, "S")
        return self._fit(np.empty(0), lambda rows: vectors[rows], len(vectors), labels, progress, groups)

    def fit_factors(
        self, factors: np.ndarray, labels: Any, progress: Progress = silent, groups: Any = None
    ) -> Self:
        """`fit`, for packed Cholesky factors."""
        reference = rough_mean_factor(factors) if len(factors) else np.empty(0)
        return self._fit(
            reference,
            lambda rows: tangent_vectors(factors[rows], reference),
            len(factors),
            labels,
            progress,
            groups,
        )

    def transform(self, S: Any) -> np.ndarray:
        """Vectors whose Euclidean distance is the learned one."""
        metric = self.metric_
        if metric.side:
            return metric.embed(factorize(as_stack(S, side=metric.side)))
        return metric.stretch.apply(as_vectors(S, "S", len(metric.stretch.axes)))

    def save(self, path: PathLike) -> None:
        write_whole(path, self.metric_.to_bytes())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        learner = cls()
        learner._metric = Metric.read(path)
        return learner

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
        self._metric, self.report_ = Metric(reference, stretch), report
        return self


def _keeping_spread(stretch: Stretch, vectors: np.ndarray) -> Stretch:
    """Rescaled so that learned distances are on the scale of the original ones."""
    before, after = (each.var(axis=0).sum() for each in (vectors, stretch.apply(vectors)))
    scale = float(np.sqrt(before / after)) if before and after else 1.0
    return Stretch(stretch.axes, scale * stretch.gains, scale)
