"""Where the user was when the window closed, kept in the library."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.finding.marked_searches import MarkedSearches
from gdl_gui.finding.query import Query
from gdl_gui.finding.saved_searches import read_search, search_to_bytes
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_NAME = "last view"


class SavedView(NamedTuple):
    workspace: str
    image: Image | None
    query: Query | None


class LastView:
    """`Library.last_view`."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database

    def keep(self, view: SavedView) -> None:
        query = view.query
        content = search_to_bytes(self._store, replace(query, metric=None)) if query else None
        with self._database.transaction():
            self._database.set_document(_NAME, "", content)
            self._database.set_setting(
                _NAME, [view.workspace, view.image and view.image.key, query and query.id, self._marked()]
            )

    def read(self) -> SavedView | None:
        """None too if marks were made after it was kept, by a window that did not close in order."""
        workspace, key, query_id, marked = self._database.setting(_NAME) or (None,) * 4
        if workspace is None or marked != self._marked():
            return None
        query = None
        with suppress(InputError):
            if content := self._database.document(_NAME, ""):
                query = replace(
                    read_search(self._store, io.BytesIO(content), any_descriptor=True), id=str(query_id)
                )
        image = key and self._store.images.with_key(key)
        return SavedView(workspace, image if image and image.is_readable else None, query)

    def _marked(self) -> list[str]:
        return [f"{one.serial} {one.query_id}" for one in MarkedSearches(self._store).all()]
