"""The places where the user has removed an object from a count. No detection of that class returns there."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gdl_gui.regions.boxes import Box
from gdl_gui.storage.database import Database, from_blob, to_blob


class Rejection(NamedTuple):
    image: int
    box: Box
    label: str


class Rejections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_image(self) -> dict[int, list[Rejection]]:
        found = defaultdict(list)
        for image, *box, label in self._database.read("SELECT * FROM rejections ORDER BY 1, 2, 3, 4, 5, 6"):
            found[image].append(Rejection(image, Box._make(box), from_blob(label)))
        return dict(found)

    def add(self, rejections: Iterable[Rejection]) -> list[Rejection]:
        """Returns those that were not there already."""
        return self._each("INSERT OR IGNORE INTO rejections VALUES (?, ?, ?, ?, ?, ?)", rejections)

    def remove(self, rejections: Iterable[Rejection]) -> list[Rejection]:
        """Returns those that were there."""
        sql = "DELETE FROM rejections WHERE (image, x, y, w, h, label) = (?, ?, ?, ?, ?, ?)"
        return self._each(sql, rejections)

    def rename(self, old: str, new: str) -> None:
        sql = "UPDATE OR REPLACE rejections SET label = ? WHERE label = ?"
        self._database.write(sql, to_blob(new), to_blob(old))

    def _each(self, sql: str, rejections: Iterable[Rejection]) -> list[Rejection]:
        with self._database.transaction() as connection:
            return [
                one
                for one in rejections
                if connection.execute(sql, (one.image, *map(int, one.box), to_blob(one.label))).rowcount
            ]
