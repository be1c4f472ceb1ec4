"""Which library a path means."""

import hashlib
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike
from gdl_gui.base.places import data_folder
from gdl_gui.storage.database import FILE_NAME, to_blob


def is_library(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


def default_library(*sources: PathLike) -> Path:
    """Where the library of some image folders, or of a matrix file, lives unless the user says otherwise."""
    paths = sorted({Path(source).expanduser().resolve() for source in sources})
    digest = hashlib.blake2b(b"\0".join(to_blob(str(path)) for path in paths), digest_size=4).hexdigest()
    return data_folder() / "libraries" / f"{paths[0].name[:40]}-{digest}"


def library_named_by(path: PathLike) -> Path:
    """A library's own folder, or a folder or file that has been indexed into its default library."""
    given = Path(path).expanduser()
    for candidate in (given, given.parent if given.name == FILE_NAME else default_library(given)):
        if is_library(candidate):
            return candidate
    raise InputError(f"There is no library at {path}; make one with gdl-cli index.")
