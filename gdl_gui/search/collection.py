"""A set of matrices that can be searched exactly, in whole or in part."""

from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiling import is_helper_running, wait_for_helpers
from gdl_gui.base.progress import Progress, silent
from gdl_gui.search.bounds import Bounds, extend_bounds, fit_bounds
from gdl_gui.search.exact import is_compiled, nearest_into
from gdl_gui.spd.factors import common_side, side_of
from gdl_gui.spd.geometry import distances_from

EVERY_ROW = np.empty(0, np.bool_)
# Rows past the bounds are compared outright, which is cheaper than new leaves while they are few.
_LONGEST_TAIL = 128
# Factors with up to this many numbers in all are scanned in a fraction of a second.
_QUICK_TO_SCAN = 4_000_000


class Neighbours(NamedTuple):
    """Nearest first, ties by row. `compared` counts geodesic evaluations."""

    distances: np.ndarray
    rows: np.ndarray
    compared: int


class Collection(NamedTuple):
    """Packed Cholesky factors and their bounds. Immutable: `grown` makes a successor."""

    factors: np.ndarray
    bounds: Bounds
    # How many rows there were when the bounds' mean and axes were fitted.
    fitted_count: int

    @staticmethod
    def of(factors: np.ndarray, keep_whole: bool = True, progress: Progress = silent) -> "Collection":
        wait_for_helpers(progress)
        return Collection(factors, fit_bounds(factors, keep_whole, progress), len(factors))

    @property
    def side(self) -> int:
        return side_of(self.factors)

    def grown(self, factors: np.ndarray, progress: Progress = silent) -> "Collection":
        """The collection of `factors`, which begin with this one's. It refits whenever it has doubled."""
        if len(factors) - self.bounds.row_count <= _LONGEST_TAIL:
            return self._replace(factors=factors)
        if len(factors) >= 2 * self.fitted_count:
            return Collection.of(factors, self.bounds.whole.shape[2] > 0, progress)
        return self._replace(factors=factors, bounds=extend_bounds(self.bounds, factors, progress))

    def nearest(
        self, query: np.ndarray, k: int, allowed: np.ndarray = EVERY_ROW, radius: float = np.inf
    ) -> Neighbours:
        """At most k of the allowed rows within `radius` of one packed factor."""
        common_side(self.factors, query)
        k = min(k, len(self.factors))
        # At the first launch, a scan gives the same answer long before the kernel is ready.
        if not is_compiled() and is_helper_running() and self.factors.size <= _QUICK_TO_SCAN:
            rows = np.flatnonzero(
                allowed[: len(self.factors)] if len(allowed) else np.ones(len(self.factors))
            )
            return self.scan(rows, query, k, radius)
        distances, rows, compared = np.empty((1, k)), np.empty((1, k), np.int64), np.empty(1, np.int64)
        nearest_into(
            *self.bounds, self.factors, allowed, query[None], float(radius), distances, rows, compared
        )
        count = np.searchsorted(distances[0], np.inf)
        return Neighbours(distances[0, :count].copy(), rows[0, :count].copy(), int(compared[0]))

    def scan(self, rows: np.ndarray, query: np.ndarray, k: int, radius: float = np.inf) -> Neighbours:
        """`nearest` among ascending `rows`, by computing every distance."""
        distances = distances_from(
            query, self.factors if len(rows) == len(self.factors) else self.factors[rows]
        )
        if k < len(rows):
            radius = min(radius, np.partition(distances, k - 1)[k - 1])
        near = np.flatnonzero(distances <= radius)
        order = near[np.argsort(distances[near], kind="stable")[:k]]
        return Neighbours(distances[order], rows[order], len(rows))

    def among(self, rows: np.ndarray, query: np.ndarray, k: int, radius: float = np.inf) -> Neighbours:
        """`nearest` among ascending `rows`: a short list is scanned, a long one pruned by the bounds."""
        if len(rows) <= max(2 * k, 32) or len(rows) * self.side**2 < len(self.factors) / 4:
            return self.scan(rows, query, k, radius)
        allowed = np.zeros(len(self.factors), np.bool_)
        allowed[rows] = True
        return self.nearest(query, k, allowed, radius)
