"""How likely each pixel of a box is to be its object's.

The colours round the box are the background's. Those that are commoner inside it are the object's, and the
two sets are refined by turns with the outline. What colour leaves open is settled by shape: a box is tight,
like neighbours belong together, edges enclose the object, and it is either round or perhaps symmetric.
"""

import math

import cv2
import numpy as np

from gdl_gui.base.compiled import allocating_routine, kernel
from gdl_gui.finding.outlines import cues
from gdl_gui.finding.outlines.cues import ACROSS, COLOURS, DOWN

# The weights are log odds, and a radius is 1 on the box's ellipse. The manual says how they were fitted.
# An object is not round at all, and is fully round, when edges follow an ellipse this well.
_NOT_ROUND, _ROUND = 0.4, 0.76
# Any object is likelier near the middle. A round one fills its ellipse, whatever its colours.
_MIDDLE_SLOPE, _MIDDLE_RADIUS = 3.6, 0.46
_ROUND_SLOPE, _ROUND_RADIUS, _ROUND_LIMITS = 6.75, 0.87, (-2.0, 3.5)
# Where the picture's edge cuts an object, it is wide up to that edge.
_CUT_SQUEEZE = 0.3
_IN_NEIGHBOUR, _ENCLOSED, _MIRRORED, _TIE = 12.0, 1.0, 4.0, 0.3
# For a colour that is commoner on the object, up to a limit, since a shadow is too.
_COMMONER, _MOST_LOG_RATIO, _RAREST = 2.0, 2.3, 0.02
# For a colour that is over half way from the background's to the object's. It places a blurred edge.
_HALF_WAY_SLOPE, _HALF_WAY_LIMIT = 8.4, 1.1
# The most that a row or column with no object in it is raised.
_MOST_LIFT = 2.7
# A box smaller than this square has no parts for symmetry to restore.
_LEAST_MIRRORED = 20
# The share of its colours that the background has too, and the edges' support, over which the guess sets in.
_SHARED_COLOURS, _MAYBE_ROUND = (0.1, 0.4), (0.35, 0.5)
_GUESS_SLOPE, _GUESS_RADIUS = 100.0, 0.95
_BIAS = -0.3
_ROUNDS = 3


