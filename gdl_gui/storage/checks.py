"""The pictures whose saved boxes the user has declared complete, and for which labels."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from gdl_gui.regions.boxes import Box
from gdl_gui.storage.database import AMONG, Database, from_blob, to_blob

# The kind of document that holds a check's `set_aside`, under its image's id.
SET_ASIDE = "set aside"


class SetAside(NamedTuple):
    """A detection that the size limits hid when its picture was checked, so that nobody judged it."""

    box: Box
    label: str
    confidence: float


class Check(NamedTuple):
    labels: frozenset[str]
    set_aside: tuple[SetAside, ...] = ()


class Checks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def any(self) -> bool:
        return bool(self._database.read("SELECT 1 FROM checks LIMIT 1"))

    def labels_by_image(self) -> dict[int, set[str]]:
        """With labels that no box has any more, so that undoing their removal loses nothing."""
        return self._labels("")

    def on(self, images: Iterable[int]) -> dict[int, Check]:
        """For those of the `images` that are checked."""
        labels = self._labels(f"WHERE image IN {AMONG}", json.dumps(list(images)))
        return {image: Check(frozenset(own), self._set_aside(image)) for image, own in labels.items()}

    def add(self, images: Collection[int], check: Check) -> None:
        """In place of any earlier check."""
        with self._database.transaction():
            self.remove(images)
            self._database.write_many("INSERT INTO checks VALUES (?)", [(image,) for image in images])
            rows = [(image, to_blob(label)) for image in images for label in check.labels]
            self._database.write_many("INSERT INTO checked_labels VALUES (?, ?)", rows)
            for image in images if check.set_aside else ():
                self._database.set_document(SET_ASIDE, str(image), json.dumps(check.set_aside).encode())

    def remove(self, images: Collection[int]) -> None:
        with self._database.transaction():
            self._database.write_many("DELETE FROM checks WHERE image = ?", [(image,) for image in images])
            for image in images:
                self._database.set_document(SET_ASIDE, str(image), None)
            self._database.note_changes(images)

    def rename(self, old: str, new: str) -> None:
        """What was checked under the new name belonged to a class that has gone."""
        with self._database.transaction():
            images = self._labels("WHERE label IN (?, ?)", to_blob(old), to_blob(new))
            for image, check in self.on(images).items():
                labels = frozenset(new if label == old else label for label in check.labels - {new})
                set_aside = tuple(
                    one._replace(label=new) if one.label == old else one
                    for one in check.set_aside
                    if one.label != new
                )
                self.add([image], Check(labels, set_aside))

    def _labels(self, condition: str, *values: object) -> dict[int, set[str]]:
        found: dict[int, set[str]] = {}
        query = f"SELECT image, label FROM checks LEFT JOIN checked_labels USING (image) {condition}"
        for image, label in self._database.read(query, *values):
            found.setdefault(image, set()).update(() if label is None else [from_blob(label)])
        return found

    def _set_aside(self, image: int) -> tuple[SetAside, ...]:
        stored = json.loads(self._database.document(SET_ASIDE, str(image)) or b"[]")
        return tuple(SetAside(Box(*box), label, confidence) for box, label, confidence in stored)
