"""Whole-or-nothing writes, and versioned archives of arrays that never use pickle."""

import json
import os
import secrets
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from gdl_gui.base.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    target = Path(path)
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with ExitStack() as in_use:
            with partial.open("xb") as file:
                in_use.enter_context(_claimed(partial, must=False))
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    except OSError as error:
        # The hidden file's name would mean nothing to the user.
        if error.filename == str(partial):
            error.filename = str(target)
            del error.filename2
        raise
    finally:
        partial.unlink(missing_ok=True)


def clear_partial_files(folder: Path) -> None:
    """Removes those that a killed `replacing` left in `folder`, but none that is being written."""
    for file in folder.glob(f".{'[0-9a-f]' * 12}.partial"):
        with suppress(OSError), _claimed(file, must=True):
            file.unlink()


@contextmanager
def _claimed(file: Path, must: bool) -> Iterator[None]:
    """A lock that dies with its process. Windows needs none, since it does not delete an open file."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with file.open("rb") as held:
        # Some network disks have no locks.
        with suppress(*(() if must else (OSError,))):
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def write_whole(path: PathLike, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_archive(file: IO[bytes], kind: str, version: int, header: Mapping[str, Any], **arrays: Any) -> None:
    np.savez(
        file, header=json.dumps({"kind": kind, "version": version, **header}), allow_pickle=False, **arrays
    )


def read_archive(source: PathLike | IO[bytes], kind: str, version: int) -> dict[str, Any]:
    """The header's entries and the arrays of an archive of that kind and at most that version."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"The stored {kind}"
    try:
        with zipfile.ZipFile(source) as archive:
            # Ours are never compressed, so reading one takes no more memory than its size.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("compressed")
            arrays = {name.removesuffix(".npy"): _read_member(archive, name) for name in archive.namelist()}
        header = json.loads(str(arrays.pop("header")))
        found_kind, found_version = header["kind"], int(header["version"])
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist.") from error
    except PermissionError:
        raise
    # The readers raise nearly anything on a damaged file.
    except Exception as error:
        raise InputError(f"{name} is not a gdl-gui {kind} file, or it is damaged.") from error
    if found_kind != kind:
        raise InputError(f"{name} is a gdl-gui {found_kind} file, not a {kind} file.")
    if found_version > version:
        raise InputError(f"{name} was made by a newer gdl-gui (format {found_version}); upgrade to open it.")
    return header | arrays


def _read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is only compared at the end, which a damaged shape may stop short of.
        if member.read(1):
            raise ValueError("longer than its array")
    return array


def existing_folder(path: PathLike) -> Path:
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"{path} is a file, not a folder." if folder.exists() else f"{path} does not exist.")
    return folder
