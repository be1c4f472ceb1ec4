"""Buckets within buckets: rows filed by their heaviest atom, then by the second, then by the third.

A look-up opens the query's own bucket, and those that a small change of its weights would lead to.
It widens until it has enough rows, so it is never empty, and it reads no code but the query's.
"""

import math
from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.dictionary.model import Codes
from gdl_gui.search.keys import key_atoms

# A fourth level found hardly more neighbours.
_DEPTH = 3
_FIRST_LIMIT = 1e-3
# Codes describe matrices scaled to trace 1, so a difference in log trace is charged beside them.
TRACE_WEIGHT = 0.3


class NestedBuckets(NamedTuple):
    """A tree, stored level by level. Bucket b holds the entries from starts[b] up to starts[b + 1].

    An entry below len(atoms) is a smaller bucket. Any other, less len(atoms), is a place in `rows`.
    """

    # The atom that each bucket adds to its parent's key; −1 for the root, and where a key has ended.
    atoms: np.ndarray
    starts: np.ndarray
    # By key and then by trace.
    rows: np.ndarray
    log_traces: np.ndarray

    @staticmethod
    def of(codes: Codes) -> "NestedBuckets":
        count, ordered = codes.row_count, np.append(key_atoms(codes), np.int16(-1))
        places = codes.starts[:-1] + np.arange(_DEPTH)[:, None]
        keys = ordered[np.where(places < codes.starts[1:], places, -1)]
        rows = np.lexsort((codes.log_traces, *keys[::-1]))
        keys = keys[:, rows]
        opens = np.logical_or.accumulate(np.diff(keys, prepend=-2) != 0)
        # For each level, the place in `rows` at which each bucket begins. The rows are the last level.
        begins = [np.zeros(1, np.int64), *map(np.flatnonzero, opens), np.arange(count)]
        offsets = np.cumsum([len(level) for level in begins])
        starts = [
            offsets[level] + begins[level + 1].searchsorted(begins[level]) for level in range(_DEPTH + 1)
        ]
        return NestedBuckets(
            np.concatenate([[-1], *(key[opened] for key, opened in zip(keys, opens, strict=True))]),
            np.concatenate([*starts, offsets[-1:]]),
            rows,
            codes.log_traces[rows],
        )

    def look_up(
        self, query: Codes, roots: np.ndarray, gram: np.ndarray, count: int, allowed: np.ndarray
    ) -> np.ndarray:
        """`count` allowed rows, or all that there are, from the query's bucket outwards.

        `roots` are the square roots of the one query's weights, and `gram` says how alike two atoms are.
        """
        atom_costs = _atom_costs(query.atoms, roots, gram)
        rows, costs = _cheap_rows(*self, atom_costs, query.log_traces[0], count, allowed)
        return rows[costs.argpartition(count)[:count]] if count < len(rows) else rows


@kernel
def _atom_costs(atoms: np.ndarray, roots: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """[level, atom]: the square of the weight that an atom lacks to take that place in the query's key.

    An atom borrows weight from one that it resembles. The last column is for a key that has ended.
    """
    weights, heaviest = np.zeros(len(gram) + 1), np.zeros(_DEPTH)
    for i in range(len(atoms)):
        for other in range(len(gram)):
            weights[other] = max(weights[other], roots[i] * gram[atoms[i], other])
        weight = roots[i] * gram[atoms[i], atoms[i]]
        for level in range(_DEPTH):
            heaviest[level], weight = max(heaviest[level], weight), min(heaviest[level], weight)
    costs = np.empty((_DEPTH, len(weights)))
    for level in range(_DEPTH):
        for atom in range(len(weights)):
            costs[level, atom] = max(heaviest[level] - weights[atom], 0.0) ** 2
    return costs


@routine
def _first_from(values: np.ndarray, low: int, high: int, least: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < least else (low, middle)
    return low


@kernel
def _cheap_rows(
    atoms: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    log_traces: np.ndarray,
    atom_costs: np.ndarray,
    log_trace: float,
    count: int,
    allowed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The allowed rows, and their costs, within a limit that is raised until there are `count` of them.

    A row costs what its key's atoms do, plus its difference in trace.
    """
    out, costs = np.empty(len(rows), np.int64), np.empty(len(rows))
    limit = _FIRST_LIMIT
    while True:
        found = reached = 0
        for outer in range(starts[0], starts[1]):
            first = atom_costs[0, atoms[outer]]
            if first > limit:
                continue
            for middle in range(starts[outer], starts[outer + 1]):
                second = first + atom_costs[1, atoms[middle]]
                if second > limit:
                    continue
                for inner in range(starts[middle], starts[middle + 1]):
                    third = second + atom_costs[2, atoms[inner]]
                    if third > limit:
                        continue
                    reach, stop = math.sqrt((limit - third) / TRACE_WEIGHT), starts[inner + 1] - len(atoms)
                    at = _first_from(log_traces, starts[inner] - len(atoms), stop, log_trace - reach)
                    while at < stop and not log_traces[at] > log_trace + reach:
                        out[found] = rows[at]
                        costs[found] = third + TRACE_WEIGHT * (log_traces[at] - log_trace) ** 2
                        found += not len(allowed) or allowed[rows[at]]
                        at, reached = at + 1, reached + 1
        if found >= count or reached == len(rows):
            return out[:found], costs[:found]
        limit *= min(max((count / (found + 1)) ** 0.6, 1.25), 4.0)
