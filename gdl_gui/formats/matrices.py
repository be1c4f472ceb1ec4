"""Matrices out: as NumPy's files, and as pictures."""

import zipfile
from collections.abc import Iterable, Mapping
from typing import IO, Any, NamedTuple

import numpy as np


class InParts(NamedTuple):
    """A float64 array that is too large to hold at once."""

    shape: tuple[int, ...]
    parts: Iterable[np.ndarray]


def write_npz(file: IO[bytes], arrays: Mapping[str, Any]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if not isinstance(array, InParts):
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
                    continue
                header = {"descr": "<f8", "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(member, header)
                for part in array.parts:
                    member.write(np.asarray(part, "<f8").tobytes())


def heat_map(matrix: np.ndarray) -> np.ndarray:
    """RGB: red for positive entries and blue for negative, on a square-root scale."""
    strength = np.sqrt(np.abs(matrix) / np.abs(matrix).max())[:, :, None]
    ink = np.where(matrix[:, :, None] > 0, (178, 24, 43), (33, 102, 172))
    return (247 + strength * (ink - 247)).astype(np.uint8)
