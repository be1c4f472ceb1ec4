"""Everything a library derives with one descriptor: rows, search bounds, the dictionary and its codes."""

import io
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.dictionary.model import Codes, Dictionary
from gdl_gui.search.bounds import BOUNDS_VERSION, Bounds
from gdl_gui.search.collection import Collection
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.searcher import Searcher
from gdl_gui.storage.caches import read_cache, write_cache
from gdl_gui.storage.database import Database
from gdl_gui.storage.images import Images
from gdl_gui.storage.labels import Labels
from gdl_gui.storage.rows import Rows
from gdl_gui.storage.snapshot import Snapshot

# Up to this side, measuring a few more distances is cheaper than keeping whole logarithms in memory.
_LARGEST_PREFIX_ONLY = 20
# From this many rows it no longer is, whatever the side: too many pass the prefix alone.
_MANY_ROWS = 250_000


class Searchable(NamedTuple):
    snapshot: Snapshot
    searcher: Searcher


class Space:
    def __init__(
        self, database: Database, images: Images, arrays: Path, fingerprint: str, side: int, dtype: str
    ) -> None:
        self.fingerprint, self.side = fingerprint, side
        self.rows = Rows(database, arrays, fingerprint, side, dtype)
        self._database, self._images = database, images
        self._snapshot: tuple[int, Snapshot] | None = None
        self._searchable: Searchable | None = None
        self._dictionary: tuple[bytes, Dictionary] | None = None
        self._cached = {"bounds": ("", 0), "codes": ("", 0)}
        self._refreshing = threading.Lock()

    def keeps_logarithms(self, row_count: int) -> bool:
        return self.side > _LARGEST_PREFIX_ONLY or row_count >= _MANY_ROWS

    def snapshot(self) -> Snapshot:
        revision, known = self._database.revision, self._snapshot
        if known is None or known[0] != revision:
            known = self._snapshot = revision, self._caught_up(known[1] if known else None)
        return known[1]

    def _caught_up(self, earlier: Snapshot | None) -> Snapshot:
        """The changes are read first: whatever is committed after that is read again next time."""
        changes = self._database.changes(earlier.serial if earlier else 0)
        if earlier and not changes.images:
            return earlier
        contents = self.rows.contents(changes.since)
        if earlier and contents.file_name != earlier.file_name:
            return self._caught_up(None)
        saved = Labels(self._database).saved_since(changes.since)
        return Snapshot(earlier, changes, contents, self._images.by_id(), saved, self.fingerprint)

    def dictionary(self) -> Dictionary | None:
        content, known = self._database.document("dictionary", self.fingerprint), self._dictionary
        if content is None:
            return None
        if known is None or known[0] != content:
            known = self._dictionary = content, Dictionary.read(io.BytesIO(content))
        return known[1]

    def adopt(self, dictionary: Dictionary, automatic_for: int = 0, progress: Progress = silent) -> None:
        """Codes every row, and only then replaces the old dictionary.

        One trained automatically, for that many rows, is trained again when the library has outgrown it.
        """
        snapshot, searcher = self.searchable(progress)
        table = HashTable.of(dictionary, snapshot.factors, progress)
        with self._refreshing:
            with self._database.transaction():
                self._database.set_document("dictionary", self.fingerprint, dictionary.to_bytes())
                self._database.set_setting(f"automatic for {self.fingerprint}", automatic_for)
            self._searchable = Searchable(snapshot, Searcher(searcher.collection, table))

    def keep_dictionary(self) -> None:
        """It is no longer trained again unasked, however the library grows."""
        self._database.set_setting(f"automatic for {self.fingerprint}", 0)

    def needs_dictionary(self) -> bool:
        trained_for = self._database.setting(f"automatic for {self.fingerprint}")
        count = self.snapshot().live.sum()
        return count > 0 and (trained_for is None or 0 < trained_for < count / 3)

    def has_chosen_dictionary(self) -> bool:
        """Whether the user trained or loaded it."""
        return bool(self._database.setting(f"automatic for {self.fingerprint}") == 0)

    def outdate_dictionary(self) -> None:
        """Has an automatic one trained again, and keeps it until then."""
        if not self.has_chosen_dictionary():
            self._database.set_setting(f"automatic for {self.fingerprint}", None)

    def latest(self) -> Searchable:
        """What `searchable` last gave, for a caller who would rather not wait for the newest edits."""
        return self._searchable or self.searchable()

    def searchable(self, progress: Progress = silent) -> Searchable:
        with self._refreshing:
            snapshot, dictionary, known = self.snapshot(), self.dictionary(), self._searchable
            if not len(snapshot.factors):
                raise InputError(
                    self._database.setting("why empty")
                    or "Nothing is indexed: no picture is read yet, or only annotations were asked for."
                )
            old = known.searcher if known and known.snapshot.file_name == snapshot.file_name else None
            collection = old.collection if old else self._stored_collection(snapshot)
            keep_whole = self.keeps_logarithms(len(snapshot.factors))
            if collection is None or keep_whole != self.keeps_logarithms(collection.fitted_count):
                collection = Collection.of(snapshot.factors, keep_whole, progress)
            elif len(collection.factors) < len(snapshot.factors):
                collection = collection.grown(snapshot.factors, progress)
            table = old.table if old else None
            if dictionary and (table is None or table.dictionary.key != dictionary.key):
                table = self._stored_table(snapshot, dictionary) or HashTable.of(
                    dictionary, snapshot.factors, progress
                )
            table = table and table.grown(snapshot.factors, progress)
            unchanged = old and old.collection is collection and old.table is table
            self._searchable = Searchable(snapshot, old if old and unchanged else Searcher(collection, table))
            return self._searchable

    def save_caches(self, progress: Progress = silent) -> None:
        """Makes the next opening quick."""
        snapshot, searcher = self.searchable(progress)
        collection, table = searcher.collection, searcher.table
        arrays = collection.bounds._asdict() | {"fitted_count": collection.fitted_count}
        wanted = [("bounds", BOUNDS_VERSION, collection.bounds.row_count, arrays)]
        if table:
            wanted.append(("codes", table.dictionary.key, table.codes.row_count, table.codes._asdict()))
        for kind, key, count, arrays in wanted:
            made_from, known_count = self._cached[kind]
            if made_from != snapshot.file_name + key or count > known_count + 128:
                write_cache(self._cache_file(snapshot, kind), key, shards=_shard_keys(snapshot), **arrays)
                self._cached[kind] = snapshot.file_name + key, count

    def _cache_file(self, snapshot: Snapshot, kind: str) -> Path:
        return self.rows.folder / f"{Path(snapshot.file_name).stem}.{kind}.npz"

    def _stored_collection(self, snapshot: Snapshot) -> Collection | None:
        stored = read_cache(self._cache_file(snapshot, "bounds"), BOUNDS_VERSION)
        if stored is None or not _is_made_from(snapshot, stored, count := int(stored["row_count"])):
            return None
        self._cached["bounds"] = snapshot.file_name + BOUNDS_VERSION, count
        bounds = Bounds._make(stored[name] for name in Bounds._fields)._replace(row_count=count)
        return Collection(snapshot.factors[:count], bounds, int(stored["fitted_count"]))

    def _stored_table(self, snapshot: Snapshot, dictionary: Dictionary) -> HashTable | None:
        stored = read_cache(self._cache_file(snapshot, "codes"), dictionary.key)
        if stored is None or not _is_made_from(snapshot, stored, len(stored["log_traces"])):
            return None
        self._cached["codes"] = snapshot.file_name + dictionary.key, len(stored["log_traces"])
        return HashTable(dictionary, Codes._make(stored[name] for name in Codes._fields))


def _shard_keys(snapshot: Snapshot) -> np.ndarray:
    """For each shard, its first row in the high half and its checksum in the low."""
    keys = (shard.first_row << 32 | shard.checksum for own in snapshot.shards.values() for shard in own)
    return np.fromiter(keys, np.int64)


def _is_made_from(snapshot: Snapshot, stored: dict[str, Any], count: int) -> bool:
    """Whether a cache of the first `count` rows saw what they hold now. A restored backup uses rows anew."""
    keys = _shard_keys(snapshot)
    return count <= len(snapshot.factors) and bool(
        np.isin(keys[keys >> 32 < count], stored.get("shards", ())).all()
    )
