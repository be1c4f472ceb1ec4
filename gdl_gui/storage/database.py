"""The library's SQLite file: its connections, version and transactions."""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.storage.schema import MIGRATIONS

FILE_NAME = "library.sqlite"
# The images that have changed since the serial number that is bound to it.
CHANGED_SINCE = "(SELECT image FROM changes WHERE serial > ?)"
# The images whose ids are bound to it as a JSON list.
AMONG = "(SELECT value FROM json_each(?))"
_APPLICATION_ID = 0x47444C31
_PATIENCE_SECONDS = 60


class Changes(NamedTuple):
    """The images whose record, boxes, corrections or rows changed after `since`. Since 0, all of them."""

    since: int
    serial: int
    images: set[int]


def to_blob(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def from_blob(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogatepass")


class Database:
    """Safe to share between threads, and with other processes. Reads never wait for a write."""

    def __init__(self, folder: Path, original: Path | None = None) -> None:
        """With `original`, a read-only library, `folder` holds a temporary copy of that one."""
        self._file, self._shown = folder / FILE_NAME, (original or folder) / FILE_NAME
        self.is_read_only = original is not None
        self._write_lock, self._watch_lock = threading.RLock(), threading.Lock()
        self._writing_thread: int | None = None
        self._idle_readers: list[sqlite3.Connection] = []
        self._is_closed = False
        self._refuse_unknown_log()
        self._writer = self._connect()
        try:
            self._upgrade()
        except BaseException:
            self._writer.close()
            raise
        self._watcher = self._connect()

    def close(self) -> None:
        with self._write_lock, self._watch_lock:
            self._is_closed = True
            for connection in (*self._idle_readers, self._watcher, self._writer):
                connection.close()
            self._idle_readers.clear()

    @property
    def is_writing(self) -> bool:
        """Whether this thread's reads see changes that may yet be rolled back."""
        return self._writing_thread == threading.get_ident()

    def require_writable(self) -> None:
        """Before saving what the user made, which a temporary copy would lose."""
        if self.is_read_only:
            raise InputError(
                f"{self._shown.parent} is read-only; to change it, copy it to a folder of yours."
            )

    def read(self, sql: str, *values: Any) -> list[Any]:
        with self._damage_explained():
            if self.is_writing:
                return self._writer.execute(sql, values).fetchall()
            with self._reader() as connection:
                return connection.execute(sql, values).fetchall()

    @property
    def revision(self) -> int:
        """Changes whenever anyone has committed."""
        with self._watch_lock:
            return self._watcher.execute("PRAGMA data_version").fetchone()[0]

    def changes(self, since: int) -> Changes:
        rows = self.read("SELECT serial, image FROM changes WHERE serial > ? ORDER BY 1", since)
        return Changes(since, rows[-1][0] if rows else since, {image for _, image in rows})

    def note_changes(self, images: Iterable[int]) -> None:
        """For what is kept of images in the tables that have no triggers."""
        self.write_many("REPLACE INTO changes (image) VALUES (?)", [(image,) for image in set(images)])

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when it ends. It also locks the row files against other writers."""
        with self._write_lock:
            if self.is_writing:
                yield self._writer
                return
            self._writing_thread = threading.get_ident()
            try:
                with self._damage_explained():
                    self._writer.execute("BEGIN IMMEDIATE")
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
        self.require_writable()
        if content is None:
            self.write("DELETE FROM documents WHERE kind = ? AND name = ?", kind, to_blob(name))
        else:
            self.write("REPLACE INTO documents VALUES (?, ?, ?)", kind, to_blob(name), content)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._file, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        """One for each read under way, so that a long read does not hold up the window's short ones."""
        with self._watch_lock:
            if self._is_closed:
                raise InputError("This library has been closed.")
            connection = self._idle_readers.pop() if self._idle_readers else self._connect()
        try:
            yield connection
        finally:
            with self._watch_lock:
                if self._is_closed:
                    connection.close()
                else:
                    self._idle_readers.append(connection)

    @contextmanager
    def _damage_explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise InputError(f"{self._shown} is damaged ({error}); restore it from a backup.") from error

    def _version(self, connection: sqlite3.Connection) -> int:
        with self._damage_explained():
            ((application, version, tables),) = connection.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchall()
        if tables and application != _APPLICATION_ID:
            raise InputError(f"{self._shown} is not a gdl-gui library.")
        if version > len(MIGRATIONS):
            raise InputError(f"{self._shown.parent} was made by a newer gdl-gui; upgrade to open it.")
        return version

    def _refuse_unknown_log(self) -> None:
        """Closing a writable connection would fold a crashed newer version's log into its file."""
        if self._file.exists() and self._file.with_name(f"{FILE_NAME}-wal").exists():
            address = f"{self._file.as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, _PATIENCE_SECONDS, uri=True)) as connection:
                self._version(connection)

    def _start_log(self) -> None:
        """SQLite does not wait here for another process that is creating the same library."""
        for _ in range(50):
            with suppress(sqlite3.OperationalError):
                self._writer.execute("PRAGMA journal_mode = WAL")
                return
            time.sleep(0.02)
        self._writer.execute("PRAGMA journal_mode = WAL")

    def _upgrade(self) -> None:
        version = self._version(self._writer)
        self._start_log()
        self._writer.execute("PRAGMA synchronous = FULL")
        # A statement that sets off a trigger keeps a journal of its own, which would otherwise be a file.
        self._writer.execute("PRAGMA temp_store = MEMORY")
        if version < len(MIGRATIONS):
            try:
                self._migrate()
            except sqlite3.Error as error:
                raise InputError(
                    f"{self._shown.parent} could not be brought up to date and is unchanged: {error}."
                ) from error
        # Only now, or a migration that replaces a table would delete all that refers to it.
        self._writer.execute("PRAGMA foreign_keys = ON")

    def _migrate(self) -> None:
        with self.transaction() as connection:
            for script in MIGRATIONS[self._version(connection) :]:
                for statement in _statements(script):
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
            connection.execute(
                "INSERT OR IGNORE INTO settings VALUES ('id', ?)", (json.dumps(secrets.token_hex(8)),)
            )


def _statements(script: str) -> Iterator[str]:
    """Python's executescript would commit first."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
