"""The arrays in a NumPy or MATLAB file, by name. A struct's fields are named as in MATLAB: `subject.covs`."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError

MAX_BYTES = 16 * 2**30
_DEEPEST = 8
_NUMERIC = ("", "double", "single", "logical", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)))


class Unread(NamedTuple):
    """A variable that cannot be loaded, which matters only if it is needed."""

    reason: str


Variables = dict[str, np.ndarray | Unread]

_PICKLED = Unread("it holds Python objects, which are never loaded; save text as a str array")
_OPAQUE = Unread("it is a MATLAB string, categorical or other object; save it as cellstr(…) or as numbers")
_OTHER = Unread("it is not a full array of numbers or text")


def read_variables(path: Path) -> Variables:
    """Nothing is unpickled. A cell array of matrices comes as one stack, and any other as objects."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            start = file.read(6)
            file.seek(0)
            if start.startswith(b"PK"):
                return dict(_npz_variables(file))
            _check_size(path.stat().st_size)
            if start == np.lib.format.MAGIC_PREFIX:
                return {path.name: np.array(np.lib.format.open_memmap(path, "r"))}
            if start != b"MATLAB" and path.suffix.lower() != ".mat":
                raise InputError("it is in none of these formats")
            return dict(_flattened(_matlab_variables(file)))
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    # The readers raise nearly anything on a damaged file.
    except Exception as error:
        cause = _PICKLED.reason if _is_about_pickles(error) else str(error).rstrip(".")
        raise InputError(f"Cannot read {path.name} as .npy, .npz or .mat: {cause}.") from error


def _is_about_pickles(error: Exception) -> bool:
    return "pickle" in str(error) or "Python objects" in str(error)


def _check_size(size: float) -> None:
    if size > MAX_BYTES:
        raise InputError("it holds more than the limit of 16 GB")


def _npz_variables(file: IO[bytes]) -> Iterator[tuple[str, np.ndarray | Unread]]:
    with zipfile.ZipFile(file) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
    file.seek(0)
    with np.load(file, allow_pickle=False) as named:
        for name in named:
            try:
                yield name, np.asarray(named[name])
            except ValueError as error:
                if not _is_about_pickles(error):
                    raise
                yield name, _PICKLED


def _matlab_variables(file: IO[bytes]) -> Iterable[tuple[str, Any]]:
    from scipy.io import matlab

    version = matlab.matfile_version(file)[0]
    if version == 2:
        return _hdf5_variables(file)
    # One at a time, since SciPy cannot list a file that holds an object, and calls every object "None".
    parts = [part for name, part in matlab.varmats_from_mat(file) if name] if version else [file]
    size = 0.0
    for part in parts:
        with suppress(TypeError):
            size += sum(8 * np.prod(shape, dtype=float) for _, shape, _ in matlab.whosmat(part))
    _check_size(size)
    return [
        (_name_of(name, value), _from_scipy(value))
        for part in parts
        for name, value in matlab.loadmat(part).items()
        if not name.startswith("__")
    ]


def _name_of(name: str, value: Any) -> str:
    is_nameless = name == "None" and "s0" in (value.dtype.names or ())
    return value["s0"].flat[0].decode("latin-1") if is_nameless else name


def _from_scipy(value: Any) -> Any:
    """A struct becomes a dict, and a struct array a dict of cell arrays."""
    from scipy.io.matlab import MatlabOpaque

    if isinstance(value, MatlabOpaque):
        return _OPAQUE
    if not isinstance(value, np.ndarray):
        return _OTHER
    if fields := value.dtype.names:
        return {name: _from_scipy(value[name].flat[0] if value.size == 1 else value[name]) for name in fields}
    return _cells(map(_from_scipy, value.flat), value.shape) if value.dtype.kind == "O" else value


def _hdf5_variables(file: IO[bytes]) -> Iterable[tuple[str, Any]]:
    """MATLAB 7.3. HDF5 lists the axes in the opposite order, and cells are references to other arrays."""
    import h5py

    known: dict[Any, Any] = {}

    def stored_in(group: Any) -> list[str]:
        """Links could lead to other files."""
        is_own = (isinstance(group.get(name, getlink=True), h5py.HardLink) for name in group)
        return [name for name, own in zip(group, is_own, strict=True) if own and not name.startswith("#")]

    def read(node: Any, depth: int) -> Any:
        if node.id not in known:
            known[node.id] = _OTHER
            known[node.id] = decoded(node, depth) if depth < _DEEPEST else _OTHER
        return known[node.id]

    def decoded(node: Any, depth: int) -> Any:
        kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode("latin-1")
        if kind not in (*_NUMERIC, "char", "cell", "struct", "canonical empty"):
            return _OPAQUE
        if isinstance(node, h5py.Group):
            if "MATLAB_sparse" in node.attrs:
                return _OTHER
            return {name: read(node[name], depth + 1) for name in stored_in(node)}
        if node.external or node.is_virtual:
            return _OTHER
        # An empty array holds its shape.
        if node.attrs.get("MATLAB_empty"):
            return np.empty(0)
        array = np.asarray(node[()]).T
        if h5py.check_ref_dtype(node.dtype):
            return _cells((read(root[one], depth + 1) for one in array.flat), array.shape)
        if kind == "char":
            rows = np.atleast_2d(array).astype("<u2")
            return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
        return array["real"] + 1j * array["imag"] if array.dtype.names == ("real", "imag") else array

    with h5py.File(file, "r") as root:
        sizes: list[int] = []
        root.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        _check_size(sum(sizes))
        return [(name, read(root[name], 0)) for name in stored_in(root)]


def _cells(values: Iterable[Any], shape: tuple[int, ...]) -> Any:
    """In MATLAB's order, by columns. Cells that all hold structs are taken for a struct array."""
    cells = np.fromiter(values, object).reshape(shape).ravel("F")
    if len(cells) and all(isinstance(cell, dict) and cell.keys() == cells[0].keys() for cell in cells):
        return {name: _cells((cell[name] for cell in cells), cells.shape) for name in cells[0]}
    for cell in cells:
        if not isinstance(cell, np.ndarray):
            return cell if isinstance(cell, Unread) else _OTHER
    shapes = {cell.shape for cell in cells}
    # A stack or a list of numbers for each subject.
    if cells.size and all(cell.dtype.kind in "fiuc" for cell in cells):
        if all(len(one) == 3 and one[0] == one[1] == cells[0].shape[0] for one in shapes):
            return np.concatenate(list(cells), axis=2)
        if all(len(one) == 2 and min(one) == 1 < max(one) for one in shapes):
            lists = [cell.ravel() for cell in cells]
            # As columns, they may also be one-hot labels.
            return np.column_stack(lists) if len(shapes) == 1 else np.concatenate(lists)
    if len(shapes) == 1 and len(one := shapes.pop()) == 2 and one[0] == one[1] > 1:
        return np.stack(list(cells))
    return cells


def _flattened(variables: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, np.ndarray | Unread]]:
    for name, value in variables:
        if isinstance(value, dict):
            yield from _flattened((f"{name}.{field}", inner) for field, inner in value.items())
        else:
            yield name, value
