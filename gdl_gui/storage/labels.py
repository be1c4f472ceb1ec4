"""Saved boxes. Annotation files are mirrored in one table and the user's edits, which win, kept in another,
so that reading the files again never undoes an edit.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gdl_gui.regions.boxes import SAME_OBJECT, Box, intersection_over_union
from gdl_gui.regions.edits import Edit
from gdl_gui.storage.checks import Checks
from gdl_gui.storage.database import CHANGED_SINCE, Database, from_blob, to_blob

_AT = "image = ? AND x = ? AND y = ? AND w = ? AND h = ?"
_SAVED = """
    SELECT image, x, y, w, h, label, source FROM edits WHERE label IS NOT NULL UNION ALL
    SELECT image, x, y, w, h, label, 'annotation' FROM annotations AS a WHERE NOT EXISTS
        (SELECT 1 FROM edits WHERE (image, x, y, w, h) = (a.image, a.x, a.y, a.w, a.h))
"""


class Saved(NamedTuple):
    image: int
    box: Box
    label: str
    source: str


class Labels:
    def __init__(self, database: Database) -> None:
        self._database, self.checks = database, Checks(database)

    def saved(self, image: int | None = None) -> list[Saved]:
        """A box that annotation files give two labels comes twice."""
        return self._select("") if image is None else self._select("WHERE image = ?", image)

    def saved_on(self, images: Iterable[int]) -> list[Saved]:
        return self._select("WHERE image IN (SELECT value FROM json_each(?))", json.dumps(list(images)))

    def saved_as(self, label: str) -> list[Saved]:
        return self._select("WHERE label = ?", to_blob(label))

    def saved_since(self, serial: int) -> list[Saved]:
        """All the boxes of the images that have changed."""
        return self._select(f"WHERE image IN {CHANGED_SINCE}", serial)

    def counts(self) -> dict[str, int]:
        rows = self._database.read(f"SELECT label, count(*) FROM ({_SAVED}) WHERE length(label) GROUP BY 1")
        return {from_blob(label): count for label, count in rows}

    def apply(self, edits: Sequence[Edit]) -> list[Edit]:
        """Saves the edits together, and returns those that undo them."""
        undoing = []
        with self._database.transaction() as connection, self._checks_following_renames(edits):
            for image, box, label, source in edits:
                place = (image, *map(int, box))
                old, old_source = connection.execute(
                    f"SELECT label, source FROM edits WHERE {_AT}", place
                ).fetchone() or (None, None)
                undoing.append(Edit(image, box, None if old is None else from_blob(old), old_source))
                annotated = connection.execute(f"SELECT 1 FROM annotations WHERE {_AT}", place).fetchone()
                if source is None or (label is None and not annotated and source != "annotation"):
                    connection.execute(f"DELETE FROM edits WHERE {_AT}", place)
                else:
                    blob = None if label is None else to_blob(label)
                    connection.execute(
                        "REPLACE INTO edits VALUES (?, ?, ?, ?, ?, ?, ?)", (*place, blob, source)
                    )
        return undoing[::-1]

    def annotated_by(self) -> list[tuple[int, str]]:
        """Each image's annotation files."""
        return [
            (id, from_blob(file))
            for id, file in self._database.read("SELECT DISTINCT image, file FROM annotations")
        ]

    def replace_annotations(
        self, stale: Iterable[tuple[int, str]], fresh: Iterable[tuple[int, Box, str, str]]
    ) -> None:
        """Drops what each (image, file) said, and adds (image, box, label, file)."""
        with self._database.transaction() as connection:
            edited = connection.execute("SELECT DISTINCT image FROM edits WHERE source = 'annotation'")
            before = {image: self._boxes("annotations", image) for (image,) in edited.fetchall()}
            connection.executemany(
                "DELETE FROM annotations WHERE image = ? AND file = ?",
                ((id, to_blob(file)) for id, file in stale),
            )
            connection.executemany(
                "INSERT OR IGNORE INTO annotations VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((id, *box, to_blob(label), to_blob(file)) for id, box, label, file in fresh),
            )
            for image, boxes in before.items():
                self._carry_edits_over(image, boxes)

    def classes(self) -> dict[str, int]:
        """The class numbers that annotation files gave."""
        return {
            from_blob(label): number
            for label, number in self._database.read("SELECT * FROM classes ORDER BY rowid")
        }

    def set_classes(self, classes: Mapping[str, int]) -> None:
        """A label that no file names any more gives up its number to one that is named."""
        kept = {label: number for label, number in self.classes().items() if label not in classes}
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM classes")
            rows = [(to_blob(label), number) for label, number in {**classes, **kept}.items()]
            connection.executemany("INSERT INTO classes VALUES (?, ?)", rows)

    @contextmanager
    def _checks_following_renames(self, edits: Sequence[Edit]) -> Iterator[None]:
        """Edits rename a label if all its boxes, and no others, take a new one. So does undoing that."""
        if not self.checks.any():
            yield
            return
        images = {edit.image for edit in edits}
        before = self._places_by_label(images)
        yield
        after = self._places_by_label(images)
        arrived = {frozenset(after[label]): label for label in after.keys() - before.keys()}
        for old in before.keys() - after.keys():
            if new := arrived.get(frozenset(before[old])):
                counts = self.counts()
                if old not in counts and counts[new] == len(after[new]):
                    self.checks.rename(old, new)

    def _places_by_label(self, images: Iterable[int]) -> dict[str, set[tuple[int, Box]]]:
        places: dict[str, set[tuple[int, Box]]] = {}
        for one in self.saved_on(images):
            if one.label:
                places.setdefault(one.label, set()).add((one.image, one.box))
        return places

    def _select(self, condition: str, *values: object) -> list[Saved]:
        rows = self._database.read(f"SELECT * FROM ({_SAVED}) {condition} ORDER BY 1, 2, 3, 4, 5, 6", *values)
        return [Saved(row[0], Box._make(row[1:5]), from_blob(row[5]), row[6]) for row in rows]

    def _boxes(self, table: str, image: int) -> set[Box]:
        rows = self._database.read(f"SELECT x, y, w, h FROM {table} WHERE image = ?", image)
        return set(map(Box._make, rows))

    def _carry_edits_over(self, image: int, before: set[Box]) -> None:
        """A box that its file has only adjusted is still the one that the user relabelled or deleted."""
        after, edited = self._boxes("annotations", image), self._boxes("edits", image)
        arrived = sorted(after - before - edited)
        for box in sorted((before - after) & edited):
            if arrived and (overlaps := intersection_over_union(box, arrived)).max() >= SAME_OBJECT:
                self._database.write(
                    f"UPDATE edits SET x = ?, y = ?, w = ?, h = ? WHERE {_AT} AND source = 'annotation'",
                    *arrived.pop(int(overlaps.argmax())),
                    image,
                    *box,
                )
