"""The hash table of Subspace Combination Tuples (section 3 of the paper), and probing beyond one bucket."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.dictionary.coding import coding_grain
from gdl_gui.dictionary.model import AtomTuple, Codes, Dictionary
from gdl_gui.search.collection import EVERY_ROW
from gdl_gui.search.nested import TRACE_WEIGHT, NestedBuckets

# For each row that a look-up returns. At the default coverage, that stays below what the paper reads.
_CODES_READ = 3


class Bucket(NamedTuple):
    atoms: AtomTuple
    rows: np.ndarray


@kernel
def _inner_products(
    starts: np.ndarray, atoms: np.ndarray, weights: np.ndarray, rows: np.ndarray, vector: np.ndarray
) -> np.ndarray:
    out = np.empty(len(rows), np.float32)
    for number, row in enumerate(rows):
        total = np.float32(0)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += weights[at] * vector[np.uint16(atoms[at])]
        out[number] = total
    return out


@kernel
def _unit_roots(starts: np.ndarray, atoms: np.ndarray, weights: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Each code's square root, scaled so that the matrix it reconstructs has norm 1."""
    roots = np.empty_like(weights)
    for row in range(len(starts) - 1):
        squares = 0.0
        for i in range(starts[row], starts[row + 1]):
            roots[i] = np.sqrt(weights[i])
            for j in range(starts[row], i + 1):
                squares += (1 + (j < i)) * roots[i] * roots[j] * gram[atoms[i], atoms[j]]
        for i in range(starts[row], starts[row + 1]):
            roots[i] /= np.sqrt(squares)
    return roots


class HashTable:
    """The buckets of coded rows. Each of its structures is built when first needed."""

    def __init__(self, dictionary: Dictionary, codes: Codes) -> None:
        self.dictionary, self.codes = dictionary, codes
        self._atom_keys = np.random.default_rng(0).integers(0, 2**64, dictionary.atom_count, np.uint64)

    @staticmethod
    def of(dictionary: Dictionary, factors: np.ndarray, progress: Progress = silent) -> "HashTable":
        return HashTable(dictionary, dictionary.encode(factors[:0])).grown(factors, progress)

    def grown(self, factors: np.ndarray, progress: Progress = silent) -> "HashTable":
        """The table of `factors`, whose first rows this one holds."""
        known, parts = self.codes.row_count, [self.codes]
        stride = 16 * coding_grain(self.dictionary.atom_count)
        for first in range(known, len(factors), stride):
            progress(Step("Coding", first - known, len(factors) - known))
            parts.append(self.dictionary.encode(factors[first : first + stride]))
        return HashTable(self.dictionary, Codes.join(parts)) if len(parts) > 1 else self

    def bucket(self, atoms: AtomTuple) -> np.ndarray:
        """The rows, ascending, whose tuple is exactly this one."""
        keys, order = self._by_key
        key = self._atom_keys[list(atoms)].sum(dtype=np.uint64)
        return order[keys.searchsorted(key) : keys.searchsorted(key, "right")]

    def keys(self) -> np.ndarray:
        """A number for each row, the same for the rows of one bucket."""
        ascending, order = self._by_key
        keys = np.empty_like(ascending)
        keys[order] = ascending
        return keys

    def probe(self, query: Codes, count: int, allowed: np.ndarray = EVERY_ROW) -> np.ndarray:
        """The `count` allowed rows, ascending, whose codes are most like the query's. It reads every code."""
        rows = np.flatnonzero(allowed) if len(allowed) else np.arange(self.codes.row_count)
        return self._most_alike(query, rows, count)

    def look_up(self, query: Codes, count: int, allowed: np.ndarray = EVERY_ROW) -> np.ndarray:
        """`probe`, reading only the codes in the nested buckets nearest to the query's."""
        gram = self.dictionary.coder.gram
        rows = self.nested.look_up(query, _unit_roots(*query[:3], gram), gram, _CODES_READ * count, allowed)
        return self._most_alike(query, rows, count)

    def nearest_buckets(self, query: Codes, count: int, allowed: np.ndarray) -> list[Bucket]:
        """Other buckets with allowed rows, by how few atoms they differ in, then by likeness of codes."""
        own, every = np.zeros(self.dictionary.atom_count, np.float32), np.arange(self.codes.row_count)
        own[query.atoms] = 1
        shared = _inner_products(*self.codes[:2], np.ones_like(self.codes.weights), every, own)
        differences = np.diff(self.codes.starts) + len(query.atoms) - 2 * shared
        costs = self._costs(query, every)
        ranks = np.where(
            allowed & (differences > 0), differences + costs.clip(0) / (1 + costs.clip(0)), np.inf
        )
        buckets: list[Bucket] = []
        while len(buckets) < count and ranks[row := int(ranks.argmin())] < np.inf:
            rows = self.bucket(atoms := self.codes.tuple_of(row))
            ranks[rows] = np.inf
            buckets.append(Bucket(atoms, rows[allowed[rows]]))
        return buckets

    def _most_alike(self, query: Codes, rows: np.ndarray, count: int) -> np.ndarray:
        return np.sort(
            rows[self._costs(query, rows).argpartition(count)[:count]] if count < len(rows) else rows
        )

    def _costs(self, query: Codes, rows: np.ndarray) -> np.ndarray:
        """One minus the cosine between reconstructions, which knows that two atoms may be nearly the same."""
        gram = self.dictionary.coder.gram
        pull = (_unit_roots(*query[:3], gram) @ gram[query.atoms]).astype(np.float32)
        cosines = _inner_products(self.codes.starts, self.codes.atoms, self._roots, rows, pull)
        return 1 - cosines + TRACE_WEIGHT * (self.codes.log_traces[rows] - query.log_traces[0]) ** 2

    @cached_property
    def nested(self) -> NestedBuckets:
        return NestedBuckets.of(self.codes)

    @cached_property
    def _roots(self) -> np.ndarray:
        return _unit_roots(*self.codes[:3], self.dictionary.coder.gram)

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        """A tuple's key is the sum of its atoms' random 64-bit keys."""
        running = np.zeros(len(self.codes.atoms) + 1, np.uint64)
        np.cumsum(self._atom_keys[self.codes.atoms], out=running[1:])
        keys = np.diff(running[self.codes.starts])
        order = np.argsort(keys, kind="stable")
        return keys[order], order
