"""Stacks of matrices from NumPy and MATLAB files, and to NumPy's."""

import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.spd.factors import as_stack

MAX_BYTES = 16 * 2**30
_STACK_NAMES = ("matrices", "s", "x", "covs", "covariances")
_LABEL_NAMES = ("labels", "label", "y", "classes")
_TITLE_NAMES = ("names", "name", "ids")


class Stack(NamedTuple):
    matrices: np.ndarray
    labels: list[str] | None
    names: list[str] | None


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


def read_stack(path: Path, variable: str | None = None) -> Stack:
    """(n, p, p) or (p, p, n), with `labels` and `names` if the file has them. Letter case does not matter."""
    arrays = _read_arrays(path)
    stacks = {name: array for name, array in arrays.items() if array.ndim == 3 and array.dtype.kind in "fiuc"}
    if variable is None:
        choices = [name for name in stacks if name.lower() in _STACK_NAMES] or list(
            stacks if len(arrays) > 1 else arrays
        )
        if len(choices) != 1:
            held = ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "nothing"
            raise InputError(f"{path.name} holds {held}; name the one variable that is a stack of matrices.")
        variable = choices[0]
    elif variable not in arrays:
        raise InputError(f"{path.name} has no variable {variable!r}; it has {', '.join(arrays)}.")
    matrices = as_stack(_matrices_first(arrays[variable], path), path.name)
    labels, names = (_texts_named(arrays, wanted, len(matrices)) for wanted in (_LABEL_NAMES, _TITLE_NAMES))
    return Stack(matrices, labels, names)


def as_texts(values: Any, count: int, what: str) -> list[str]:
    flat = np.ravel(values)
    if len(flat) != count:
        raise InputError(f"There are {count} matrices but {len(flat)} entries in {what}; give one for each.")
    return [_text(value) for value in flat]


def heat_map(matrix: np.ndarray) -> np.ndarray:
    """RGB: red for positive entries and blue for negative, on a square-root scale."""
    strength = np.sqrt(np.abs(matrix) / np.abs(matrix).max())[:, :, None]
    ink = np.where(matrix[:, :, None] > 0, (178, 24, 43), (33, 102, 172))
    return (247 + strength * (ink - 247)).astype(np.uint8)


def _texts_named(arrays: dict[str, np.ndarray], wanted: tuple[str, ...], count: int) -> list[str] | None:
    """Only the first name is surely meant for us; under the others, a file may hold anything."""
    by_name = {name.lower(): array for name, array in arrays.items()}
    for name in wanted:
        if name in by_name and (name == wanted[0] or by_name[name].size == count):
            return as_texts(by_name[name], count, name)
    return None


def _stacked_cells(array: np.ndarray) -> np.ndarray:
    """A MATLAB cell array of matrices as one stack."""
    shapes = {np.shape(cell) for cell in array.flat} if array.dtype.kind == "O" else set()
    if len(shapes) == 1 and len(shape := shapes.pop()) == 2 and shape[0] == shape[1] > 1:
        return np.stack(list(array.ravel("F")))
    return array


def _text(value: Any) -> str:
    """MATLAB's numbers are floats, its strings are padded, and its cells are arrays."""
    if isinstance(value, np.ndarray):
        return _text(value.flat[0]) if value.size else ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def _matrices_first(array: np.ndarray, path: Path) -> np.ndarray:
    if array.ndim != 3 or array.shape[0] != array.shape[1]:
        return array
    turned = np.moveaxis(array, 2, 0)
    if array.shape[1] != array.shape[2]:
        return turned
    # n equals p, so only symmetry can tell.
    asymmetry, turned_asymmetry = (
        np.abs(one - one.swapaxes(1, 2)).max() for one in (array * 1.0, turned * 1.0)
    )
    return turned if turned_asymmetry < asymmetry else array


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            start = file.read(6)
        if start.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
            with np.load(path, allow_pickle=False) as named:
                return {name: np.asarray(array) for name, array in named.items()}
        _check_size(path.stat().st_size)
        if start == np.lib.format.MAGIC_PREFIX:
            return {path.name: np.array(np.lib.format.open_memmap(path, "r"))}
        if start != b"MATLAB" and path.suffix.lower() != ".mat":
            raise InputError("it is in none of these formats")
        from scipy.io import loadmat, whosmat

        _check_size(sum(8 * np.prod(shape, dtype=float) for _, shape, _ in whosmat(path)))
        variables = loadmat(path).items()
        return {name: _stacked_cells(array) for name, array in variables if isinstance(array, np.ndarray)}
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except NotImplementedError as error:
        raise InputError(f"{path.name} is a MATLAB 7.3 file; save it again with the -v7 option.") from error
    # The readers raise nearly anything on a damaged file.
    except Exception as error:
        pickled = "pickle" in str(error) or "Python objects" in str(error)
        cause = (
            "it holds Python objects, which are never loaded; save text as a str array" if pickled else error
        )
        raise InputError(
            f"Cannot read {path.name} as .npy, .npz or .mat: {str(cause).rstrip('.')}."
        ) from error


def _check_size(size: float) -> None:
    if size > MAX_BYTES:
        raise InputError("it holds more than the limit of 16 GB")
