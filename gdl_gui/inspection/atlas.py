"""A library's atoms: their names and examples, and the codes that they make."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gdl_gui.base.arguments import NUMBER, SEVERAL, TEXT, WHOLE_NUMBER, require
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.dictionary.model import AtomTuple, Dictionary
from gdl_gui.finding.places import one_for_each_place
from gdl_gui.indexing import updating
from gdl_gui.inspection.atoms import ClassUsage, rows_by_atoms, strongest_examples, usage_by_class
from gdl_gui.inspection.bucket_tree import BucketTree, others_than
from gdl_gui.inspection.comparing import Comparison, Shares, code_shares, compare_codes
from gdl_gui.inspection.locating import atoms_in_box, atoms_in_matrix
from gdl_gui.regions.records import Region
from gdl_gui.search.hashing import HashTable
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store

_NAMES = "atom names"
LONGEST_NAME = 100


class Atoms:
    """`Library.atoms`. Any thread may call it.

    Atoms are numbered from 0. A `region` is a region, a hit or an id. Where a method takes a `dictionary`, it
    is the library's own by default.
    """

    def __init__(self, store: Store, id_of: Callable[[Any], str]) -> None:
        self._store, self._id_of = store, id_of

    def names(self, dictionary: Dictionary | None = None) -> dict[int, str]:
        """The names that the atoms of `dictionary` have been given."""
        dictionary = dictionary or self._store.space.dictionary()
        content = self._store.database.document(_NAMES, _identity(dictionary)) if dictionary else None
        return {int(atom): name for atom, name in json.loads(content or "{}").items()}

    def rename(self, atom: int, name: str, dictionary: Dictionary | None = None) -> None:
        """Gives `atom` of `dictionary` a `name`. An empty one takes its name away.

        Names stay with their dictionary, so from now on the library does not replace that unasked.
        """
        require(TEXT, name=name)
        if len(name := name.strip()) > LONGEST_NAME:
            raise InputError(f"An atom's name has at most {LONGEST_NAME} characters, not {len(name):,}.")
        dictionary, database = dictionary or self._dictionary(), self._store.database
        [atom] = _checked([atom], dictionary)
        database.require_writable()
        with database.transaction():
            names = {number: own for number, own in (self.names(dictionary) | {atom: name}).items() if own}
            database.set_document(
                _NAMES, _identity(dictionary), json.dumps(names).encode() if names else None
            )
            if name:
                self._store.space.keep_dictionary()

    def examples(self, atom: int, k: int = 9) -> list[Region]:
        """Up to `k` regions that have most of `atom`, from as many pictures as have it strongly."""
        snapshot, table = self._index()
        [atom] = _checked([atom], table.dictionary)
        return snapshot.regions(strongest_examples(snapshot, table, atom, _checked_count(k)))

    def search(self, having: Iterable[int] = (), without: Iterable[int] = (), k: int = 20) -> list[Region]:
        """Up to `k` regions whose tuples have all the atoms of `having` and none of `without`.

        Those with most of every wanted atom come first, and no two are on one place.
        """
        require(SEVERAL, having=having, without=without)
        snapshot, table = self._index()
        wanted, unwanted = (set(_checked(atoms, table.dictionary)) for atoms in (having, without))
        if both := wanted & unwanted:
            raise InputError(f"No region can be both with and without atom {min(both)}.")
        rows, _ = rows_by_atoms(table, snapshot.live, wanted, unwanted)
        return snapshot.regions(
            np.fromiter(islice(one_for_each_place(snapshot, rows), _checked_count(k)), int)
        )

    def by_class(self) -> ClassUsage:
        """For each label, the share of its saved boxes that have each atom."""
        return usage_by_class(*self._index())

    def code(self, region: Any) -> Shares:
        """The atoms of the tuple of `region`, heaviest first, each with its share of their weight."""
        return code_shares(self._dictionary(), self._factor(region))

    def locate(
        self, region: Any, atoms: Iterable[int] | None = None, dictionary: Dictionary | None = None
    ) -> dict[int, np.ndarray]:
        """For each atom, a grid over the box of `region` that says how much of it each part brings.

        For an imported matrix, the grid is that of its entries.

        atoms: those of `dictionary` to explain the region by; by default its own tuple.
        """
        store, dictionary, region = self._store, dictionary or self._dictionary(), self._region(region)
        atoms = _checked(
            code_shares(dictionary, store.factor(region)) if atoms is None else atoms, dictionary
        )
        if dictionary.descriptor not in ("", store.space.fingerprint):
            raise InputError("That dictionary was made for another descriptor.")
        if region.image.is_matrix:
            grids = atoms_in_matrix(dictionary, atoms, store.factor(region))
        else:
            grids = atoms_in_box(store.descriptor, dictionary, atoms, store.picture(region.image), region.box)
        return dict(zip(atoms, grids, strict=True))

    def compare(self, query: Any, result: Any) -> Comparison:
        """The atoms that the regions `query` and `result` share or lack, and a `sentence()` that says so."""
        snapshot, table = self._index()
        factors = self._factor(query), self._factor(result)
        return compare_codes(table.dictionary, *factors, snapshot.background, self.names(table.dictionary))

    def buckets(self, region: Any) -> dict[AtomTuple, list[Region]]:
        """The regions that share the heaviest atom of `region`, then its two heaviest, and so on.

        Regions on its own place are left out.
        """
        snapshot, table = self._index()
        tree = BucketTree(table.codes, others_than(snapshot, [self._region(region)]))
        return {key: snapshot.regions(rows) for key, rows in tree.path(tuple(self.code(region)))}

    def recode(self, beta: float, epsilon: float, progress: Progress = silent) -> None:
        """Codes every region again with the same atoms, which keep their names.

        beta: the price of each atom used. A lower one gives denser codes.
        epsilon: an atom joins a tuple if its coefficient is above this.
        """
        require(NUMBER, beta=beta, epsilon=epsilon)
        if not (0 <= beta < 1 and 0 <= epsilon < 1):
            raise InputError(f"β and ε must be at least 0 and below 1, not {beta} and {epsilon}.")
        self._store.database.require_writable()
        snapshot, table = self._index()
        dictionary = replace(table.dictionary, beta=float(beta), epsilon=float(epsilon))
        if not len(dictionary.encode(snapshot.background).atoms):
            raise InputError(
                f"With β = {beta:g} and ε = {epsilon:g} the tuples are empty; choose smaller ones."
            )
        self._store.space.adopt(dictionary, progress=progress)
        self._store.space.save_caches()

    def _region(self, region: Any) -> Region:
        return self._store.region(self._id_of(region))

    def _factor(self, region: Any) -> np.ndarray:
        return self._store.factor(self._region(region))

    def _dictionary(self) -> Dictionary:
        if (dictionary := self._store.space.dictionary()) is None:
            raise InputError("This library has no dictionary yet; index it first.")
        return dictionary

    def _index(self) -> tuple[Snapshot, HashTable]:
        updating.catch_up(self._store, silent, None)
        self._dictionary()
        snapshot, searcher = self._store.space.searchable()
        assert searcher.table
        return snapshot, searcher.table


def _identity(dictionary: Dictionary) -> str:
    """An atom means the same whatever β and ε are."""
    return replace(dictionary, beta=0.0, epsilon=0.0).key


def _checked(atoms: Iterable[Any], dictionary: Dictionary) -> list[int]:
    require(SEVERAL, atoms=atoms)
    for atom in (atoms := list(atoms)):
        require(WHOLE_NUMBER, atom=atom)
        if not 0 <= atom < dictionary.atom_count:
            raise InputError(f"There is no atom {atom}; they run from 0 to {dictionary.atom_count - 1}.")
    return list(dict.fromkeys(map(int, atoms)))


def _checked_count(k: int) -> int:
    require(WHOLE_NUMBER, k=k)
    if k < 1:
        raise InputError("k must be at least 1.")
    return k
