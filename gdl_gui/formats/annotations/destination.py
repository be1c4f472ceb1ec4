"""The folder that an export writes into, and what earlier exports left there."""

import os
import threading
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import clear_partial_files
from gdl_gui.formats.annotations.ledger import LEDGER, Entry, read_ledger
from gdl_gui.formats.annotations.output import folded, refuse_existing, write_file


@dataclass
class Terms:
    """What a library says of an export, besides its contents."""

    # Stamped on the export, so that this library does not read it back.
    library_id: str
    # If false, nothing is written and `WouldOverwrite` is raised when any file would be replaced or removed.
    overwrite: bool = False
    # It is of all labelled regions, so whatever an earlier such export has and it lacks is outdated.
    is_of_all: bool = False
    # The library's own pictures, which are never written over.
    pictures: Collection[Path] = ()
    # The regions and pictures that cannot be exported just now. Their earlier files stay.
    left_out: set[str] = field(default_factory=set)
    # A sentence for each thing that the user should know. The export adds to them.
    notes: list[str] = field(default_factory=list)


class Destination:
    """Any number of threads may `write`."""

    def __init__(self, folder: Path, format: str, terms: Terms, earlier: Iterable[Entry] = ()) -> None:
        """`earlier` are entries that the folder's ledger lacks."""
        self._folder, self._format, self._terms = folder, format, terms
        self._entries = {(one.library, one.path): one for one in (*earlier, *read_ledger(folder))}
        self._written: set[Path] = set()
        self._lock = threading.Lock()

    def make_way(self, targets: Collection[Path], subjects: Collection[str]) -> None:
        """Raises unless `targets` may be written, and the other files of these `subjects` removed."""
        existing = [target for target in targets if target not in self._written and os.path.lexists(target)]
        if existing:
            pictures = {os.path.realpath(file) for file in self._terms.pictures}
            for target in (one for one in existing if os.path.realpath(one) in pictures):
                raise InputError(f"{target} is one of the library's own pictures; export to another folder.")
        if not self._terms.overwrite:
            outdated = (self._folder / entry.path for entry in self._outdated(targets, subjects))
            refuse_existing([*existing, *(file for file in outdated if file not in self._written)])

    def write(self, target: Path, content: bytes, subject: str) -> None:
        """`target` is entered in the ledger first, so that an interrupted export is known as ours too."""
        if target.is_relative_to(self._folder):
            terms, path = self._terms, target.relative_to(self._folder).as_posix()
            sums = len(content), zlib.crc32(content)
            self._enter(Entry(terms.library_id, self._format, path, subject, terms.is_of_all, *sums))
        write_file(target, content)
        self._written.add(target)

    def tidy(self, targets: Collection[Path], subjects: Collection[str]) -> None:
        """After writing `targets`: removes outdated and half-written files, and folders that this empties."""
        for entry in self._outdated(targets, subjects):
            (file := self._folder / entry.path).unlink()
            del self._entries[entry.library, entry.path]
            with suppress(OSError):
                for folder in file.parents[: entry.path.count("/")]:
                    clear_partial_files(folder)
                    folder.rmdir()
        for folder in {self._folder, *((self._folder / path).parent for _, path in self._entries)}:
            clear_partial_files(folder)
        if (self._folder / LEDGER).exists():
            # Another library may have exported here meanwhile.
            entries = {(one.library, one.path): one for one in read_ledger(self._folder)}
            kept = (
                one
                for key, one in entries.items()
                if key in self._entries or key[0] != self._terms.library_id
            )
            write_file(self._folder / LEDGER, b"".join(entry.to_line() for entry in kept))

    def _outdated(self, targets: Collection[Path], subjects: Collection[str]) -> list[Entry]:
        """A file that someone has changed is theirs, and stays."""
        terms, wanted = self._terms, set(targets)
        # Where case does not matter, Cat/a.png is the file that has just been written as cat/a.png.
        spellings = {_folded(target): target for target in wanted}
        return [
            entry
            for entry in self._entries.values()
            if (entry.library, entry.format) == (terms.library_id, self._format)
            and entry.subject not in terms.left_out
            and (entry.subject in subjects or (entry.is_of_all and terms.is_of_all))
            and (file := self._folder / entry.path) not in wanted
            and not (_folded(file) in spellings and _is_same_file(file, spellings[_folded(file)]))
            and entry.is_intact(self._folder)
        ]

    def _enter(self, entry: Entry) -> None:
        try:
            with self._lock:
                self._folder.mkdir(parents=True, exist_ok=True)
                with (self._folder / LEDGER).open("ab") as file:
                    file.write(entry.to_line())
                self._entries[entry.library, entry.path] = entry
        except OSError as error:
            raise InputError(f"Cannot write {self._folder}: {error.strerror}.") from error


def _folded(file: Path) -> str:
    return folded(str(file))


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
