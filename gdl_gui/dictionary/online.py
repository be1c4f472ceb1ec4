"""Algorithm 1 of the paper: projected stochastic gradient descent over mini-batches."""

from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.dictionary.coding import Coder, fold, outer_products, reconstruct

_FIRST_RATE = 1.2
_RATE_HALVES_AFTER = 60
_MEMORY = 0.8
# An atom that this many matrices in a row have not used is replaced.
_IDLE_LIMIT = 2500


class Coded(NamedTuple):
    codes: np.ndarray
    # Per matrix: ½‖S − DCDᵀ‖² + β tr C.
    objectives: np.ndarray


def code_batch(batch: np.ndarray, atoms: np.ndarray, beta: float) -> Coded:
    flat = batch.reshape(len(batch), -1)
    linear_terms = fold(batch) @ outer_products(atoms) - beta
    codes = Coder(atoms).solve(linear_terms)
    # At the optimum cᵀGc = bᵀc.
    return Coded(codes, (np.vecdot(flat, flat) - np.vecdot(codes, linear_terms)) / 2)


def dictionary_gradient(batch: np.ndarray, atoms: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Equation (11), 2 Σ (D C Dᵀ − S) D C."""
    return 2 * (atoms @ (atoms.T @ atoms * (codes.T @ codes)) - _pulls(batch, atoms.T.copy(), codes).T)


@kernel
def _pulls(batch: np.ndarray, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(Σ S D C)ᵀ for the atoms as rows, visiting only those that each code uses."""
    pulls = np.zeros(rows.shape)
    for n in range(len(batch)):
        for j in range(len(rows)):
            if codes[n, j] != 0:
                pull = pulls[j]
                for k in range(len(pull)):
                    weight, line = codes[n, j] * rows[j, k], batch[n, k]
                    for i in range(len(pull)):
                        pull[i] += weight * line[i]
    return pulls


def first_atoms(sample: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Random directions, each bent towards the main axes of one matrix of the sample."""
    chosen = sample[random.integers(len(sample), size=count)]
    atoms = (chosen @ (chosen @ random.normal(size=(count, sample.shape[1], 1))))[:, :, 0].T
    return np.ascontiguousarray(atoms / np.linalg.norm(atoms, axis=0))


class OnlineDescent:
    """The state of Algorithm 1 between mini-batches.

    The paper leaves the step size open. Here each atom has its own, the inverse of a running estimate of the
    objective's curvature in that atom, so that rare atoms move as fast as common ones.
    """

    def __init__(self, atoms: np.ndarray, beta: float) -> None:
        self.atoms, self.beta = atoms, beta
        self.steps = self.replaced = 0
        self._curvature = np.zeros(atoms.shape[1])
        self._idle = np.zeros(atoms.shape[1], np.int64)

    @property
    def atoms_in_use(self) -> int:
        return int(np.count_nonzero(self._curvature))

    def step(self, batch: np.ndarray) -> Coded:
        """One update (10). Returns the batch as it was coded before it."""
        coded = code_batch(batch, self.atoms, self.beta)
        curvature = 2 * np.einsum("ij,ij->j", coded.codes, coded.codes + self.beta)
        self._curvature = np.maximum(_MEMORY * self._curvature + (1 - _MEMORY) * curvature, curvature)
        rate = _FIRST_RATE / (1 + self.steps / _RATE_HALVES_AFTER)
        gradient = dictionary_gradient(batch, self.atoms, coded.codes)
        moved = self.atoms - rate * gradient / np.maximum(self._curvature, 1e-12)
        moved /= np.maximum(np.linalg.norm(moved, axis=0), 1)
        self._idle = np.where(curvature > 0, 0, self._idle + len(batch))
        self._replace_idle(batch, coded, moved)
        self.atoms = moved
        self.steps += 1
        return coded

    def _replace_idle(self, batch: np.ndarray, coded: Coded, atoms: np.ndarray) -> None:
        """Points idle atoms along what the worst-coded matrices lack."""
        idle = np.flatnonzero(self._idle >= _IDLE_LIMIT)[: len(batch)]
        if len(idle):
            worst = np.argsort(-coded.objectives, kind="stable")[: len(idle)]
            residuals = batch[worst] - reconstruct(coded.codes[worst], self.atoms)
            atoms[:, idle] = np.linalg.eigh(residuals)[1][:, :, -1].T
            self._idle[idle], self._curvature[idle] = 0, 0
            self.replaced += len(idle)
