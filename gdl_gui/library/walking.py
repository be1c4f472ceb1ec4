"""Finds the image and annotation files under a folder."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats import annotations, images

# Made by archivers and file servers, and full of copies and thumbnails. Hidden folders are skipped too.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class Status(NamedTuple):
    size: int
    modified: int


class Listing(NamedTuple):
    """Keyed by path relative to the folder, with "/"."""

    images: dict[str, Status]
    annotations: dict[str, Status]
    problems: list[tuple[str, str]]


def list_folder(root: Path, skips: Callable[[Path], bool], progress: Progress) -> Listing:
    """Symbolic links are followed last and no folder is entered twice, so a file keeps its real path."""
    listing, entered = Listing({}, {}, []), set()
    pending = deque([""])
    while pending:
        prefix = pending.popleft()
        try:
            if (real := (root / prefix).resolve()) in entered or (prefix and skips(real)):
                continue
            entered.add(real)
            with os.scandir(root / prefix) as entries:
                for entry in entries:
                    progress(Step("Looking for pictures", len(listing.images)))
                    _note(entry, prefix + entry.name, listing, pending)
        except OSError as error:
            listing.problems.append((prefix.rstrip("/") or ".", f"Cannot open the folder: {error.strerror}."))
    return listing


def _note(entry: os.DirEntry[str], path: str, listing: Listing, pending: deque[str]) -> None:
    if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
        return
    suffix = f".{entry.name.rpartition('.')[2].lower()}"
    try:
        if entry.is_dir():
            (pending.append if entry.is_symlink() else pending.appendleft)(f"{path}/")
            return
        status = entry.stat()
        if not entry.is_file():
            return
    except OSError as error:
        if suffix in images.SUFFIXES:
            listing.problems.append((path, f"Cannot read {entry.name}: {error.strerror}."))
        return
    if suffix in annotations.SUFFIXES:
        listing.annotations[path] = Status(status.st_size, status.st_mtime_ns)
    elif suffix in images.SUFFIXES or images.looks_like_image(Path(entry.path)):
        listing.images[path] = Status(status.st_size, status.st_mtime_ns)
