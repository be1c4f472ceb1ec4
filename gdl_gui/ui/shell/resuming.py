"""Opens a library at the picture, query and workspace that it was closed with."""

from collections.abc import Callable

from gdl_gui.finding.last_view import SavedView
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.keeping import MARKS_LANE, with_own_metric
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session


class Resumer:
    def __init__(self, session: Session, finder: Finder) -> None:
        self._session, self._finder = session, finder
        # Until the last view is on show, closing must not replace it by a blank one.
        self._is_resumed = False
        self._view: SavedView | None = None

    def resume(self, without_query: Callable[[], object]) -> None:
        """Calls back if there is no query to go on with. What the user does meanwhile wins."""
        session, finder, library = self._session, self._finder, self._session.library

        def read(_: Job) -> SavedView | None:
            view = library.last_view.read()
            return view and view._replace(query=view.query and with_own_metric(library, view.query))

        def show(view: SavedView | None) -> None:
            self._is_resumed, self._view = True, view
            if finder.query or finder.scheduler.is_busy or session.mode is not Mode.SEARCH:
                return
            if view and (query := view.query):
                finder.open_query(lambda: query)
            elif not view and (marked := library.marked_searches.all()):
                finder.open_marked(marked[0].query_id)
            else:
                without_query()
            if view and view.image:
                session.show_image(view.image)
            if view:
                session.enter(Mode.__members__.get(view.workspace, Mode.SEARCH))

        session.jobs.start(MARKS_LANE, read, show)

    def keep(self) -> None:
        """Closing waits for it."""
        session, library = self._session, self._session.library
        if self._is_resumed and not library.state.is_read_only:
            query = self._finder.query or (self._view and self._view.query)
            view = SavedView(session.mode.name, session.image, query)
            session.jobs.start(MARKS_LANE, lambda _: library.last_view.keep(view), must_finish=True)
