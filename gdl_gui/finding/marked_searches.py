"""The searches that were marked last, kept in the library so that ✓ and ✗ outlast the window."""

import io
from dataclasses import replace
from typing import NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.finding.query import Query
from gdl_gui.finding.saved_searches import read_search, search_to_bytes
from gdl_gui.storage.store import Store

KEPT_SEARCHES = 20
_KIND = "marked search"


class MarkedSearch(NamedTuple):
    """All of it is in its document's name, so that listing reads no pixels."""

    # Rises with each one kept.
    serial: int
    query_id: str
    title: str

    @staticmethod
    def named(name: str) -> "MarkedSearch":
        serial, query_id, title = name.split(" ", 2)
        return MarkedSearch(int(serial), query_id, title)

    @property
    def name(self) -> str:
        return f"{self.serial} {self.query_id} {self.title}"


class MarkedSearches:
    """`Library.marked_searches`."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database

    def all(self) -> list[MarkedSearch]:
        """The last marked comes first."""
        return sorted(map(MarkedSearch.named, self._database.document_names(_KIND)), reverse=True)

    def keep(self, query: Query) -> None:
        """In place of its earlier self. One with no marks is forgotten."""
        # The library's own metric is the one to use when it is opened again.
        content = search_to_bytes(self._store, replace(query, metric=None)) if query.marks else None
        with self._database.transaction():
            known = self.all()
            others = [one for one in known if one.query_id != query.id][: KEPT_SEARCHES - bool(content)]
            for one in set(known) - set(others):
                self._database.set_document(_KIND, one.name, None)
            if content:
                newest = MarkedSearch(known[0].serial + 1 if known else 0, query.id, _title(query))
                self._database.set_document(_KIND, newest.name, content)

    def read(self, query_id: str) -> Query:
        """As it was made, which may be with another descriptor."""
        for one in self.all():
            if one.query_id == query_id and (content := self._database.document(_KIND, one.name)):
                return replace(
                    read_search(self._store, io.BytesIO(content), any_descriptor=True), id=query_id
                )
        raise InputError(f"That search is no longer among the last {KEPT_SEARCHES} that were marked.")


def _title(query: Query) -> str:
    source = query.origins[-1].image.path if query.origins else "From outside"
    return f"{source}: {len(query.marked(True))} ✓  {len(query.marked(False))} ✗"
