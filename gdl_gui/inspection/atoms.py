"""Where a dictionary's atoms are used: in the library, and in one picture."""

import math

import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.matching import Sweep, sweep
from gdl_gui.descriptors.picture import Picture
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.hashing import HashTable

_POSITIONS = 4000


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
