"""Finds the image and annotation files under a folder."""

import os
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats import annotations, images
from gdl_gui.formats.annotations.ledger import OwnFiles
from gdl_gui.formats.unsupported import is_sidecar, unsupported_reason
from gdl_gui.regions.records import Status

# Made by archivers and file servers, and full of copies and thumbnails. Hidden folders are skipped too.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_MOVED_CROP = "This exported crop was moved here from {!r}, which does not change its label in the library."
# A file that changed this lately may still be being written.
_FRESH_NANOSECONDS = 10 * 10**9

Stamp = tuple[int, int] | None


class Listing(NamedTuple):
    """Keyed by path relative to the folder, with "/"."""

    images: dict[str, Status]
    annotations: dict[str, Status]
    problems: list[tuple[str, str]]
    # By full path: the folders and the fresh files, as they were. A file that comes or goes alters one.
    stamps: dict[Path, Stamp]
    # Files that only accompany a picture.
    sidecars: dict[str, Stamp]


def stamp_of(path: Path) -> Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def reaches(root: Path, folder: Path) -> bool:
    """Whether listing `root` lists `folder` too."""
    return folder.is_relative_to(root) and not any(map(_is_skipped, folder.relative_to(root).parts))


def list_folder(root: Path, library: Path, library_id: str, progress: Progress) -> Listing:
    """Symbolic links are followed last and no folder is entered twice, so a file keeps its real path.

    The folder `library`, and the pictures that the library `library_id` exported, are left out.
    """
    # A link to a folder above is a loop too, and would bring in all that lies beside the root.
    listing, entered = Listing({}, {}, [], {}, {}), set(root.resolve().parents)
    pending, own = deque([""]), OwnFiles(library_id, root)
    while pending:
        prefix = pending.popleft()
        try:
            if (real := (root / prefix).resolve()) in entered or (prefix and real == library):
                continue
            entered.add(real)
            listing.stamps[root / prefix] = stamp_of(root / prefix)
            with os.scandir(root / prefix) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            own.enter(real, [entry.name for entry in entries])
            for done, entry in enumerate(entries):
                if done % 16 == 0:
                    progress(Step("Looking for pictures", len(listing.images)))
                _note(entry, path := prefix + entry.name, listing, pending)
                if path in listing.images and (
                    origin := own.origin(real, entry.name, listing.images[path].size)
                ):
                    del listing.images[path]
                    if origin != real / entry.name:
                        listing.problems.append((path, _MOVED_CROP.format(origin.parent.name)))
        except OSError as error:
            listing.problems.append((prefix.rstrip("/") or ".", f"Cannot open the folder: {error.strerror}."))
    return listing


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _note(entry: os.DirEntry[str], path: str, listing: Listing, pending: deque[str]) -> None:
    if _is_skipped(entry.name):
        return
    suffix = f".{entry.name.rpartition('.')[2].lower()}"
    try:
        if entry.is_dir() and suffix == ".zarr":
            listing.problems.append((path, str(unsupported_reason(Path(entry.path)))))
            return
        if entry.is_dir():
            (pending.append if entry.is_symlink() else pending.appendleft)(f"{path}/")
            return
        found = entry.stat()
        if not entry.is_file():
            return
    except OSError as error:
        if suffix in images.SUFFIXES:
            listing.problems.append((path, f"Cannot read {entry.name}: {error.strerror}."))
        return
    status = Status(found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    is_wanted = suffix in annotations.SUFFIXES or suffix in images.SUFFIXES
    if is_wanted and any(abs(time.time_ns() - moment) < _FRESH_NANOSECONDS for moment in status[1:]):
        listing.stamps[Path(entry.path)] = status[:2]
    if is_sidecar(entry.name):
        listing.sidecars[path] = status[:2]
    elif suffix in annotations.SUFFIXES:
        listing.annotations[path] = status
    elif suffix in images.SUFFIXES or images.looks_like_image(Path(entry.path)):
        listing.images[path] = status
    elif reason := unsupported_reason(Path(entry.path)):
        listing.problems.append((path, reason))
