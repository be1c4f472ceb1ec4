"""A trained dictionary with its preprocessing, the codes it gives, and its file."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, read_archive, write_archive
from gdl_gui.base.threads import map_slices
from gdl_gui.dictionary.coding import MAX_ATOMS, Coder, coding_grain, fold, outer_products
from gdl_gui.spd.factors import to_matrices

FORMAT_VERSION = 1
AtomTuple = tuple[int, ...]


class Codes(NamedTuple):
    """The coefficients above ε of many matrices. Row i owns atoms[starts[i]:starts[i + 1]], its tuple."""

    starts: np.ndarray
    atoms: np.ndarray
    weights: np.ndarray
    log_traces: np.ndarray

    @property
    def row_count(self) -> int:
        return len(self.log_traces)

    def span(self, row: int) -> slice:
        return slice(self.starts[row], self.starts[row + 1])

    def tuple_of(self, row: int) -> AtomTuple:
        return tuple(self.atoms[self.span(row)].tolist())

    @staticmethod
    def join(parts: Sequence["Codes"]) -> "Codes":
        sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return Codes(np.cumsum(sizes), *(np.concatenate([part[i] for part in parts]) for i in (1, 2, 3)))


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Codes a matrix S by solving (13) for W S W / tr(W S W), where W is `whitener`."""

    atoms: np.ndarray
    whitener: np.ndarray
    beta: float
    epsilon: float
    # The fingerprint of the descriptor it was trained on; empty for plain matrices.
    descriptor: str = ""

    def __str__(self) -> str:
        return f"{self.side}×{self.atom_count}, β = {self.beta:g}, ε = {self.epsilon:g}"

    @property
    def side(self) -> int:
        return self.atoms.shape[0]

    @property
    def atom_count(self) -> int:
        return self.atoms.shape[1]

    @cached_property
    def key(self) -> str:
        """The same for dictionaries that give the same codes."""
        content = np.concatenate([self.atoms.ravel(), self.whitener.ravel(), [self.beta, self.epsilon]])
        return hashlib.blake2b(content.tobytes(), digest_size=8).hexdigest()

    @cached_property
    def coder(self) -> Coder:
        return Coder(self.atoms)

    @cached_property
    def _probes(self) -> np.ndarray:
        """Whitening is folded into the atoms; the last column gives the whitened trace."""
        trace = outer_products(self.whitener).sum(axis=1, keepdims=True)
        return np.hstack([outer_products(self.whitener @ self.atoms), trace])

    def correlations(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """diag(DᵀSD) of the preprocessed matrices, and the traces they were divided by."""
        products = fold(to_matrices(factors)) @ self._probes
        # The last bits depend on how many are multiplied together, and would decide between atoms that tie.
        return np.round(products[:, :-1] / products[:, -1:], 12), products[:, -1]

    def coefficients(self, factors: np.ndarray) -> np.ndarray:
        """(n, n_atoms) for packed Cholesky factors."""

        def code(part: slice) -> np.ndarray:
            return self.coder.solve(self.correlations(factors[part])[0] - self.beta)

        return np.concatenate(map_slices(code, len(factors), coding_grain(self.atom_count)))

    def encode(self, factors: np.ndarray) -> Codes:
        def code(part: slice) -> Codes:
            correlations, traces = self.correlations(factors[part])
            dense = self.coder.solve(correlations - self.beta)
            places = np.flatnonzero(dense > self.epsilon)
            starts = np.searchsorted(places, np.arange(len(dense) + 1) * self.atom_count)
            atoms, weights = (places % self.atom_count).astype(np.int16), dense.ravel()[places]
            return Codes(starts, atoms, weights.astype(np.float32), np.log(traces).astype(np.float32))

        parts = map_slices(code, len(factors), coding_grain(self.atom_count))
        return parts[0] if len(parts) == 1 else Codes.join(parts)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        header = {"beta": float(self.beta), "epsilon": float(self.epsilon), "descriptor": self.descriptor}
        write_archive(file, "dictionary", FORMAT_VERSION, header, atoms=self.atoms, whitener=self.whitener)
        return file.getvalue()

    @staticmethod
    def read(source: PathLike | IO[bytes]) -> "Dictionary":
        stored = read_archive(source, "dictionary", FORMAT_VERSION)
        try:
            atoms, whitener = (np.asarray(stored[name], np.float64) for name in ("atoms", "whitener"))
            beta, epsilon = float(stored["beta"]), float(stored["epsilon"])
            side, count = atoms.shape
            np.linalg.cholesky(whitener)
            numbers = np.concatenate([atoms.ravel(), whitener.ravel(), [beta, epsilon]])
            if whitener.shape != (side, side) or not 0 < count <= MAX_ATOMS or not np.isfinite(numbers).all():
                raise ValueError("inconsistent")
            return Dictionary(atoms, whitener, beta, epsilon, str(stored["descriptor"]))
        except (KeyError, ValueError, TypeError) as error:
            raise InputError("The dictionary file is damaged: its arrays do not fit together.") from error


def preprocess(matrices: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    whitened = whitener @ matrices @ whitener
    return whitened / np.einsum("nii->n", whitened)[:, None, None]
