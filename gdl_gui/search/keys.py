"""A code's key: its tuple with the heaviest atom first. Keys that begin alike form nested buckets."""

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.dictionary.model import AtomTuple, Codes


@kernel
def _by_falling_weight(starts: np.ndarray, atoms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    ordered = np.empty_like(atoms)
    for row in range(len(starts) - 1):
        first, stop = starts[row], starts[row + 1]
        for i in range(first, stop):
            place = first
            for j in range(first, stop):
                place += (weights[j] > weights[i]) | ((weights[j] == weights[i]) & (atoms[j] < atoms[i]))
            ordered[place] = atoms[i]
    return ordered


def key_atoms(codes: Codes) -> np.ndarray:
    """`codes.atoms`, each row in order of falling weight. Of equal weights, the lower atom leads."""
    return _by_falling_weight(codes.starts, codes.atoms, codes.weights)


def key_of(codes: Codes, row: int) -> AtomTuple:
    """The key of one row of `codes`."""
    span = codes.span(row)
    starts = np.array([0, span.stop - span.start])
    return tuple(_by_falling_weight(starts, codes.atoms[span], codes.weights[span]).tolist())
