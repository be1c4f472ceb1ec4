"""Makes an export wait for the whole answer."""

from collections.abc import Callable

from PySide6.QtCore import QTimer

from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session


def when_settled(session: Session, finder: Finder, then: Callable[[], object]) -> None:
    """Calls back once the whole answer is on show, for an export. A count that was stopped goes on."""
    query, was_detecting = finder.query, finder.scheduler.is_detecting

    def check() -> None:
        if session.is_closed or not query or not finder.query:
            return
        if (
            finder.scheduler.is_stopped
            or finder.query.examples is not query.examples
            or finder.scheduler.is_detecting != was_detecting
        ):
            session.noted.emit("Nothing was exported, since that search did not finish.")
        elif finder.scheduler.is_busy:
            QTimer.singleShot(50, finder, check)
        elif finder.results is not None:
            finder.stages.show_newest()
            then()

    if finder.scheduler.is_stopped:
        finder.scheduler.run_again()
    if finder.scheduler.is_busy and was_detecting:
        session.noted.emit("The export follows when every picture has been looked through.")
    check()
