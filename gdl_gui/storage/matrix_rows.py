"""Stores imported matrices. In a file that is imported again, each one's label follows it to its new row."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.regions.records import Image, Status
from gdl_gui.spd.factors import side_of
from gdl_gui.storage.database import to_blob
from gdl_gui.storage.store import Store

_BATCH = 4096


class KnownMatrix(NamedTuple):
    name: bytes
    row: int
    is_missing: bool
    values: bytes


def store_matrices(
    store: Store, root: Path, names: Sequence[str], factors: np.ndarray, progress: Progress
) -> list[int]:
    """Makes one image of each of the packed `factors`, with its row as the page, and returns their ids."""
    database, root_id = store.database, store.images.roots()[root]
    blobs, values = list(map(to_blob, names)), [factor.tobytes() for factor in factors.astype("<f8")]
    with database.transaction():
        taken = _follow(store, root_id, blobs, values)
        store.images.add(
            root, ((name, row, Status(0, 0, 0)) for row, name in enumerate(names) if row not in taken)
        )
        database.write(
            "UPDATE images SET width = ?1, height = ?1, sample_type = 'matrix', missing = page >= ?2"
            " WHERE root = ?3",
            side_of(factors),
            len(names),
            root_id,
        )
        database.write("DELETE FROM shards WHERE image IN (SELECT id FROM images WHERE root = ?)", root_id)
        held = database.read(
            "SELECT id, path FROM images WHERE root = ? AND NOT missing ORDER BY page", root_id
        )
        renamed = [(new, id) for (id, old), new in zip(held, blobs, strict=True) if old != new]
        database.write_many("UPDATE images SET path = ? WHERE id = ?", renamed)
        records = [(id, value) for (id, _), value in zip(held, values, strict=True)]
        for first in range(0, len(records), _BATCH):
            progress(Step("Importing", first, len(records)))
            database.write_many("REPLACE INTO matrices VALUES (?, ?)", records[first : first + _BATCH])
    return [id for id, _ in held]


def stored_factors(store: Store, images: Sequence[Image]) -> np.ndarray:
    """`Store.matrix_factor` of up to 32,000 `images`, in one query."""
    query = f"SELECT image, factor FROM matrices WHERE image IN ({','.join('?' * len(images))})"
    values = dict(store.database.read(query, *(image.id for image in images)))
    return np.frombuffer(b"".join(values[image.id] for image in images), "<f8").reshape(len(images), -1)


def _follow(store: Store, root_id: int, names: Sequence[bytes], values: Sequence[bytes]) -> set[int]:
    """Moves known matrices to the rows that they now have. Returns the rows taken."""
    known = store.database.read(
        "SELECT id, path, page, missing, factor FROM images JOIN matrices ON image = id WHERE root = ?",
        root_id,
    )
    if not known:
        return set()
    rows = _rows_now([KnownMatrix(*one[1:]) for one in known], names, values)
    moves = [(row, one[0]) for row, one in zip(rows, known, strict=True)]
    store.database.write_many("UPDATE images SET page = ?1 WHERE id = ?2 AND page != ?1", moves)
    return set(rows)


def _rows_now(known: Sequence[KnownMatrix], names: Sequence[bytes], values: Sequence[bytes]) -> list[int]:
    """By its values, or else its name, or else its row. One that has gone gets a row beyond the file's."""
    rows = _matches([one.values for one in known], values)
    named = _matches([one.name for one in known], names)
    if len(set(names)) < len(names) or all(known[number].is_missing for number in named):
        named = {number: one.row for number, one in enumerate(known) if one.row < len(names)}
    # Where the values contradict the names or rows, those say nothing of the rest.
    taken = set(rows.values())
    if all(named.get(number, row) == row for number, row in rows.items()):
        rows = {number: row for number, row in named.items() if row not in taken} | rows
    spare = itertools.count(len(names))
    return [rows[number] if number in rows else next(spare) for number in range(len(known))]


def _matches(old: Sequence[bytes], new: Sequence[bytes]) -> dict[int, int]:
    """From old places to new, for the keys that each list has once."""
    counts, places = (Counter(old), Counter(new)), {key: place for place, key in enumerate(new)}
    return {place: places[key] for place, key in enumerate(old) if counts[0][key] == counts[1][key] == 1}
