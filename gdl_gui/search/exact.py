"""Exact nearest neighbours: geodesic distances are computed in order of their lower bound, eight at a time,
until the bound passes the k-th best distance.

A first pass finds the few rows with the smallest bounds, whose distances give a radius. A second collects
every row whose bound is within it. Large matrices are screened by a tighter bound before they are measured.
"""

import math
from typing import Any

import numpy as np

from gdl_gui.base import heap
from gdl_gui.base.compiled import integer, kernel, routine
from gdl_gui.base.lanes import DOUBLES, SINGLES, load, lowest_bit, scratch, store
from gdl_gui.search import bounding, screening
from gdl_gui.search.bounds import LEAF
from gdl_gui.spd import eigen, single
from gdl_gui.spd.triangles import broadcast, gather, gather_run

# The length of a logarithm whose matrix is large: above 20×20.
_LARGE = 211


@routine
def _reach(distances: np.ndarray, found: int, radius: float, margin: float) -> float:
    """No row whose bound is above this can be among the results."""
    return (-distances[0] if found == len(distances) else radius) * (1 + bounding.RELATIVE_MARGIN) + margin


def nearest_into(*arguments: Any) -> None:
    """Takes all but the last argument of `_nearest_into`."""
    centre = arguments[1]
    _nearest_into(*arguments, len(centre) >= _LARGE or None)


def is_compiled() -> bool:
    """Whether this process has compiled or loaded the kernel."""
    return bool(_nearest_into.signatures)


