"""Saves marks as they are made, and reads them back, off the event loop."""

from collections.abc import Callable
from dataclasses import replace

from gdl_gui.api import Library
from gdl_gui.finding.query import Query
from gdl_gui.ui.shell.session import Session

MARKS_LANE = "marks"


def keep_marks(session: Session, query: Query) -> None:
    """Closing waits for it. A read-only library can be marked too, but keeps nothing."""
    library = session.library
    if not library.state.is_read_only:
        session.jobs.start(MARKS_LANE, lambda _: library.marked_searches.keep(query), must_finish=True)


def with_own_metric(library: Library, query: Query) -> Query:
    return replace(query, metric=library.metric if query.descriptor == library.state.fingerprint else None)


def read_marked(session: Session, query_id: str, then: Callable[[Query], object]) -> None:
    """It waits for the marks that are still being saved."""
    library = session.library

    def read(_: object) -> Query:
        return with_own_metric(library, library.marked_searches.read(query_id))

    session.jobs.start(MARKS_LANE, read, then, session.noted.emit)
