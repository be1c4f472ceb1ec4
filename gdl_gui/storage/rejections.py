"""The places where the user has removed an object from a count. No detection of that class returns there."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gdl_gui.regions.boxes import Box
from gdl_gui.storage.database import AMONG, Database, from_blob, to_blob


class Rejection(NamedTuple):
    image: int
    box: Box
    label: str


class Rejections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_image(self, images: Iterable[int] | None = None) -> dict[int, list[Rejection]]:
        """Of the `images` with those ids, or of all."""
        clause = () if images is None else (f"WHERE image IN {AMONG}", json.dumps(list(images)))
        found = defaultdict(list)
        for one in self._select(*clause):
            found[one.image].append(one)
        return dict(found)

    def add(self, rejections: Iterable[Rejection]) -> list[Rejection]:
        """Returns those that were not there already."""
        return self._each("INSERT OR IGNORE INTO rejections VALUES (?, ?, ?, ?, ?, ?)", rejections)

    def remove(self, rejections: Iterable[Rejection]) -> list[Rejection]:
        """Returns those that were there."""
        sql = "DELETE FROM rejections WHERE (image, x, y, w, h, label) = (?, ?, ?, ?, ?, ?)"
        return self._each(sql, rejections)

    def copy(self, old: str, new: str) -> list[Rejection]:
        """Makes those of the label `old` hold for `new` too. Returns those that it did not have already."""
        return self.add(one._replace(label=new) for one in self._select("WHERE label = ?", to_blob(old)))

    def rename(self, old: str, new: str) -> None:
        with self._database.transaction():
            self.remove(own := self._select("WHERE label = ?", to_blob(old)))
            self.add(one._replace(label=new) for one in own)

    def _select(self, condition: str = "", *values: object) -> list[Rejection]:
        rows = self._database.read(f"SELECT * FROM rejections {condition} ORDER BY 1, 2, 3, 4, 5, 6", *values)
        return [Rejection(image, Box._make(box), from_blob(label)) for image, *box, label in rows]

    def _each(self, sql: str, rejections: Iterable[Rejection]) -> list[Rejection]:
        with self._database.transaction() as connection:
            done = [
                one
                for one in rejections
                if connection.execute(sql, (one.image, *map(int, one.box), to_blob(one.label))).rowcount
            ]
            self._database.note_changes(one.image for one in done)
        return done