@kernel
def _nearest_into(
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
    large: bool | None,
) -> None:
    """The first nine arguments are a `Bounds`; rows of `factors` past it are compared outright.

    An empty `allowed` allows every row. Each query's k results within `radius` are padded with inf and −1.
    Where `large` is None, Numba does not compile what only large matrices need.
    """
    k, leaf_count, masked = all_distances.shape[1], len(leaves), len(allowed) > 0
    work = eigen.workspace(int(math.sqrt(2 * len(centre))))
    logs, leading = scratch(len(centre)), scratch(axes.shape[1] // DOUBLES)
    query = scratch(len(centre) // SINGLES + 4).view(np.float32)
    prefix = np.empty(leaves.shape[1], np.float32)
    rounded = np.empty(whole.shape[2], np.int16)
    query[:] = 0
    box_bounds, leaf_bounds = np.empty(len(boxes) * SINGLES, np.float32), np.empty(LEAF, np.float32)
    leaf_keys, leaf_order = np.empty(leaf_count), np.empty(leaf_count, np.int64)
    # The longer the logarithm, the less its prefix says, and the more seeds it takes to find good ones.
    seed_count = (k + DOUBLES - 1) // DOUBLES * DOUBLES * (1 + min(whole.shape[2] // 128, 7))
    seed_keys, seed_slots = np.empty(seed_count), np.empty(seed_count, np.int64)
    seeded = np.zeros(leaf_count, np.int64)
    keys, candidates = np.empty(len(factors)), np.empty(len(factors), np.int64)
    batch = np.empty(DOUBLES, np.int64)
    doubtful, doubtful_keys = np.empty(SINGLES, np.int64), np.empty(SINGLES)
    if large is not None:
        room, screen = single.room_for(work.p), screening.screen_for(work.p)

    # `logs` holds the logarithms of the queries from `first` up to `stop`.
    first = stop = 0
    for number in range(len(queries)):
        if large is not None:
            screening.aim(screen, queries[number])
            if number == stop:
                first, stop = number, number + single.logarithm(queries[number], reference, room, logs)
        if number == stop:
            first, stop = number, number + DOUBLES
            broadcast(work.reference, reference)
            eigen.logarithms(work, gather_run(work.factor, queries, number, batch))
            for entry in range(len(centre)):
                store(logs, entry, load(work.product, entry))
        margin = bounding.locate(logs, number - first, centre, axes, leading, query, prefix)
        rounding = bounding.round_query(query, rounded)
        bounding.bound_boxes(boxes, leaf_count, prefix, box_bounds)
        broadcast(work.reference, queries[number])
        distances, rows = all_distances[number], all_rows[number]
        found = compared = seeds = waiting = used = doubts = integer(0)
        screens = large is not None

        # The nearest leaf gives a first limit; the others within it follow, nearest first.
        limit = _reach(distances, found, radius, margin) ** 2
        tied = bounding.list_within(box_bounds, bounding.least(box_bounds), leaf_order)
        nearest = leaf_order[0] if tied else 0
        leaf, queued = nearest, integer(-1)
        while leaf_count:
            within = bounding.bound_leaf(leaves, leaf, prefix, limit, leaf_bounds)
            while within:
                lane = lowest_bit(within)
                within &= within - 1
                if leaf_bounds[lane] <= limit and (not masked or allowed[slot_rows[leaf * LEAF + lane]]):
                    bound = np.float64(leaf_bounds[lane])
                    seeds = heap.keep_smallest(seed_keys, seed_slots, seeds, bound, leaf * LEAF + lane)
                    limit = -seed_keys[0] if seeds == seed_count else limit
            if queued < 0:
                box_bounds[nearest] = np.nan
                queued = bounding.list_within(box_bounds, limit, leaf_order)
                for place in range(queued):
                    leaf_keys[place] = box_bounds[leaf_order[place]]
                heap.heapify(leaf_keys, leaf_order, queued)
            # This spares the second pass most of the leaves that the first has read.
            box_bounds[leaf] = bounding.least(leaf_bounds)
            if not queued or leaf_keys[0] > limit:
                break
            queued = heap.pop(leaf_keys, leaf_order, queued)
            leaf = leaf_order[queued]
        for seed in range(seeds):
            slot = -seed_slots[seed]
            seeded[slot // LEAF] |= 1 << slot % LEAF
            keys[waiting] = bounding.tighten(whole, whole_scales, slot, query, -seed_keys[seed])
            candidates[waiting] = slot_rows[slot]
            waiting += 1

        for final in (False, True):
            reach = _reach(distances, found, radius, margin)
            if final:
                for place in range(bounding.list_within(box_bounds, reach * reach, leaf_order)):
                    leaf = leaf_order[place]
                    within = bounding.bound_leaf(leaves, leaf, prefix, reach * reach, leaf_bounds)
                    within = bounding.allowed_among(leaf, within & ~seeded[leaf], slot_rows, allowed)
                    if len(rounded):
                        within = bounding.roughly_within(
                            whole, whole_scales, leaf, within, rounded, rounding, reach
                        )
                    while within:
                        lane = lowest_bit(within)
                        within &= within - 1
                        slot, squared = leaf * LEAF + lane, np.float64(leaf_bounds[lane])
                        bound = bounding.tighten(whole, whole_scales, slot, query, squared)
                        keys[waiting], candidates[waiting] = bound, slot_rows[slot]
                        waiting += bound <= reach
                for row in range(row_count, len(factors)):
                    if not masked or allowed[row]:
                        keys[waiting], candidates[waiting] = 0.0, row
                        waiting += 1
            heap.heapify(keys, candidates, waiting)
            # A row that has been screened waits again, as its complement, under its better bound.
            while final or found < k:
                more = waiting > 0 and keys[0] <= reach
                if more:
                    waiting = heap.pop(keys, candidates, waiting)
                    row = candidates[waiting]
                    if screens and row >= 0:
                        doubtful[doubts], doubtful_keys[doubts] = row, keys[waiting]
                        doubts += 1
                    else:
                        batch[used] = max(row, ~row)
                        used += 1
                if used == DOUBLES or (used and not more and not doubts):
                    gather(work.factor, factors, batch, used)
                    eigen.geodesics(work, used)
                    for lane in range(used):
                        if work.spare[lane] <= radius:
                            found = heap.keep_smallest(distances, rows, found, work.spare[lane], batch[lane])
                    compared, used = compared + used, integer(0)
                    reach = _reach(distances, found, radius, margin)
                elif not more and not doubts:
                    break
                if large is not None:  # noqa: SIM102
                    if doubts == SINGLES or (doubts and not more):
                        screening.bound(screen, factors, doubtful, doubts, queries[number])
                        improved = 0
                        for lane in range(doubts):
                            improved += screen.bounds[lane] > doubtful_keys[lane]
                            bound = max(screen.bounds[lane], doubtful_keys[lane])
                            waiting = heap.push(keys, candidates, waiting, bound, ~doubtful[lane])
                        # It stops where it gains nothing, as it does on ill-conditioned matrices.
                        screens, doubts = 2 * improved > doubts, integer(0)

        for seed in range(seeds):
            seeded[-seed_slots[seed] // LEAF] = 0
        heap.sort_kept(distances, rows, found)
        for missing in range(found, k):
            distances[missing], rows[missing] = np.inf, -1
        all_compared[number] = compared
