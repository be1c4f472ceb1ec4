"""The pictures whose saved boxes the user has declared complete, and for which labels."""

from collections.abc import Collection, Iterable

from gdl_gui.storage.database import Database, from_blob, to_blob


class Checks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def any(self) -> bool:
        return bool(self._database.read("SELECT 1 FROM checks LIMIT 1"))

    def labels_by_image(self) -> dict[int, set[str]]:
        """With labels that no box has any more, so that undoing their removal loses nothing."""
        found: dict[int, set[str]] = {}
        rows = self._database.read("SELECT image, label FROM checks LEFT JOIN checked_labels USING (image)")
        for image, label in rows:
            found.setdefault(image, set()).update(() if label is None else [from_blob(label)])
        return found

    def add(self, images: Collection[int], labels: Collection[str]) -> None:
        """In place of any earlier check."""
        with self._database.transaction():
            self.remove(images)
            self._database.write_many("INSERT INTO checks VALUES (?)", [(image,) for image in images])
            rows = [(image, to_blob(label)) for image in images for label in labels]
            self._database.write_many("INSERT INTO checked_labels VALUES (?, ?)", rows)

    def remove(self, images: Iterable[int]) -> None:
        self._database.write_many("DELETE FROM checks WHERE image = ?", [(image,) for image in images])

    def rename(self, old: str, new: str) -> None:
        """What was checked under the new name belonged to a class that has gone."""
        with self._database.transaction():
            self._database.write("DELETE FROM checked_labels WHERE label = ?", to_blob(new))
            self._database.write(
                "UPDATE checked_labels SET label = ? WHERE label = ?", to_blob(new), to_blob(old)
            )
