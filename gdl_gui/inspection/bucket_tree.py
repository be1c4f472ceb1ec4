"""Buckets as a tree: each level keeps the regions whose next heaviest atom is the same."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import AtomTuple, Codes
from gdl_gui.finding.places import rows_at
from gdl_gui.regions.records import Region
from gdl_gui.search.keys import key_atoms
from gdl_gui.storage.snapshot import Snapshot


class Branch(NamedTuple):
    """The rows, ascending, whose heaviest atoms are `key`, in that order."""

    key: AtomTuple
    rows: np.ndarray


def others_than(snapshot: Snapshot, regions: Iterable[Region]) -> np.ndarray:
    """The live rows, less those on the place of these regions: a query is no company for itself."""
    allowed = snapshot.live.copy()
    for region in regions:
        allowed[rows_at(snapshot, region.image.id, np.array(region.box))] = False
    return allowed


class BucketTree:
    def __init__(self, codes: Codes, allowed: np.ndarray) -> None:
        self.root = Branch((), np.flatnonzero(allowed))
        self._starts, self._keys = codes.starts, key_atoms(codes)

    def path(self, key: AtomTuple) -> list[Branch]:
        """A branch for each beginning of the key, from its first atom to the whole. The last may be empty."""
        branches = [self.root]
        for atom in key:
            rows, atoms = self._next_atoms(branches[-1])
            branches.append(Branch((*branches[-1].key, atom), rows[atoms == atom]))
        return branches[1:]

    def children(self, branch: Branch) -> list[Branch]:
        """Largest first. Rows whose tuple ends here are in none of them."""
        rows, atoms = self._next_atoms(branch)
        order = np.argsort(atoms, kind="stable")
        found, firsts = np.unique(atoms[order], return_index=True)
        parts = zip(found.tolist(), np.split(rows[order], firsts[1:]), strict=False)
        return sorted(
            (Branch((*branch.key, atom), own) for atom, own in parts), key=lambda one: -len(one.rows)
        )

    def _next_atoms(self, branch: Branch) -> tuple[np.ndarray, np.ndarray]:
        places = self._starts[branch.rows] + len(branch.key)
        goes_on = places < self._starts[branch.rows + 1]
        return branch.rows[goes_on], self._keys[places[goes_on]]
