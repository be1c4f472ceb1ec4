"""The pictures that a migration listed as read the old way, until each has been looked at again."""

from collections.abc import Iterable

from gdl_gui.regions.records import Image
from gdl_gui.storage.database import Database


def read_the_old_way(database: Database, missing: bool) -> set[int]:
    """The ids of those that are `missing`, or of those that are not."""
    query = "SELECT id FROM read_the_old_way CROSS JOIN images ON id = image WHERE missing = ?"
    return {id for (id,) in database.read(query, missing)}


def note_reread(database: Database, images: Iterable[Image]) -> None:
    database.write_many("DELETE FROM read_the_old_way WHERE image = ?", [(image.id,) for image in images])
