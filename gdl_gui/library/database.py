"""The library's SQLite file: its schema, version and transactions."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gdl_gui.base.errors import InputError

FILE_NAME = "library.sqlite"
_APPLICATION_ID = 0x47444C31

# Entry n takes format n to format n + 1. Released entries are never edited.
# Paths are BLOBs, since a file name need not be valid Unicode.
MIGRATIONS: list[str] = [
    """
    CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE roots (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, annotations_read TEXT);
    CREATE TABLE images (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
        root INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE, path BLOB NOT NULL,
        page INTEGER NOT NULL DEFAULT 0, size INTEGER NOT NULL DEFAULT 0, modified INTEGER NOT NULL DEFAULT 0,
        fingerprint TEXT NOT NULL DEFAULT '', width INTEGER NOT NULL DEFAULT 0, height INTEGER NOT NULL DEFAULT 0,
        orientation INTEGER NOT NULL DEFAULT 1, sample_type TEXT NOT NULL DEFAULT '',
        channels INTEGER NOT NULL DEFAULT 0, missing INTEGER NOT NULL DEFAULT 0, moved INTEGER NOT NULL DEFAULT 0,
        problem BLOB NOT NULL DEFAULT x'');
    CREATE INDEX images_by_path ON images (root, path);
    CREATE TABLE matrices (image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE, factor BLOB NOT NULL);
    CREATE TABLE annotations (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, x INTEGER NOT NULL, y INTEGER NOT NULL,
        w INTEGER NOT NULL, h INTEGER NOT NULL, label BLOB NOT NULL, file BLOB NOT NULL,
        PRIMARY KEY (image, x, y, w, h, label)) WITHOUT ROWID;
    CREATE TABLE edits (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, x INTEGER NOT NULL, y INTEGER NOT NULL,
        w INTEGER NOT NULL, h INTEGER NOT NULL, label BLOB, source TEXT NOT NULL,
        PRIMARY KEY (image, x, y, w, h)) WITHOUT ROWID;
    CREATE TABLE classes (label BLOB PRIMARY KEY, number INTEGER NOT NULL);
    CREATE TABLE problems (
        root INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE, stage TEXT NOT NULL, path BLOB NOT NULL,
        reason BLOB NOT NULL);
    CREATE TABLE documents (kind TEXT NOT NULL, name BLOB NOT NULL, content BLOB NOT NULL, PRIMARY KEY (kind, name));
    CREATE TABLE row_files (
        descriptor TEXT PRIMARY KEY, name TEXT NOT NULL, row_count INTEGER NOT NULL, stamp TEXT NOT NULL);
    CREATE TABLE shards (
        descriptor TEXT NOT NULL, first_row INTEGER NOT NULL,
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, recipe TEXT NOT NULL,
        automatic INTEGER NOT NULL, checksum INTEGER NOT NULL, boxes BLOB NOT NULL,
        PRIMARY KEY (descriptor, first_row));
    CREATE INDEX shards_by_image ON shards (image, descriptor)
    """,
]


def to_blob(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def from_blob(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogatepass")


class Database:
    """Safe to share between threads, and with other processes. Reads never wait for a write."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / FILE_NAME
        self._write_lock, self._read_lock = threading.RLock(), threading.Lock()
        self._writing_thread: int | None = None
        self._writer = self._connect()
        try:
            self._upgrade()
        except BaseException:
            self._writer.close()
            raise
        self._reader = self._connect()

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()

    def read(self, sql: str, *values: Any) -> list[Any]:
        if self._writing_thread == threading.get_ident():
            return self._writer.execute(sql, values).fetchall()
        with self._read_lock:
            return self._reader.execute(sql, values).fetchall()

    @property
    def revision(self) -> int:
        """Changes whenever anyone has committed."""
        with self._read_lock:
            return self._reader.execute("PRAGMA data_version").fetchone()[0]

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when it ends. It also locks the row files against other writers."""
        with self._write_lock:
            if self._writer.in_transaction:
                yield self._writer
                return
            self._writer.execute("BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                yield self._writer
                self._writer.commit()
            finally:
                self._writing_thread = None
                self._writer.rollback()

    def write(self, sql: str, *values: Any) -> None:
        self.write_many(sql, [values])

    def write_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self.transaction() as connection:
                connection.executemany(sql, rows)

    def setting(self, key: str, default: Any = None) -> Any:
        found = self.read("SELECT value FROM settings WHERE key = ?", key)
        return json.loads(found[0][0]) if found else default

    def set_setting(self, key: str, value: Any) -> None:
        if self.setting(key) != value:
            self.write("REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    def document(self, kind: str, name: str) -> bytes | None:
        """A dictionary or metric by its descriptor's fingerprint, or a saved search by its name."""
        found = self.read("SELECT content FROM documents WHERE kind = ? AND name = ?", kind, to_blob(name))
        return found[0][0] if found else None

    def document_names(self, kind: str) -> list[str]:
        return [
            from_blob(name)
            for (name,) in self.read("SELECT name FROM documents WHERE kind = ? ORDER BY 1", kind)
        ]

    def set_document(self, kind: str, name: str, content: bytes | None) -> None:
        if content is None:
            self.write("DELETE FROM documents WHERE kind = ? AND name = ?", kind, to_blob(name))
        else:
            self.write("REPLACE INTO documents VALUES (?, ?, ?)", kind, to_blob(name), content)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)

    def _version(self) -> int:
        ((application, version, tables),) = self._writer.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        ).fetchall()
        if tables and application != _APPLICATION_ID:
            raise InputError(f"{self._file} is not a gdl-gui library.")
        if version > len(MIGRATIONS):
            raise InputError(f"{self._file.parent} was made by a newer gdl-gui; upgrade to open it.")
        return version

    def _upgrade(self) -> None:
        try:
            version = self._version()
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot open {self._file}: {error}.") from error
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            self._writer.execute(f"PRAGMA {pragma}")
        if version == len(MIGRATIONS):
            return
        with self.transaction() as connection:
            for script in MIGRATIONS[self._version() :]:
                for statement in script.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
            connection.execute(
                "INSERT OR IGNORE INTO settings VALUES ('id', ?)", (json.dumps(secrets.token_hex(8)),)
            )
