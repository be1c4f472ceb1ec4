"""Exact nearest neighbours: geodesic distances are computed in order of their lower bound, eight at a time,
until the bound passes the k-th best distance.

A first pass finds the few rows with the smallest bounds, whose distances give a radius. A second collects
every row whose bound is within it.
"""

import math

import numpy as np

from gdl_gui.base import heap
from gdl_gui.base.compiled import integer, kernel, routine
from gdl_gui.base.lanes import (
    DOUBLES,
    SINGLES,
    bits,
    larger,
    load,
    lowest_bit,
    scratch,
    spread,
    store,
    total,
)
from gdl_gui.search.bounds import LEAF, LOW_PARTS
from gdl_gui.spd import eigen
from gdl_gui.spd.triangles import broadcast, gather, gather_run

# Bounds are computed in single precision, so they are trusted only up to these.
_RELATIVE_MARGIN = 1e-4
_ABSOLUTE_MARGIN = 1e-5


@routine
def _locate(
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
def _bound_boxes(boxes: np.ndarray, prefix: np.ndarray, out: np.ndarray) -> None:
    dimensions, zero = boxes.shape[1], np.float32(0)
    for group in range(len(boxes)):
        squares = spread(zero)
        for i in range(dimensions):
            at = 2 * (group * dimensions + i)
            gap = larger(larger(load(boxes, at) - prefix[i], prefix[i] - load(boxes, at + 1)), zero)
            squares += gap * gap
        store(out, group, squares)


@routine
def _bound_leaf(leaves: np.ndarray, leaf: int, prefix: np.ndarray, limit: float, out: np.ndarray) -> int:
    """Writes a leaf's squared bounds, stopping once all pass `limit`. Returns a bit for each within."""
    a = b = c = d = spread(np.float32(0))
    at, within = 4 * leaf * len(prefix), -1
    for start in range(0, len(prefix), 16):
        for i in range(start, min(start + 16, len(prefix))):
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
def _tighten(
    whole: np.ndarray, scales: np.ndarray, slot: int, query: np.ndarray, squared: float, reach: float
) -> float:
    """The best bound there is for a slot whose prefix gave `squared`, or any that is above `reach`."""
    blocks = whole.shape[2] // SINGLES
    if not blocks:
        return math.sqrt(squared)
    unit, high, low = scales[slot, 0], slot * blocks, (whole.shape[1] + slot) * blocks
    a = b = c = d = spread(np.float32(0))
    for i in range(0, blocks, 4):
        da = load(whole, high + i) * unit - load(query, i)
        db = load(whole, high + i + 1) * unit - load(query, i + 1)
        dc = load(whole, high + i + 2) * unit - load(query, i + 2)
        dd = load(whole, high + i + 3) * unit - load(query, i + 3)
        a, b, c, d = a + da * da, b + db * db, c + dc * dc, d + dd * dd
    rough = math.sqrt(total(a + b + c + d)) - scales[slot, 1]
    if rough > reach:
        return rough
    a = spread(np.float32(0))
    for i in range(blocks):
        da = (load(whole, high + i) + load(whole, low + i) * (1 / LOW_PARTS)) * unit - load(query, i)
        a += da * da
    return math.sqrt(total(a)) - 0.51 / LOW_PARTS * unit * math.sqrt(whole.shape[2])


@routine
def _reach(distances: np.ndarray, found: int, radius: float, margin: float) -> float:
    """No row whose bound is above this can be among the results."""
    return (-distances[0] if found == len(distances) else radius) * (1 + _RELATIVE_MARGIN) + margin


@kernel
def nearest_into(
    reference: np.ndarray,
    centre: np.ndarray,
    axes: np.ndarray,
    leaves: np.ndarray,
    slot_rows: np.ndarray,
    boxes: np.ndarray,
    whole: np.ndarray,
    whole_scales: np.ndarray,
    row_count: int,
    factors: np.ndarray,
    allowed: np.ndarray,
    queries: np.ndarray,
    radius: float,
    all_distances: np.ndarray,
    all_rows: np.ndarray,
    all_compared: np.ndarray,
) -> None:
    """The first nine arguments are a `Bounds`; rows of `factors` past it are compared outright.

    An empty `allowed` allows every row. Each query's k results within `radius` are padded with inf and −1.
    """
    k, leaf_count, masked = all_distances.shape[1], len(leaves), len(allowed) > 0
    work = eigen.workspace(int(math.sqrt(2 * len(centre))))
    logs, leading = scratch(len(centre)), scratch(axes.shape[1] // DOUBLES)
    query = scratch(len(centre) // SINGLES + 4).view(np.float32)
    prefix = np.empty(leaves.shape[1], np.float32)
    query[:] = 0
    box_bounds, leaf_bounds = np.empty(len(boxes) * SINGLES, np.float32), np.empty(LEAF, np.float32)
    leaf_keys, leaf_order = np.empty(leaf_count), np.empty(leaf_count, np.int64)
    # The longer the logarithm, the less its prefix says, and the more seeds it takes to find good ones.
    seed_count = (k + DOUBLES - 1) // DOUBLES * DOUBLES * (1 + min(whole.shape[2] // 128, 7))
    seed_keys, seed_slots = np.empty(seed_count), np.empty(seed_count, np.int64)
    seeded = np.zeros(leaf_count, np.int64)
    keys, candidates = np.empty(len(factors)), np.empty(len(factors), np.int64)
    batch = np.empty(DOUBLES, np.int64)

    for number in range(len(queries)):
        if number % DOUBLES == 0:
            broadcast(work.reference, reference)
            eigen.logarithms(work, gather_run(work.factor, queries, number, batch))
            for entry in range(len(centre)):
                store(logs, entry, load(work.product, entry))
        margin = _locate(logs, number % DOUBLES, centre, axes, leading, query, prefix)
        _bound_boxes(boxes, prefix, box_bounds)
        broadcast(work.reference, queries[number])
        distances, rows = all_distances[number], all_rows[number]
        found = compared = seeds = waiting = integer(0)

        # The nearest leaf gives a first limit; the others within it follow, nearest first.
        limit = _reach(distances, found, radius, margin) ** 2
        nearest, least = integer(0), np.inf
        for leaf in range(leaf_count):
            if box_bounds[leaf] < least:
                nearest, least = leaf, box_bounds[leaf]
        leaf, queued = nearest, integer(-1)
        while leaf_count:
            within = _bound_leaf(leaves, leaf, prefix, limit, leaf_bounds)
            while within:
                lane = lowest_bit(within)
                within &= within - 1
                if leaf_bounds[lane] <= limit and (not masked or allowed[slot_rows[leaf * LEAF + lane]]):
                    bound = np.float64(leaf_bounds[lane])
                    seeds = heap.keep_smallest(seed_keys, seed_slots, seeds, bound, leaf * LEAF + lane)
                    limit = -seed_keys[0] if seeds == seed_count else limit
            if queued < 0:
                queued = integer(0)
                for other in range(leaf_count):
                    leaf_keys[queued], leaf_order[queued] = box_bounds[other], other
                    queued += (box_bounds[other] <= limit) & (other != nearest)
                heap.heapify(leaf_keys, leaf_order, queued)
            if not queued or leaf_keys[0] > limit:
                break
            queued = heap.pop(leaf_keys, leaf_order, queued)
            leaf = leaf_order[queued]
        for seed in range(seeds):
            slot = -seed_slots[seed]
            seeded[slot // LEAF] |= 1 << slot % LEAF
            keys[waiting] = _tighten(whole, whole_scales, slot, query, -seed_keys[seed], np.inf)
            candidates[waiting] = slot_rows[slot]
            waiting += 1

        for final in (False, True):
            reach = _reach(distances, found, radius, margin)
            if final:
                for leaf in range(leaf_count):
                    if box_bounds[leaf] > reach * reach:
                        continue
                    within = _bound_leaf(leaves, leaf, prefix, reach * reach, leaf_bounds) & ~seeded[leaf]
                    while within:
                        lane = lowest_bit(within)
                        within &= within - 1
                        slot, squared = leaf * LEAF + lane, np.float64(leaf_bounds[lane])
                        if not masked or allowed[slot_rows[slot]]:
                            bound = _tighten(whole, whole_scales, slot, query, squared, reach)
                            keys[waiting], candidates[waiting] = bound, slot_rows[slot]
                            waiting += bound <= reach
                for row in range(row_count, len(factors)):
                    if not masked or allowed[row]:
                        keys[waiting], candidates[waiting] = 0.0, row
                        waiting += 1
            heap.heapify(keys, candidates, waiting)
            while waiting and keys[0] <= reach and (final or found < k):
                used = integer(0)
                while used < DOUBLES and waiting and keys[0] <= reach:
                    waiting = heap.pop(keys, candidates, waiting)
                    batch[used] = candidates[waiting]
                    used += 1
                gather(work.factor, factors, batch, used)
                eigen.geodesics(work, used)
                compared += used
                for lane in range(used):
                    if work.spare[lane] <= radius:
                        found = heap.keep_smallest(distances, rows, found, work.spare[lane], batch[lane])
                reach = _reach(distances, found, radius, margin)

        for seed in range(seeds):
            seeded[-seed_slots[seed] // LEAF] = 0
        heap.sort_kept(distances, rows, found)
        for missing in range(found, k):
            distances[missing], rows[missing] = np.inf, -1
        all_compared[number] = compared