def log_odds(patch: np.ndarray, box: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """An (h, w) array that is above 0 on the object.

    patch: (height, width, channels) float32, which is overwritten.
    box: left, top, w, h in it. Where it has no margin, the picture ends.
    neighbours: (n, 4), the centres and half-axes of other objects' ellipses.
    """
    left, top, w, h = box.tolist()
    within = np.s_[top : top + h, left : left + w]
    cues.standardise(patch, box)
    lean, support = cues.best_ellipse(patch, box)
    roundness = _ramp(support, _NOT_ROUND, _ROUND)

    u, v = _coordinates(left, w, patch.shape[1]), _coordinates(top, h, patch.shape[0])[:, None]
    squares = u * u + v * v
    upright, leaning = np.sqrt(squares), np.sqrt((squares - 2 * lean * u * v) / (1 - lean * lean))
    prior = (1 - roundness) * _MIDDLE_SLOPE * (_MIDDLE_RADIUS - upright)
    prior += roundness * (_ROUND_SLOPE * (_ROUND_RADIUS - leaning)).clip(*_ROUND_LIMITS)
    as_ground = np.ones(patch.shape[:2])
    if len(neighbours):
        nearest = _squared_radii(neighbours, *patch.shape[:2])
        as_ground[nearest < 1] = 0.1
        prior -= _IN_NEIGHBOUR * roundness * (nearest[within] < np.minimum(leaning**2, 1.2))
    # The corners stand in for the surroundings of a box that has none.
    as_ground[within] = 0.02 * (leaning >= 0.8 * leaning.max())

    steps = np.empty((h, w, 4))
    cues.fill_steps(patch, box, steps)
    steps /= steps.mean() + 1e-9
    enclosed = _enclosed(steps)
    # It has a rim of one pixel, which stays background.
    belief = np.zeros((h + 2, w + 2))
    belief[1:-1, 1:-1] = np.minimum(enclosed + 0.3, 1) / (
        1 + np.exp(2 * (upright - 0.7) * (1 - roundness) - prior)
    )
    prior += _ENCLOSED * (enclosed - 0.4) + _BIAS

    numbers, around, colours = _palette(patch, as_ground)
    odds, ties, lifts = np.empty((h, w)), _TIE / (1 + steps), np.zeros(h + w)
    state = numbers[within].copy(), around, colours, roundness, prior, ties, lifts, belief, odds
    _refine(*state)
    if roundness < 1 and w * h >= _LEAST_MIRRORED**2 and (mirrored := _mirrored(belief)) is not None:
        prior += _MIRRORED * (1 - roundness) * (mirrored - 0.4)
    _refine(*state)
    # With doubt against a pixel limited, blurring closes narrow gaps and spares thin parts.
    np.maximum(odds, -1.1, out=odds)
    blurred = cv2.GaussianBlur(np.minimum(odds, 4), (0, 0), math.sqrt(w * h) / 58)
    odds += (2.4 + 2 * roundness) * blurred
    # Where the object's colours are its surroundings' too, as in a clump, an ellipse is the better guess.
    own = np.bincount(state[0].ravel(), belief[1:-1, 1:-1].ravel(), COLOURS)
    shared = np.minimum(own / own.sum(), around / around.sum()).sum()
    doubt = _ramp(shared, *_SHARED_COLOURS) * _ramp(support, *_MAYBE_ROUND)
    return odds + doubt * _GUESS_SLOPE * (_GUESS_RADIUS - leaning)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _coordinates(start: int, length: int, limit: int) -> np.ndarray:
    """From −1 to 1 across the box."""
    places = np.arange(1 - length, length, 2) / length
    if start == 0:
        places[: length // 2] *= _CUT_SQUEEZE
    if start + length == limit:
        places[length // 2 :] *= _CUT_SQUEEZE
    return places


def _squared_radii(ellipses: np.ndarray, height: int, width: int) -> np.ndarray:
    """For each pixel, in the ellipse that it is deepest in."""
    across = ((np.arange(width) + 0.5 - ellipses[:, :1]) / ellipses[:, 2:3]) ** 2
    down = ((np.arange(height) + 0.5 - ellipses[:, 1:2]) / ellipses[:, 3:]) ** 2
    return (across[:, None, :] + down[:, :, None]).min(axis=0)


def _enclosed(steps: np.ndarray) -> np.ndarray:
    """0 where a pixel can be reached from outside the box without crossing an edge, and up to 1."""
    barriers = np.zeros((steps.shape[0] + 2, steps.shape[1] + 2))
    (inner := barriers[1:-1, 1:-1])[:] = np.inf
    cues.fill_barriers(np.maximum(np.sqrt(steps) - 0.15, 0), barriers)
    usual = ((inner * inner).sum() + 1e-9) / (inner.sum() + 1e-9)
    return np.minimum(1.5 * inner / usual, 1)


def _palette(patch: np.ndarray, as_ground: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's colour number, each colour's weight in the background, and the colours less its median."""
    numbers, around = np.zeros(as_ground.shape, np.int64), np.zeros(COLOURS)
    colours, planes = np.zeros((COLOURS, patch.shape[2])), patch.reshape(numbers.size, -1).T.copy()
    cues.fill_palette(planes, as_ground.ravel(), numbers.ravel(), around, colours)
    return numbers, around, colours


def _mirrored(belief: np.ndarray) -> np.ndarray | None:
    stride = max(math.isqrt(belief.size) // 20, 1)
    ys, xs = np.nonzero(belief[::stride, ::stride] > 0.5)
    mirrored = np.empty_like(belief)
    return mirrored[1:-1, 1:-1] if cues.fill_mirrored(belief, ys * stride, xs * stride, mirrored) else None


@allocating_routine
def _colour_odds(
    numbers: np.ndarray, around: np.ndarray, colours: np.ndarray, roundness: float, belief: np.ndarray
) -> np.ndarray:
    channels = colours.shape[1]
    within, without, odds, axis = np.zeros(COLOURS), np.zeros(COLOURS), np.zeros(COLOURS), np.zeros(channels)
    for y in range(numbers.shape[0]):
        for x in range(numbers.shape[1]):
            within[numbers[y, x]] += belief[y + 1, x + 1]
            without[numbers[y, x]] += 0.2 * (1 - belief[y + 1, x + 1])
    all_within = all_without = mass = length = 1e-9
    for n in range(COLOURS):
        all_within, all_without = all_within + within[n], all_without + without[n] + around[n]
    for n in range(COLOURS):
        odds[n] = math.log(
            (within[n] / all_within + _RAREST) / ((without[n] + around[n]) / all_without + _RAREST)
        )
        within[n] *= max(odds[n], 0.0)
        mass += within[n]
    # From the background's colour to the object's.
    for c in range(channels):
        for n in range(COLOURS):
            axis[c] += within[n] / mass * colours[n, c]
        length += axis[c] ** 2
    for n in range(COLOURS):
        along = squared = 0.0
        for c in range(channels):
            along, squared = along + axis[c] * colours[n, c] / length, squared + colours[n, c] ** 2 / length
        # What lies the other way is a shadow, unless the object is round and so may have two tones.
        way = along + 0.3 * math.sqrt(max(squared - along**2, 0.0)) + 3 * roundness * max(-along, 0.0)
        past_half = min(
            max(_HALF_WAY_SLOPE * (way - 0.49 + 0.1 * roundness), -_HALF_WAY_LIMIT), _HALF_WAY_LIMIT
        )
        odds[n] = _COMMONER * min(odds[n], _MOST_LOG_RATIO) + past_half
    return odds


@kernel
def _refine(
    numbers: np.ndarray,
    around: np.ndarray,
    colours: np.ndarray,
    roundness: float,
    prior: np.ndarray,
    ties: np.ndarray,
    lifts: np.ndarray,
    belief: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Some rounds of mean-field inference. `lifts` has one value for each row and then each column."""
    h, w = numbers.shape
    for _ in range(_ROUNDS):
        colour_odds = _colour_odds(numbers, around, colours, roundness, belief)
        for y in range(h):
            for x in range(w):
                total = colour_odds[numbers[y, x]] + prior[y, x] + lifts[y] + lifts[h + x]
                for side in range(4):
                    total += ties[y, x, side] * (2 * belief[y + 1 + DOWN[side], x + 1 + ACROSS[side]] - 1)
                odds[y, x] = total
        surest = np.zeros(h + w)
        for y in range(h):
            for x in range(w):
                belief[y + 1, x + 1] = 1 / (1 + math.exp(-odds[y, x]))
                surest[y] = max(surest[y], odds[y, x]) if x else odds[y, x]
                surest[h + x] = max(surest[h + x], odds[y, x]) if y else odds[y, x]
        # A tight box has some of the object in every row and column.
        for line in range(h + w):
            lifts[line] = min(max(lifts[line] + (0.15 - surest[line]) / 2, 0.0), _MOST_LIFT)
