"""A learned metric with its own tangent space, and its file."""

import io
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, read_archive, write_archive
from gdl_gui.learning.linear import Stretch, squared_lengths
from gdl_gui.spd.factors import are_factors, as_doubles, side_of, unpack
from gdl_gui.spd.geometry import tangent_vectors

FORMAT_VERSION = 1
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Metric:
    """Stretches the tangent vectors at `reference`, a packed factor. For plain vectors that is empty."""

    reference: np.ndarray
    stretch: Stretch
    # The fingerprint of the descriptor it was trained on; empty for plain matrices.
    descriptor: str = ""
    # Black and white for each deep type of sample, in the library that it was trained in.
    intensity_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def side(self) -> int:
        """0 for a metric on plain vectors."""
        return side_of(self.reference)

    def tangents(self, factors: np.ndarray) -> np.ndarray:
        """The vectors that the metric acts on."""
        if factors.shape[-1] != len(self.reference):
            own, found = f"{self.side}×{self.side} matrices" if self.side else "vectors", side_of(factors)
            raise InputError(f"This metric was learned on {own}, not on {found}×{found} matrices.")
        return tangent_vectors(factors, as_doubles(self.reference))

    def embed(self, factors: np.ndarray) -> np.ndarray:
        """Vectors whose Euclidean distance is the learned one."""
        vectors = self.tangents(factors)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            part = vectors[start : start + _ROWS_AT_ONCE]
            part[:] = self.stretch.apply(part)
        return vectors

    def pair_weights(self) -> np.ndarray:
        """(p, p): log₂ of each feature pair's weight in the squared distance, against the average pair's."""
        if not self.side:
            raise InputError("A metric on plain vectors has no feature pairs.")
        # Cholesky whitening mixes each feature with the earlier ones. This turn leads to the whitened
        # features that are closest to the originals, whatever their order and units.
        lower = unpack(self.reference)
        left, _, right = np.linalg.svd(lower / np.linalg.norm(lower, axis=1, keepdims=True))
        turn = left @ right
        i, j = np.tril_indices(self.side)
        pairs = turn[np.ix_(i, i)] * turn[np.ix_(j, j)] + turn[np.ix_(j, i)] * turn[np.ix_(i, j)]
        pairs[:, i == j] /= np.sqrt(2)
        logs = np.log2(squared_lengths(self.stretch.apply(pairs)) / squared_lengths(pairs))
        weights = np.empty((self.side, self.side))
        weights[i, j] = weights[j, i] = logs - logs.mean()
        return weights

    def to_bytes(self) -> bytes:
        file, (axes, gains, rest) = io.BytesIO(), self.stretch
        header = {"rest": rest, "descriptor": self.descriptor, "intensity_ranges": self.intensity_ranges}
        write_archive(
            file, "metric", FORMAT_VERSION, header, reference=self.reference, axes=axes, gains=gains
        )
        return file.getvalue()

    @staticmethod
    def read(source: PathLike | IO[bytes]) -> "Metric":
        stored = read_archive(source, "metric", FORMAT_VERSION)
        try:
            reference, axes, gains = (np.array(stored[n], np.float64) for n in ("reference", "axes", "gains"))
            rest, (dimension, count) = float(stored["rest"]), axes.shape
            scales = np.append(gains, rest)
            if not (
                (reference.shape == (0,) or (are_factors(reference[None]) and len(reference) == dimension))
                and gains.shape == (count,)
                and count <= dimension
                and ((scales > 0) & (scales < np.inf)).all()
                and (np.abs(axes) <= 1.001).all()
                and np.allclose(axes.T @ axes, np.eye(count), atol=1e-6)
            ):
                raise ValueError("inconsistent")
            ends = dict(stored.get("intensity_ranges", {}))
            ranges = {kind: (float(low), float(high)) for kind, (low, high) in ends.items()}
            return Metric(reference, Stretch(axes, gains, rest), str(stored["descriptor"]), ranges)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError("The metric file is damaged: its arrays do not fit together.") from error
