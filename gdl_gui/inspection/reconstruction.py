"""A matrix as the sum of its atoms, and what other values of β and ε would make of its code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.coding import reconstruct
from gdl_gui.dictionary.model import Dictionary, preprocess
from gdl_gui.search.hashing import HashTable
from gdl_gui.spd.factors import to_matrices
from gdl_gui.storage.snapshot import Snapshot

_RECODED = 2000
# A code that keeps less of its matrix than this says little of it.
ENOUGH_KEPT = 0.5
_DENSER_KEPT, _MOST_HALVINGS = 0.8, 8


class Reconstruction(NamedTuple):
    matrix: np.ndarray
    # The atoms with a coefficient above zero, heaviest first; `columns` holds them in the matrix's units.
    atoms: np.ndarray
    weights: np.ndarray
    columns: np.ndarray

    def built_from(self, count: int) -> np.ndarray:
        return reconstruct(self.weights[:count], self.columns[:, :count])

    def error(self, count: int) -> float:
        """The residual's norm as a share of the matrix's."""
        return float(np.linalg.norm(self.matrix - self.built_from(count)) / np.linalg.norm(self.matrix))


def reconstruction(factor: np.ndarray, dictionary: Dictionary | None, whitened: bool) -> Reconstruction:
    """As the dictionary sees the matrix, or else in its own features, each scaled to a diagonal of 1."""
    matrix = to_matrices(factor[None])[0]
    scales = 1 / np.sqrt(np.diag(matrix))
    scaled = matrix * np.outer(scales, scales)
    if dictionary is None:
        return Reconstruction(scaled, np.empty(0, np.int64), np.empty(0), np.empty((len(matrix), 0)))
    code, whitener = dictionary.coefficients(factor[None])[0], dictionary.whitener
    atoms = np.argsort(-code, kind="stable")[: np.count_nonzero(code)]
    columns = dictionary.atoms[:, atoms]
    if whitened:
        return Reconstruction(preprocess(matrix[None], whitener)[0], atoms, code[atoms], columns)
    trace = np.trace(whitener @ matrix @ whitener)
    return Reconstruction(
        scaled, atoms, code[atoms], np.sqrt(trace) * scales[:, None] * np.linalg.solve(whitener, columns)
    )


def share_kept(factor: np.ndarray, dictionary: Dictionary) -> float:
    """How much of the whitened matrix its tuple rebuilds: one less the residual's share of its norm."""
    rebuilt = reconstruction(factor, dictionary, whitened=True)
    return 1 - rebuilt.error(int((rebuilt.weights > dictionary.epsilon).sum()))


def denser(factor: np.ndarray, dictionary: Dictionary) -> Dictionary:
    """The same atoms, with β halved until the code keeps most of the matrix, or nearly all that they can."""
    trials = [replace(dictionary, beta=dictionary.beta / 2**step) for step in range(1, _MOST_HALVINGS + 1)]
    kept = np.array([share_kept(factor, trial) for trial in trials])
    return trials[int((kept >= min(_DENSER_KEPT, 0.9 * kept.max())).argmax())]


class CodePreview(NamedTuple):
    # A row for each factor asked about.
    coefficients: np.ndarray
    # The rows that would share the first one's bucket, among so many that were coded again.
    bucket: np.ndarray
    recoded: int


def preview_codes(
    snapshot: Snapshot,
    table: HashTable,
    allowed: np.ndarray,
    factors: np.ndarray,
    beta: float,
    epsilon: float,
) -> CodePreview:
    """Only the regions whose present codes are most like the first factor's are coded again, to stay live."""
    rows = table.probe(table.dictionary.encode(factors[:1]), _RECODED, allowed)
    trial = replace(table.dictionary, beta=beta, epsilon=epsilon)
    members = HashTable.of(trial, snapshot.factors[rows]).bucket(trial.encode(factors[:1]).tuple_of(0))
    return CodePreview(trial.coefficients(factors), rows[members], len(rows))
