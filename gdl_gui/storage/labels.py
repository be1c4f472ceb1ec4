"""Saved boxes. Annotation files are mirrored in one table and the user's edits, which win, kept in another,
so that reading the files again never undoes an edit.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.regions.boxes import SAME_OBJECT, Box
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.outlines import NO_OUTLINE, Outline
from gdl_gui.regions.overlaps import one_to_one
from gdl_gui.regions.traits import Traits
from gdl_gui.storage.checks import Checks
from gdl_gui.storage.classes import Classes
from gdl_gui.storage.count_settings import are_counted, follow_label, undo_merge, was_merged
from gdl_gui.storage.database import AMONG, CHANGED_SINCE, Database, from_blob, to_blob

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


class Annotated(NamedTuple):
    """A box as an annotation file gives it."""

    image: int
    box: Box
    label: str
    file: str
    traits: Traits = Traits.NONE
    outline: Outline | None = None


class Labels:
    def __init__(self, database: Database) -> None:
        self._database, self.checks, self.classes = database, Checks(database), Classes(database)

    def saved(self, image: int | None = None) -> list[Saved]:
        """A box that annotation files give two labels comes twice."""
        return self._select("") if image is None else self._select("WHERE image = ?", image)

    def saved_at(self, image: int, box: Box) -> list[Saved]:
        return self._select(f"WHERE {_AT}", image, *map(int, box))

    def saved_on(self, images: Iterable[int]) -> list[Saved]:
        return self._select(f"WHERE image IN {AMONG}", json.dumps(list(images)))

    def saved_as(self, label: str) -> list[Saved]:
        return self._select("WHERE label = ?", to_blob(label))

    def saved_since(self, serial: int) -> list[Saved]:
        """All the boxes of the images that have changed."""
        return self._select(f"WHERE image IN {CHANGED_SINCE}", serial)

    def counts(self) -> dict[str, int]:
        rows = self._database.read(f"SELECT label, count(*) FROM ({_SAVED}) WHERE length(label) GROUP BY 1")
        return {from_blob(label): count for label, count in rows}

    def counts_by_image(self) -> list[tuple[int, str, int]]:
        query = f"SELECT image, label, count(*) FROM ({_SAVED}) WHERE length(label) GROUP BY 1, 2"
        return [(image, from_blob(label), count) for image, label, count in self._database.read(query)]

    def traits(self, image: int | None = None) -> dict[tuple[int, Box], Traits]:
        """By image and box, for the boxes that have any. An annotation file has the last word."""
        rows = self._database.read(
            "SELECT * FROM (SELECT image, x, y, w, h, traits FROM annotations WHERE traits UNION ALL"
            " SELECT image, x, y, w, h, traits FROM edits AS e WHERE traits AND NOT EXISTS"
            " (SELECT 1 FROM annotations WHERE (image, x, y, w, h) = (e.image, e.x, e.y, e.w, e.h)))"
            + ("" if image is None else f" WHERE image = {image:d}")
        )
        return {(row[0], Box._make(row[1:5])): Traits(row[5]) for row in rows}

    def outlines(self, image: int, box: Box | None = None) -> dict[Box, Outline]:
        """Of the saved boxes that have one, or of `box` alone. One made by hand wins over a file's."""
        condition = "image = ?" if box is None else _AT
        rows = self._database.read(
            "SELECT x, y, w, h, outline FROM (SELECT image, x, y, w, h, outline, 0 AS is_own"
            " FROM annotations AS a WHERE NOT EXISTS (SELECT 1 FROM edits"
            "  WHERE (image, x, y, w, h) = (a.image, a.x, a.y, a.w, a.h) AND label IS NULL)"
            " UNION ALL SELECT image, x, y, w, h, outline, 1 FROM edits)"
            f" WHERE outline IS NOT NULL AND {condition} ORDER BY is_own",
            image,
            *map(int, box or ()),
        )
        return {Box._make(row[:4]): Outline.from_bytes(row[4]) for row in rows}

    def outside_counts(self) -> dict[int, int]:
        """For each image that has shrunk, how many saved boxes reach past its edge."""
        return dict(
            self._database.read(
                f"SELECT image, count(*) FROM ({_SAVED}) JOIN images ON id = image"
                " WHERE width AND NOT missing AND (x + w > width OR y + h > height) GROUP BY 1"
            )
        )

    def apply(self, edits: Sequence[Edit]) -> list[Edit]:
        """Saves the edits together, and returns those that undo them."""
        self._database.require_writable()
        undoing, changes = [], Counter[tuple[str, str]]()
        with self._database.transaction() as connection:
            for image, box, label, source, traits, outline in edits:
                place = (image, *map(int, box))
                old, old_source, old_traits, old_outline = connection.execute(
                    f"SELECT label, source, traits, outline FROM edits WHERE {_AT}", place
                ).fetchone() or (None, None, 0, None)
                old = None if old is None else from_blob(old)
                restored = Outline.from_bytes(old_outline) if old_outline else outline and NO_OUTLINE
                undoing.append(Edit(image, box, old, old_source, Traits(old_traits), restored))
                annotated = connection.execute(
                    f"SELECT label, traits FROM annotations WHERE {_AT}", place
                ).fetchone()
                in_file, file_traits = (from_blob(annotated[0]), annotated[1]) if annotated else ("", 0)
                changes[(old or "") if old_source else in_file, (label or "") if source else in_file] += 1
                if source is None or (label is None and not annotated and source != "annotation"):
                    connection.execute(f"DELETE FROM edits WHERE {_AT}", place)
                else:
                    blob = None if label is None else to_blob(label)
                    packed = None if label is None else _packed(outline, box) if outline else old_outline
                    connection.execute(
                        "REPLACE INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        (*place, blob, source, int(traits) | old_traits | file_traits, packed),
                    )
            self._follow_renames(changes)
        return undoing[::-1]

    def annotations_on(self, image: int) -> list[Annotated]:
        rows = self._database.read("SELECT x, y, w, h, label, file FROM annotations WHERE image = ?", image)
        return [Annotated(image, Box._make(row[:4]), from_blob(row[4]), from_blob(row[5])) for row in rows]

    def backgrounds(self) -> set[int]:
        """The images that annotation files list without any box."""
        return {image for (image,) in self._database.read("SELECT image FROM backgrounds")}

    def replace_backgrounds(self, stale: Iterable[int], fresh: Iterable[int]) -> None:
        self._database.write_many("DELETE FROM backgrounds WHERE image = ?", [(image,) for image in stale])
        self._database.write_many("REPLACE INTO backgrounds VALUES (?)", [(image,) for image in fresh])

    def annotated_by(self) -> list[tuple[int, str]]:
        """Each image's annotation files."""
        return [
            (id, from_blob(file))
            for id, file in self._database.read("SELECT DISTINCT image, file FROM annotations")
        ]

    def replace_annotations(self, stale: Iterable[tuple[int, str]], fresh: Iterable[Annotated]) -> None:
        """Drops what each (image, file) said, and adds what is fresh."""
        with self._database.transaction() as connection:
            edited = connection.execute("SELECT DISTINCT image FROM edits WHERE source = 'annotation'")
            before = {image: self._boxes("annotations", image) for (image,) in edited.fetchall()}
            inherited = connection.execute(
                "SELECT a.outline, image, x, y, w, h FROM edits AS e JOIN annotations AS a"
                " USING (image, x, y, w, h)"
                " WHERE e.label NOT NULL AND e.outline IS NULL AND a.outline NOT NULL"
            ).fetchall()
            connection.executemany(
                "DELETE FROM annotations WHERE image = ? AND file = ?",
                ((id, to_blob(file)) for id, file in stale),
            )
            connection.executemany(
                "INSERT OR IGNORE INTO annotations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (id, *box, to_blob(label), to_blob(file), int(traits), _packed(outline, box))
                    for id, box, label, file, traits, outline in fresh
                ),
            )
            for image, boxes in before.items():
                self._carry_edits_over(image, boxes)
            # A relabelled box outlives its file, and so does its outline.
            connection.executemany(
                f"UPDATE edits SET outline = ? WHERE {_AT} AND NOT EXISTS (SELECT 1 FROM annotations"
                " WHERE (image, x, y, w, h) = (edits.image, edits.x, edits.y, edits.w, edits.h))",
                inherited,
            )

    def _follow_renames(self, changes: Counter[tuple[str, str]]) -> None:
        """Edits rename a label if all its boxes, and no others, take a new one. So does undoing that.

        changes: how many boxes have gone from each label to each other.
        """
        olds = Counter(old for old, _ in changes)
        for (old, new), count in changes.items():
            if not (old and new and olds[old] == 1) or old == new:
                continue
            is_undoing = was_merged(self._database, new, old, count) and self._count(new, count + 1) == count
            if is_undoing:
                undo_merge(self._database, new)
            if self._count(old, 1):
                continue
            # From one counted class to another it is a correction, and both keep their checks.
            is_renamed = self._count(new, count + 1) == count and not are_counted(self._database, old, new)
            if not is_undoing:
                follow_label(self._database, old, new, count, is_renamed)
            if is_renamed:
                self.checks.rename(old, new)
                if self.classes.any():
                    self.classes.fix(self.counts().keys() - {new} | {old})
                    self.classes.rename(old, new)

    def _count(self, label: str, most: int) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 FROM ({_SAVED}) WHERE label = ? LIMIT ?)"
        return self._database.read(query, to_blob(label), most)[0][0]

    def _select(self, condition: str, *values: object) -> list[Saved]:
        rows = self._database.read(f"SELECT * FROM ({_SAVED}) {condition} ORDER BY 1, 2, 3, 4, 5, 6", *values)
        return [Saved(row[0], Box._make(row[1:5]), from_blob(row[5]), row[6]) for row in rows]

    def _boxes(self, table: str, image: int) -> set[Box]:
        rows = self._database.read(f"SELECT x, y, w, h FROM {table} WHERE image = ?", image)
        return set(map(Box._make, rows))

    def _carry_edits_over(self, image: int, before: set[Box]) -> None:
        """A box that its file has only adjusted is still the one that the user relabelled or deleted."""
        after, edited = self._boxes("annotations", image), self._boxes("edits", image)
        gone, arrived = sorted((before - after) & edited), sorted(after - before - edited)
        for old, new in one_to_one(gone, arrived, SAME_OBJECT).items():
            self._carry_edit(image, gone[old], arrived[new])

    def _carry_edit(self, image: int, old: Box, new: Box) -> None:
        """An outline made by hand fits only its own box, so that box stays and stands in for the file's."""
        own = f"WHERE {_AT} AND source = 'annotation' AND outline"
        self._database.write(
            "INSERT INTO edits (image, x, y, w, h, source)"
            f" SELECT image, ?, ?, ?, ?, source FROM edits {own} NOT NULL",
            *(*new, image, *old),
        )
        self._database.write(f"UPDATE edits SET x = ?, y = ?, w = ?, h = ? {own} IS NULL", *new, image, *old)


def _packed(outline: Outline | None, box: Box) -> bytes | None:
    if outline is None or outline == NO_OUTLINE:
        return None
    if (outline.width, outline.height) != (box[2], box[3]):
        raise InputError(f"An outline of {outline.width}×{outline.height} does not fit the box {box}.")
    return outline.to_bytes()
