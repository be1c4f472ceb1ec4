"""One descriptor's matrices: an append-only file of packed Cholesky factors, one row a region.

A shard is a run of rows from one image. It exists once SQLite has committed it, so bytes that a crash leaves
past the committed rows are harmless.
"""

import os
import secrets
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_gui.library.database import Database

_BOX = np.dtype(("<i4", 4))


class Shard(NamedTuple):
    first_row: int
    image: int
    # The settings that made it; empty for later additions of saved boxes.
    recipe: str
    # How many of its first rows are windows or the whole image. The rest are saved boxes.
    automatic: int
    checksum: int
    packed_boxes: bytes

    @property
    def boxes(self) -> np.ndarray:
        return np.frombuffer(self.packed_boxes, _BOX)

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.packed_boxes) // _BOX.itemsize)


class NewShard(NamedTuple):
    image: int
    recipe: str
    automatic: int
    boxes: np.ndarray
    factors: np.ndarray


class Contents(NamedTuple):
    # It changes whenever rows are renumbered.
    file_name: str
    factors: np.ndarray
    shards: list[Shard]


class Rows:
    def __init__(self, database: Database, arrays: Path, descriptor: str, side: int, dtype: str) -> None:
        self._database, self._descriptor = database, descriptor
        self.folder = arrays / descriptor
        self._row = np.dtype((dtype, (side * (side + 1) // 2,)))

    def contents(self) -> Contents:
        """What is committed. Shards that fail their checksum are dropped first, to be made again."""
        name, count, stamp = self._file()
        shards = self._shards(count)
        if count and (self._stamp(name) != stamp or self._file()[0] != name):
            with self._database.transaction():
                self._repair()
                name, count, _ = self._file()
                return Contents(name, self._mapped(name, count), self._shards(count))
        return Contents(name, self._mapped(name, count), shards)

    def append(self, shards: Sequence[NewShard]) -> None:
        """A shard with a recipe replaces all earlier ones of its image."""
        with self._database.transaction():
            self._repair()
            replaced = [(self._descriptor, shard.image) for shard in shards if shard.recipe]
            self._database.write_many("DELETE FROM shards WHERE descriptor = ? AND image = ?", replaced)
            name, count, _ = self._file()
            self._write(name or _new_name(), count, shards)

    def compact(self) -> None:
        """Frees the space of replaced shards, once they are most of the file."""
        with self._database.transaction():
            _, factors, shards = self.contents()
            if 2 * sum(len(shard.boxes) for shard in shards) < len(factors):
                self._rewrite(factors, shards)
        with self._database.transaction():
            current = Path(self._file()[0]).stem
            for file in self.folder.glob("rows-*"):
                # Windows refuses while another process has it mapped; a later run gets it.
                with suppress(OSError):
                    if not file.name.startswith(current):
                        file.unlink()

    def _file(self) -> tuple[str, int, str]:
        found = self._database.read(
            "SELECT name, row_count, stamp FROM row_files WHERE descriptor = ?", self._descriptor
        )
        return found[0] if found else ("", 0, "")

    def _shards(self, count: int) -> list[Shard]:
        rows = self._database.read(
            "SELECT first_row, image, recipe, automatic, checksum, boxes FROM shards"
            " WHERE descriptor = ? AND first_row < ? ORDER BY 1",
            self._descriptor,
            count,
        )
        return list(map(Shard._make, rows))

    def _stamp(self, name: str) -> str:
        try:
            status = (self.folder / name).stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns}"

    def _mapped(self, name: str, count: int) -> np.ndarray:
        if not count:
            return np.empty(0, self._row)
        return np.asarray(np.memmap(self.folder / name, self._row.base, "r", shape=(count, *self._row.shape)))

    def _repair(self) -> None:
        """Checks the file, unless it is as our last commit left it."""
        name, count, stamp = self._file()
        if not name or (found := self._stamp(name)) == stamp:
            return
        factors = self._mapped(name, min(count, int(found.split()[0]) // self._row.itemsize if found else 0))
        sound = [
            shard for shard in self._shards(count) if zlib.crc32(factors[shard.rows].data) == shard.checksum
        ]
        if found and sum(len(shard.boxes) for shard in sound) == count:
            self._write(name, count, [])
        else:
            self._rewrite(factors, sound)

    def _rewrite(self, factors: np.ndarray, shards: Sequence[Shard]) -> None:
        self._database.write("DELETE FROM shards WHERE descriptor = ?", self._descriptor)
        self._write(
            _new_name(), 0, [NewShard(*shard[1:4], shard.boxes, factors[shard.rows]) for shard in shards]
        )

    def _write(self, name: str, count: int, shards: Sequence[NewShard]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        records = []
        with (self.folder / name).open("r+b" if count else "wb") as file:
            file.seek(count * self._row.itemsize)
            for shard in shards:
                factors, boxes = (
                    np.ascontiguousarray(shard.factors, self._row.base),
                    shard.boxes.astype(_BOX.base),
                )
                file.write(factors.data)
                records.append(
                    (self._descriptor, count, *shard[:3], zlib.crc32(factors.data), boxes.tobytes())
                )
                count += len(factors)
            file.flush()
            os.fsync(file.fileno())
        self._database.write_many("INSERT INTO shards VALUES (?, ?, ?, ?, ?, ?, ?)", records)
        self._database.write(
            "REPLACE INTO row_files VALUES (?, ?, ?, ?)", self._descriptor, name, count, self._stamp(name)
        )


def _new_name() -> str:
    return f"rows-{secrets.token_hex(4)}.bin"
