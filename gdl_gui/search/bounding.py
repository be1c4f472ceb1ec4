"""The routines by which the exact search reads `Bounds`: from a query's logarithm to lower bounds."""

import math

import numpy as np

from gdl_gui.base.compiled import integer, routine
from gdl_gui.base.integer_dot import integer_dot
from gdl_gui.base.lanes import (
    DOUBLES,
    SINGLES,
    bits,
    larger,
    largest,
    load,
    lowest_bit,
    spread,
    store,
    total,
)
from gdl_gui.search.bounds import LEAF, LOW_PARTS

# Bounds are computed in single precision, so they are trusted only up to these.
RELATIVE_MARGIN = 1e-4
_ABSOLUTE_MARGIN = 1e-5
# So many products of a high byte with the rounded query sum to less than 2³¹.
_RUN, _QUERY_LENGTH = 65536, 32000


@routine
def locate(
    logs: np.ndarray,
    lane: int,
    centre: np.ndarray,
    axes: np.ndarray,
    leading: np.ndarray,
    whole: np.ndarray,
    prefix: np.ndarray,
) -> float:
    """Fills in one query's whole and prefix coordinates. Returns the margin its bounds need."""
    blocks = axes.shape[1] // DOUBLES
    for block in range(blocks):
        store(leading, block, 0.0)
    squares = 0.0
    for entry in range(len(centre)):
        value = logs[entry * DOUBLES + lane] - centre[entry]
        whole[entry] = value
        squares += value * value
        for block in range(blocks):
            store(leading, block, load(leading, block) + value * load(axes, entry * blocks + block))
    remainder = squares
    for i in range(len(prefix)):
        prefix[i] = leading[i]
        remainder -= leading[i] * leading[i]
    if len(prefix) < len(centre):
        prefix[len(prefix) - 1] = math.sqrt(max(remainder, 0.0))
    return _ABSOLUTE_MARGIN * (1 + math.sqrt(squares))


@routine
def round_query(query: np.ndarray, rounded: np.ndarray) -> tuple[float, float, float]:
    """Fills in the query in 16 bits. Returns their unit, their squared length, and the length left out."""
    squares = left_out = 0.0
    for i in range(len(rounded)):
        squares += query[i] * np.float64(query[i])
    unit, squares = max(math.sqrt(squares), 1e-20) / _QUERY_LENGTH, 0.0
    for i in range(len(rounded)):
        rounded[i] = np.rint(query[i] / unit)
        squares += (rounded[i] * unit) ** 2
        left_out += (rounded[i] * unit - query[i]) ** 2
    return unit, squares, math.sqrt(left_out)


@routine
def least(bounds: np.ndarray) -> float:
    """NaN is passed over."""
    negated = spread(np.float32(-np.inf))
    for group in range(len(bounds) // SINGLES):
        negated = larger(np.float32(0) - load(bounds, group), negated)
    return -largest(negated)


@routine
def list_within(bounds: np.ndarray, limit: float, out: np.ndarray) -> int:
    count = integer(0)
    for group in range(len(bounds) // SINGLES):
        within = bits(load(bounds, group) <= limit)
        while within:
            out[count] = group * SINGLES + lowest_bit(within)
            within &= within - 1
            count += 1
    return count


@routine
def bound_boxes(boxes: np.ndarray, leaf_count: int, prefix: np.ndarray, out: np.ndarray) -> None:
    dimensions, zero = boxes.shape[1], np.float32(0)
    for group in range(len(boxes)):
        squares = spread(zero)
        for i in range(dimensions):
            at = 2 * (group * dimensions + i)
            gap = larger(larger(load(boxes, at) - prefix[i], prefix[i] - load(boxes, at + 1)), zero)
            squares += gap * gap
        store(out, group, squares)
    for padding in range(leaf_count, len(out)):
        out[padding] = np.nan


@routine
def bound_leaf(leaves: np.ndarray, leaf: int, prefix: np.ndarray, limit: float, out: np.ndarray) -> int:
    """Writes a leaf's squared bounds, stopping once all pass `limit`. Returns a bit for each within."""
    a = b = c = d = spread(np.float32(0))
    at, within = 4 * leaf * len(prefix), -1
    for start in range(0, len(prefix), 8):
        for i in range(start, min(start + 8, len(prefix))):
            da, db = load(leaves, at) - prefix[i], load(leaves, at + 1) - prefix[i]
            dc, dd = load(leaves, at + 2) - prefix[i], load(leaves, at + 3) - prefix[i]
            a, b, c, d = a + da * da, b + db * db, c + dc * dc, d + dd * dd
            at += 4
        within = bits(a <= limit) | bits(b <= limit) << 16 | bits(c <= limit) << 32 | bits(d <= limit) << 48
        if not within:
            break
    store(out, 0, a)
    store(out, 1, b)
    store(out, 2, c)
    store(out, 3, d)
    return within


@routine
def allowed_among(leaf: int, lanes: int, slot_rows: np.ndarray, allowed: np.ndarray) -> int:
    waiting = lanes if len(allowed) else 0
    while waiting:
        lane = lowest_bit(waiting)
        waiting &= waiting - 1
        lanes ^= np.int64(not allowed[slot_rows[leaf * LEAF + lane]]) << lane
    return lanes


@routine
def roughly_within(
    whole: np.ndarray,
    scales: np.ndarray,
    leaf: int,
    lanes: int,
    rounded: np.ndarray,
    rounding: tuple[float, float, float],
    reach: float,
) -> int:
    """Those of a leaf's `lanes` that their high bytes alone do not put out of reach."""
    (query_unit, query_squares, left_out), beyond, waiting = rounding, 0, lanes
    while waiting:
        lane = lowest_bit(waiting)
        waiting &= waiting - 1
        slot, inner = np.uint64(leaf * LEAF + lane), 0.0
        for start in range(0, len(rounded), _RUN):
            inner += integer_dot(whole[0, slot], rounded, start, min(start + _RUN, len(rounded)))
        unit = np.float64(scales[slot, 0])
        squared = unit * (unit * scales[slot, 2] - 2 * query_unit * inner) + query_squares
        beyond |= np.int64(squared > (reach + left_out + scales[slot, 1]) ** 2) << lane
    return lanes & ~beyond


@routine
def tighten(whole: np.ndarray, scales: np.ndarray, slot: int, query: np.ndarray, squared: float) -> float:
    """The best bound that the logarithms give, for a slot whose prefix gave `squared`."""
    blocks = whole.shape[2] // SINGLES
    if not blocks:
        return math.sqrt(squared)
    unit, high, low = scales[slot, 0], slot * blocks, (whole.shape[1] + slot) * blocks
    a = spread(np.float32(0))
    for i in range(blocks):
        da = (load(whole, high + i) + load(whole, low + i) * (1 / LOW_PARTS)) * unit - load(query, i)
        a += da * da
    return math.sqrt(total(a)) - 0.51 / LOW_PARTS * unit * math.sqrt(whole.shape[2])
