"""Why two matrices are as far apart as they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.spd.factors import unpack

_NAMED_SHARE, _MOST_NAMED = 0.7, 3


class Explanation(NamedTuple):
    """The squared geodesic distance is the sum of the squares of `logs`, which come largest first."""

    # log λ: along its direction, the result has λ times the query's second moment.
    logs: np.ndarray
    # Row i is the direction of term i: a unit vector over the features, once those are decorrelated.
    directions: np.ndarray

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.logs))

    @property
    def shares(self) -> np.ndarray:
        return self.logs**2 / (self.distance**2 or 1)

    def in_words(self, term: int, names: Sequence[str]) -> tuple[str, str]:
        """How the result differs from the query, and in which features."""
        ratio = np.exp(self.logs[term])
        factor = max(ratio, 1 / ratio)
        amount = f"{abs(ratio - 1):.0%}" if factor < 2 else f"{factor:,.1f}×"
        change = f"{amount} {'more' if ratio > 1 else 'less'}"
        return change, main_features(self.directions[term], names)


def explain_distance(query: np.ndarray, result: np.ndarray) -> Explanation:
    """For two packed factors. Nothing in it depends on the features' units."""
    own, other = unpack(query), unpack(result)
    turns, stretches, _ = np.linalg.svd(np.linalg.solve(own, other))
    # A Cholesky factor favours the first features. The symmetric root of the correlations treats all alike.
    left, _, right = np.linalg.svd(own / np.linalg.norm(own, axis=1, keepdims=True))
    logs = 2 * np.log(stretches)
    order = np.argsort(-np.abs(logs), kind="stable")
    return Explanation(logs[order], (left @ right @ turns).T[order])


def main_features(direction: np.ndarray, names: Sequence[str]) -> str:
    """The few features that make up most of a direction, largest first, such as "edges − spots".

    Without the signs, two directions that have nothing in common could be given the same words.
    """
    squares = direction**2
    order = np.argsort(-squares, kind="stable")
    count = np.searchsorted(np.cumsum(squares[order]), _NAMED_SHARE * squares.sum()) + 1
    first, *others = order[: min(count, _MOST_NAMED)]
    signed = (f" {'+' if direction[one] * direction[first] > 0 else '−'} {names[one]}" for one in others)
    return names[first] + "".join(signed)
