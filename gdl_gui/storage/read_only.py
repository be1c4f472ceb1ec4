"""A library that may not be written to is used through a temporary copy, which can be upgraded and mended."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.storage.database import FILE_NAME

_ATTEMPTS = 20


def is_read_only(folder: Path) -> bool:
    """SQLite needs to make files beside a database, even to read it."""
    file = folder / FILE_NAME
    return file.is_file() and not (os.access(folder, os.W_OK) and os.access(file, os.W_OK))


def make_working_copy(folder: Path, copy: Path) -> None:
    """The arrays are only linked, where the system allows it."""
    _copy_database(folder, copy)
    for file in (folder / "arrays").rglob("*"):
        link = copy / file.relative_to(folder)
        # What cannot be had is computed again.
        with suppress(OSError):
            if file.is_file():
                link.parent.mkdir(parents=True, exist_ok=True)
                try:
                    link.symlink_to(file)
                except OSError:
                    shutil.copyfile(file, link)


def make_private(file: Path) -> None:
    """Before a linked file is changed, so that the original is not."""
    if file.is_symlink():
        shutil.copyfile(file, own := file.with_suffix(".copy"))
        own.replace(file)


def _copy_database(folder: Path, copy: Path) -> None:
    """Its owner may be at work. A log that is cut short loses only the latest commits, if the file stands."""
    file, log = folder / FILE_NAME, f"{FILE_NAME}-wal"
    for _ in range(_ATTEMPTS):
        before = file.stat().st_mtime_ns
        (copy / log).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.copyfile(folder / log, copy / log)
        shutil.copyfile(file, copy / FILE_NAME)
        if file.stat().st_mtime_ns == before:
            return
    raise InputError(f"{folder} is read-only, and someone else keeps writing to it; try again later.")
