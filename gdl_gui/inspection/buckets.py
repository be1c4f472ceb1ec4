"""The hash table's buckets, for inspection."""

from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.finding.results import Results
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import EXACT_METHODS
from gdl_gui.search.searcher import STREAMED
from gdl_gui.storage.space import Searchable

_NEIGHBOURS = 12


class Buckets(NamedTuple):
    """Each is given by the row of one member, so that 100,000 of them cost no Python objects."""

    table: HashTable
    examples: np.ndarray
    sizes: np.ndarray

    def atoms(self, number: int) -> AtomTuple:
        return self.table.codes.tuple_of(self.examples[number])


def buckets_by_size(table: HashTable, rows: np.ndarray) -> Buckets:
    """The buckets of these rows, with how many of the rows each holds, most first."""
    _, firsts, sizes = np.unique(table.keys()[rows], return_index=True, return_counts=True)
    order = np.lexsort((firsts, -sizes))
    return Buckets(table, rows[firsts[order]], sizes[order])


def members(table: HashTable, live: np.ndarray, atoms: AtomTuple) -> np.ndarray:
    rows = table.bucket(atoms)
    return rows[live[rows]]


def tuples_around(table: HashTable, live: np.ndarray, factor: np.ndarray) -> list[AtomTuple]:
    """A matrix's own tuple, even if its bucket is empty, then the nearest tuples that have members."""
    code = table.dictionary.encode(factor[None])
    return [code.tuple_of(0), *(atoms for atoms, _ in table.nearest_buckets(code, _NEIGHBOURS, live))]


def candidate_rows(searchable: Searchable, results: Results) -> np.ndarray:
    """An approximate method's shortlist, or as many of the nearest as an exact one measured; unfiltered."""
    (snapshot, searcher), factor = searchable, results.query.factor
    if results.method in EXACT_METHODS:
        return searcher.collection.nearest(factor, max(results.compared, 1), snapshot.live).rows
    return searcher.shortlist(results.method, factor, STREAMED, snapshot.live)


def difference(atoms: AtomTuple, own: AtomTuple) -> str:
    """Such as "+3 −17"; empty for the same tuple."""
    added, lacking = sorted({*atoms} - {*own}), sorted({*own} - {*atoms})
    return " ".join([*(f"+{atom}" for atom in added), *(f"−{atom}" for atom in lacking)])
