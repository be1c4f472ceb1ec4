"""Relevance feedback: Rocchio's shift of the query, and a LogDet metric in the span of the marks."""

from dataclasses import dataclass

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.learning.constraints import Constraints
from gdl_gui.learning.linear import Stretch, principal_axes, squared_distances, squared_lengths
from gdl_gui.learning.model import Metric
from gdl_gui.learning.projections import bregman_projections
from gdl_gui.spd.factors import as_doubles, side_of
from gdl_gui.spd.geometry import roots_at, rough_mean_factor

# What each kind of example is asked to do to its squared distance from the centre.
_RELEVANT, _IRRELEVANT, _PRESUMED_IRRELEVANT = 0.3, 3.0, 2.0
# With fewer ✗ than this, a share of the background stands in for them: the nearest rows that lie at least
# `_CLEARANCE` times as far out, in squared distance, as any ✓.
_ENOUGH_IRRELEVANT, _PRESUMED_SHARE, _CLEARANCE = 3, 0.1, 2.5
_SHIFT = 0.3
_DAMPING = 20.0
_SLACK_WEIGHT = 1.0
_SWEEPS = 10
# Squared distances below this are between copies, perhaps one in single precision and one in double.
_SAME = 1e-7


@dataclass(frozen=True, eq=False)
class Scorer:
    """The learned distance from the shifted query, whose packed factor is `centre`."""

    centre: np.ndarray
    metric: Metric
    # The centre as a tangent vector of `metric`, and the maps applied to differences from it, in order.
    origin: np.ndarray
    stretches: tuple[Stretch, ...]

    def score(self, factors: np.ndarray) -> np.ndarray:
        """(n,), lower is better. A row's score does not depend on the others."""
        vectors = self.metric.tangents(factors) - self.origin
        for stretch in self.stretches:
            vectors = stretch.apply(vectors)
        return np.sqrt(squared_lengths(vectors))


def learn_from_marks(
    queries: np.ndarray,
    relevant: np.ndarray,
    irrelevant: np.ndarray,
    background: np.ndarray,
    metric: Metric | None = None,
) -> Scorer:
    """With one query, no marks and no metric, the score is the geodesic distance.

    queries, relevant, irrelevant: the packed factors of the examples, and of what is marked ✓ and ✗.
    background: those of a fixed sample of the library.
    metric: the one that learning starts from, if any.
    """
    if not len(queries):
        raise InputError("Feedback needs at least one query.")
    size = queries.shape[1]
    if any(len(each) and each.shape[1:] != (size,) for each in (relevant, irrelevant, background)):
        p = side_of(queries)
        raise InputError(f"The marks and the background must be {p}×{p} matrices, as the query is.")
    if metric is None:
        reference = as_doubles(queries[0]) if len(queries) == 1 else rough_mean_factor(queries)
        metric = Metric(reference, Stretch.identity(size))
    asked, liked, disliked = (
        _distinct(metric.tangents(each.reshape(-1, size))) for each in (queries, relevant, irrelevant)
    )
    # A region marked both ways says nothing, and a query is relevant whatever its mark.
    liked, disliked = _without(liked, disliked, asked), _without(disliked, liked, asked)
    wanted = np.vstack([asked, liked])
    origin, stretches = wanted.mean(axis=0), [metric.stretch]
    if len(liked) or len(disliked):
        others = _without(metric.tangents(background.reshape(-1, size)), wanted, disliked)
        sets = [metric.stretch.apply(each - origin) for each in (wanted, disliked, others)]
        damping = _damping(sets[2])
        stretches += [damping, _stretch_for_marks(*map(damping.apply, sets))]
        origin = origin + _shift(disliked - origin)
    return Scorer(_factor_at(origin, metric.reference), metric, origin, tuple(stretches))


def _distinct(vectors: np.ndarray) -> np.ndarray:
    return vectors[~np.tril(squared_distances(vectors, vectors) < _SAME, -1).any(axis=1)]


def _without(vectors: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return vectors[(squared_distances(vectors, np.vstack(others)) >= _SAME).all(axis=1)]


def _damping(background: np.ndarray) -> Stretch:
    """The prior: it plays down the directions in which near neighbours differ all over the library."""
    table = squared_distances(background, background)
    table[table < _SAME] = np.inf
    if np.isinf(table).all():
        return Stretch.identity(background.shape[1])
    steps = background - background[table.argmin(axis=1)]
    values, axes = principal_axes(steps / np.sqrt(squared_lengths(steps) + _SAME)[:, None])
    return Stretch(axes, (1 + _DAMPING * values / len(steps)) ** -0.5)


def _stretch_for_marks(wanted: np.ndarray, disliked: np.ndarray, others: np.ndarray) -> Stretch:
    """Each argument holds differences from the mean of the wanted examples."""
    clear = others[squared_lengths(others) > _CLEARANCE * squared_lengths(wanted).max()]
    ring = clear[np.argsort(squared_lengths(clear))[: round(_PRESUMED_SHARE * len(others))]]
    presumed = ring if len(disliked) < _ENOUGH_IRRELEVANT else ring[:0]
    examples = np.vstack([wanted, disliked, presumed])
    factors = np.repeat(
        [_RELEVANT, _IRRELEVANT, _PRESUMED_IRRELEVANT], [len(wanted), len(disliked), len(presumed)]
    )
    lengths = squared_lengths(examples)
    inward, outward = ((lengths > _SAME) & side for side in (factors < 1, factors > 1))
    if not (inward | outward).any():
        return Stretch.identity(examples.shape[1])
    axes = principal_axes(examples)[1]
    spanned, bounds = examples @ axes, factors * lengths
    constraints = Constraints.at_most(spanned[inward], bounds[inward])
    constraints += Constraints.at_least(spanned[outward], bounds[outward])
    return Stretch.of(bregman_projections(constraints, None, _SLACK_WEIGHT, max_sweeps=_SWEEPS).matrix, axes)


def _shift(disliked: np.ndarray) -> np.ndarray:
    """Away from the ✗ examples. A remote one counts as if it were as near as the nearest."""
    if not len(disliked):
        return np.zeros(disliked.shape[1])
    lengths = squared_lengths(disliked) + _SAME
    return -_SHIFT * np.sqrt(lengths.min() / lengths) @ disliked / len(disliked)


def _factor_at(tangent: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The inverse of `tangent_vectors`. QR gives the factor without squaring its condition number."""
    upper = np.linalg.qr(roots_at(tangent, reference).T).R
    return (upper.T * np.sign(np.diag(upper)))[np.tril_indices(len(upper))]
