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

from gdl_gui.storage.database import CHANGED_SINCE, Database
from gdl_gui.storage.read_only import make_private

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
        self.dtype = np.dtype(dtype)
        self._row = np.dtype((dtype, (side * (side + 1) // 2,)))

    def contents(self, since: int = 0) -> Contents:
        """What is committed, with the shards of the images that have changed since that serial number.

        Shards that fail their checksum are dropped first, to be made again.
        """
        name, count, stamp = self._file()
        shards = self._shards(count, since)
        # The file may be replaced at any moment, unless we hold the lock.
        with suppress(FileNotFoundError):
            if not count or (self._stamp(name) == stamp and self._file()[0] == name):
                return Contents(name, self._mapped(name, count), shards)
        with self._database.transaction():
            self._repair()
            name, count, _ = self._file()
            return Contents(name, self._mapped(name, count), self._shards(count, since))

    def append(self, shards: Sequence[NewShard]) -> None:
        """A shard with a new recipe replaces all earlier ones of its image."""
        with self._database.transaction():
            self._repair()
            wanted = [new for shard in shards if (new := self._making_way_for(shard))]
            name, count, _ = self._file()
            self._write(name or _new_name(), count, wanted)

    def compact(self) -> None:
        """Frees the space of replaced shards, once they are most of the file, and of unfinished writes."""
        with self._database.transaction():
            self._repair()
            name, count, _ = self._file()
            ((box_bytes,),) = self._database.read(
                "SELECT total(length(boxes)) FROM shards WHERE descriptor = ?", self._descriptor
            )
            if 2 * box_bytes < count * _BOX.itemsize:
                self._rewrite(self._mapped(name, count), self._shards(count))
        with self._database.transaction():
            current = Path(self._file()[0]).stem
            for file in (*self.folder.glob("rows-*"), *self.folder.glob(".*.partial")):
                # Windows refuses while another process has it mapped; a later run gets it.
                with suppress(OSError):
                    if not file.name.startswith(current):
                        file.unlink()

    def _making_way_for(self, shard: NewShard) -> NewShard | None:
        """What there is to write of it: another process may have described the same boxes meanwhile."""
        own = "FROM shards WHERE descriptor = ? AND image = ?", self._descriptor, shard.image
        held = self._database.read(f"SELECT recipe, boxes {own[0]}", *own[1:])
        if shard.recipe and all(recipe != shard.recipe for recipe, _ in held):
            if held:
                self._database.write(f"DELETE {own[0]}", *own[1:])
            return shard
        known = {tuple(box) for _, boxes in held for box in np.frombuffer(boxes, _BOX).tolist()}
        new = [row for row, box in enumerate(shard.boxes.tolist()) if tuple(box) not in known]
        return NewShard(shard.image, "", 0, shard.boxes[new], shard.factors[new]) if new else None

    def _file(self) -> tuple[str, int, str]:
        found = self._database.read(
            "SELECT name, row_count, stamp FROM row_files WHERE descriptor = ?", self._descriptor
        )
        return found[0] if found else ("", 0, "")

    def _shards(self, count: int, since: int = 0) -> list[Shard]:
        rows = self._database.read(
            "SELECT first_row, image, recipe, automatic, checksum, boxes FROM shards"
            f" WHERE descriptor = ? AND image IN {CHANGED_SINCE} ORDER BY id",
            self._descriptor,
            since,
        )
        return [shard for shard in map(Shard._make, rows) if shard.rows.stop <= count]

    def _stamp(self, name: str) -> str:
        try:
            status = (self.folder / name).stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns}"

    def _mapped(self, name: str, count: int) -> np.ndarray:
        if not count:
            return np.empty(0, self._row)
        return np.asarray(np.memmap(self.folder / name, self.dtype, "r", shape=(count, *self._row.shape)))

    def _repair(self) -> None:
        """Checks the file, unless it is as our last commit left it."""
        name, count, stamp = self._file()
        if not name or (found := self._stamp(name)) == stamp:
            return
        factors = self._mapped(name, min(count, int(found.split()[0]) // self._row.itemsize if found else 0))
        sound = [shard for shard in self._shards(count) if _checksum(factors[shard.rows]) == shard.checksum]
        if found and sum(len(shard.boxes) for shard in sound) == count:
            self._note(name, count)
        else:
            self._rewrite(factors, sound)

    def _rewrite(self, factors: np.ndarray, shards: Sequence[Shard]) -> None:
        self._database.write("DELETE FROM shards WHERE descriptor = ?", self._descriptor)
        self._write(
            _new_name(), 0, [NewShard(*shard[1:4], shard.boxes, factors[shard.rows]) for shard in shards]
        )

    def _write(self, name: str, count: int, shards: Sequence[NewShard]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        path, start, records = self.folder / name, count * self._row.itemsize, []
        try:
            make_private(path)
            with path.open("r+b" if count else "wb") as file:
                file.seek(start)
                for shard in shards:
                    factors = np.ascontiguousarray(shard.factors, self.dtype)
                    boxes = shard.boxes.astype(_BOX.base).tobytes()
                    file.write(factors.ravel().data)
                    records.append((self._descriptor, count, *shard[:3], _checksum(factors), boxes))
                    count += len(factors)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            # On a full disk, the user's next edit needs the space more.
            with suppress(OSError):
                os.truncate(path, start)
            raise OSError(error.errno, error.strerror, str(path)) from error
        self._database.write_many("INSERT INTO shards VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", records)
        self._note(name, count)

    def _note(self, name: str, count: int) -> None:
        self._database.write(
            "REPLACE INTO row_files VALUES (?, ?, ?, ?)", self._descriptor, name, count, self._stamp(name)
        )


def _checksum(factors: np.ndarray) -> int:
    return zlib.crc32(factors.ravel().data)


def _new_name() -> str:
    return f"rows-{secrets.token_hex(4)}.bin"
