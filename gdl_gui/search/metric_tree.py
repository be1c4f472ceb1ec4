"""An exact search that uses nothing but the geodesic distance and its triangle inequality.

Each node holds up to eight matrices. Every other matrix below it belongs to the child of the nearest one.
"""

import numpy as np

from gdl_gui.base import heap
from gdl_gui.base.compiled import integer, kernel
from gdl_gui.base.lanes import DOUBLES
from gdl_gui.base.progress import Progress, Step
from gdl_gui.search.collection import Neighbours
from gdl_gui.spd import eigen
from gdl_gui.spd.factors import common_side
from gdl_gui.spd.geometry import distance_table
from gdl_gui.spd.triangles import broadcast, gather

# Ill-conditioned pairs break the triangle inequality by about this much.
_MARGIN = 1e-5


@kernel
def _descend(
    factors: np.ndarray,
    p: int,
    pivots: np.ndarray,
    children: np.ndarray,
    radii: np.ndarray,
    allowed: np.ndarray,
    query: np.ndarray,
    radius: float,
    distances: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, int]:
    work = eigen.workspace(p)
    broadcast(work.reference, query)
    bounds, nodes = np.empty(len(pivots)), np.empty(len(pivots), np.int64)
    bounds[0], nodes[0] = 0.0, 0
    waiting, found, compared = integer(1), integer(0), 0
    while waiting and bounds[0] <= radius + _MARGIN:
        waiting = heap.pop(bounds, nodes, waiting)
        node, inherited = nodes[waiting], bounds[waiting]
        used = (pivots[node] >= 0).sum()
        gather(work.factor, factors, pivots[node], used)
        eigen.geodesics(work, used)
        compared += used
        closest = work.spare[:used].min()
        for lane in range(used):
            distance = work.spare[lane]
            if distance <= radius and (not len(allowed) or allowed[pivots[node, lane]]):
                found = heap.keep_smallest(distances, rows, found, distance, pivots[node, lane])
                radius = -distances[0] if found == len(distances) else radius
            if children[node, lane]:
                bound = max(inherited, distance - radii[node, lane], (distance - closest) / 2)
                waiting = heap.push(bounds, nodes, waiting, bound, children[node, lane])
    heap.sort_kept(distances, rows, found)
    return int(found), compared


class MetricTree:
    def __init__(self, factors: np.ndarray, random: np.random.Generator, progress: Progress) -> None:
        self._factors = factors
        members = [random.permutation(len(factors))]
        pivots, children, radii = [], [], []
        for rows in members:
            own, rest = rows[:DOUBLES], rows[DOUBLES:]
            pivots.append(np.concatenate([own, np.full(DOUBLES - len(own), -1)]))
            children.append(np.zeros(DOUBLES, np.int64))
            radii.append(np.zeros(DOUBLES))
            if len(rest):
                progress(Step("Building the tree"))
                table = distance_table(factors[rest], factors[own])
                # Ties go anywhere, or duplicates would form one long chain.
                owners = np.argmin(table + 1e-9 * random.random(table.shape), axis=1)
                for lane in np.unique(owners):
                    children[-1][lane], radii[-1][lane] = len(members), table[owners == lane, lane].max()
                    members.append(rest[owners == lane])
        self._nodes = (np.array(pivots), np.array(children), np.array(radii))

    def nearest(self, query: np.ndarray, k: int, allowed: np.ndarray, radius: float) -> Neighbours:
        k = min(k, len(self._factors))
        distances, rows = np.empty(k), np.empty(k, np.int64)
        p = common_side(self._factors, query)
        count, compared = _descend(
            self._factors, p, *self._nodes, allowed, query, float(radius), distances, rows
        )
        return Neighbours(distances[:count].copy(), rows[:count].copy(), compared)
