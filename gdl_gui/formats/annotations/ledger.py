"""The hidden list of the files that exports wrote into a folder.

By it a library knows its exported pictures from the user's, and a later export clears away what is outdated.
"""

import json
import re
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

LEDGER = ".gdl-gui-exports"

# Version 0.2.0 marked whole folders of crops with this file, which lists libraries.
_FOLDER_MARKER = ".gdl-gui-crops"
_CROP_NAME = re.compile(r"(.*(?:_\d+){4})(?:-\d+)?\.(?:png|tif)")


class Entry(NamedTuple):
    library: str
    format: str
    # From the ledger's folder, with "/".
    path: str
    # The region or the picture that the file stands for.
    subject: str
    # Whether the export was of all labelled regions, rather than of a search's results.
    is_of_all: bool
    size: int
    # None if it was not recorded.
    checksum: int | None

    def to_line(self) -> bytes:
        # The newline comes first, so that a line cut short by a crash does not spoil the next.
        return b"\n" + json.dumps(self).encode()

    def is_intact(self, folder: Path) -> bool:
        """Whether its file under `folder` is still as it was written."""
        try:
            file = folder / self.path
            return file.stat().st_size == self.size and self.checksum in (None, zlib.crc32(file.read_bytes()))
        except OSError:
            return False


def read_ledger(folder: Path) -> list[Entry]:
    """The last entry for each library and path in `folder`'s ledger. A damaged line costs only itself."""
    entries = {}
    with suppress(OSError):
        for line in (folder / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError, RecursionError):
                entry = Entry(*json.loads(line))
                path = PurePosixPath(entry.path)
                if not path.is_absolute() and ".." not in path.parts and isinstance(entry.size, int):
                    entries[entry.library, entry.path] = entry
    return list(entries.values())


def crops_in_marked_folder(folder: Path, library_id: str) -> list[Entry]:
    """The crops that version 0.2.0 of the library wrote into `folder`, with paths from the folder above."""
    with suppress(OSError):
        if library_id.encode() in (folder / _FOLDER_MARKER).read_bytes().splitlines():
            return [
                Entry(
                    library_id,
                    "crops",
                    f"{folder.name}/{file.name}",
                    name[1],
                    True,
                    file.stat().st_size,
                    None,
                )
                for file in folder.iterdir()
                if (name := _CROP_NAME.fullmatch(file.name))
            ]
    return []


class OwnFiles:
    """The files that one library exported, learnt while its folder `root` is listed from the top down."""

    def __init__(self, library_id: str, root: Path) -> None:
        self._library_id = library_id
        self._sizes: dict[Path, int] = {}
        self._crops: dict[tuple[str, int], Path] = {}
        for folder in root.resolve().parents:
            self._learn(folder, read_ledger(folder))

    def enter(self, folder: Path, names: Collection[str]) -> None:
        """Before asking about the files of `folder`, whose entries have these `names`."""
        if LEDGER in names:
            self._learn(folder, read_ledger(folder))
        if _FOLDER_MARKER in names:
            self._learn(folder.parent, crops_in_marked_folder(folder, self._library_id))

    def origin(self, folder: Path, name: str, size: int) -> Path | None:
        """Where the file `name` of `folder`, which has `size` bytes, was exported to; None for the user's."""
        if self._sizes and self._sizes.get(folder / name) == size:
            return folder / name
        moved = self._crops.get((name, size))
        return moved if moved and not moved.exists() else None

    def _learn(self, folder: Path, entries: Iterable[Entry]) -> None:
        for entry in entries:
            # Label images are listed, so that a change to one is noticed. They are never taken for pictures.
            if entry.library == self._library_id and entry.format != "masks":
                self._sizes[file := folder / entry.path] = entry.size
                # Only a crop's name is one that no picture of the user's has.
                if entry.format == "crops":
                    self._crops[file.name, entry.size] = file
