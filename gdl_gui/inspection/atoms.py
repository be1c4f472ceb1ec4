"""Where a dictionary's atoms are used: in the library, and in one picture."""

import math
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.matching import Sweep, sweep
from gdl_gui.descriptors.picture import Picture
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.finding.places import one_for_each_place
from gdl_gui.search.hashing import HashTable
from gdl_gui.storage.snapshot import Snapshot

_POSITIONS = 4000
# A picture lends an example only if it has this much of the strength of those it would replace. Otherwise an
# atom that lives in two pictures would be shown by seven that have nothing to do with it.
_STRONG_ENOUGH = 0.6
# An atom sets a label apart if its share there is this much above that elsewhere, and is typical from this.
_APART, _TYPICAL = 0.05, 0.4
_FEWEST_TYPICAL = 3


class ClassUsage(NamedTuple):
    """Which atoms each label's saved boxes are built from. The labels with most boxes come first."""

    labels: list[str]
    # How many boxes each label has.
    sizes: np.ndarray
    # (labels, atoms): the share of a label's boxes that have the atom in their tuple, and that of all the
    # library's other regions.
    shares: np.ndarray
    elsewhere: np.ndarray

    def atoms_of(self, number: int) -> list[int]:
        """The atoms that set the label with that place in `labels` apart, most first."""
        return _above(self.shares[number] - self.elsewhere[number], _APART)

    def typical_of(self, atom: int) -> list[str]:
        """The labels that have `atom` far more often than the rest do, most first."""
        excess = (self.shares[:, atom] - self.elsewhere[:, atom]) * (self.sizes >= _FEWEST_TYPICAL)
        return [self.labels[number] for number in _above(excess, _TYPICAL)]


def _above(values: np.ndarray, least: float) -> list[int]:
    return np.argsort(-values, kind="stable")[: (values >= least).sum()].tolist()


def atom_usage(table: HashTable, live: np.ndarray) -> np.ndarray:
    """How many live rows have each atom in their tuple."""
    codes = table.codes
    counted = codes.atoms[np.repeat(live, np.diff(codes.starts))]
    return np.bincount(counted, minlength=table.dictionary.atom_count)


def atom_users(table: HashTable, live: np.ndarray, atom: int) -> tuple[np.ndarray, np.ndarray]:
    """The live rows that have the atom in their tuple, and its coefficient there, largest first."""
    codes = table.codes
    places = np.flatnonzero(codes.atoms == atom)
    places = places[np.argsort(-codes.weights[places], kind="stable")]
    rows = np.searchsorted(codes.starts, places, "right") - 1
    return rows[live[rows]], codes.weights[places[live[rows]]]


def strongest_examples(snapshot: Snapshot, table: HashTable, atom: int, count: int) -> np.ndarray:
    """Rows that have most of the atom, strongest first: each a place of its own, and from as many different
    pictures as have it strongly.
    """
    rows, weights = atom_users(table, snapshot.live, atom)
    places = list(islice(one_for_each_place(snapshot, rows), count))
    if not places:
        return rows[:0]
    strong = rows[weights >= _STRONG_ENOUGH * weights[rows == places[-1]]]
    firsts = strong[np.sort(np.unique(snapshot.image_ids[strong], return_index=True)[1])[:count]]
    chosen = list(dict.fromkeys([*firsts.tolist(), *places]))[:count]
    return strong[np.isin(strong, chosen)]


def rows_by_atoms(
    table: HashTable, live: np.ndarray, having: Collection[int], without: Collection[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The live rows with all of `having` and none of `without` in their tuple, and a strength for each.

    The strength is the geometric mean of the wanted coefficients, so the first rows have much of every one.
    """
    allowed, logs = live.copy(), np.zeros(len(live))
    for atom in without:
        allowed[atom_users(table, live, atom)[0]] = False
    for atom in having:
        rows, weights = atom_users(table, allowed, atom)
        allowed = np.zeros_like(live)
        allowed[rows] = True
        logs[rows] += np.log(weights) / len(having)
    rows = np.flatnonzero(allowed)
    rows = rows[np.argsort(-logs[rows], kind="stable")]
    return rows, np.exp(logs[rows])


def usage_by_class(snapshot: Snapshot, table: HashTable) -> ClassUsage:
    rows_of: dict[str, list[int]] = {}
    for row, saved in snapshot.saved_rows.items():
        if saved.label:
            rows_of.setdefault(saved.label, []).append(row)
    labels = sorted(rows_of, key=lambda label: (-len(rows_of[label]), label))
    sizes = np.array([len(rows_of[label]) for label in labels], np.int64)
    counts, codes = np.zeros((len(labels), table.dictionary.atom_count)), table.codes
    for number, label in enumerate(labels):
        atoms = np.concatenate([codes.atoms[codes.span(row)] for row in rows_of[label]])
        counts[number] = np.bincount(atoms, minlength=counts.shape[1])
    elsewhere = (atom_usage(table, snapshot.live) - counts) / np.maximum(snapshot.live.sum() - sizes, 1)[
        :, None
    ]
    return ClassUsage(labels, sizes, counts / sizes[:, None], elsewhere)


def atom_activity(
    descriptor: Descriptor,
    dictionary: Dictionary,
    atom: int,
    picture: Picture,
    size: np.ndarray,
    progress: Progress,
) -> Sweep:
    """The atom's coefficient for a box of that size all over the picture."""
    stride = np.maximum(size / 4, 2)
    stride *= max(1, math.sqrt(picture.width * picture.height / stride.prod() / _POSITIONS))
    return sweep(
        descriptor, lambda factors: dictionary.coefficients(factors)[:, atom], size, picture, stride, progress
    )
