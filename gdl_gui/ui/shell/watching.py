"""Rescans a library when files come into its folders or leave them."""

import time

from PySide6.QtCore import QObject, QTimer

from gdl_gui.base.text import counted
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session

_LANE, _INTERVAL_MS = "watch", 1500
# Looking takes at most a hundredth of the time, and rescanning a tenth, however large the library is.
_REST_AFTER_LOOKING, _REST_AFTER_RESCAN, _LONGEST_REST_SECONDS = 100, 10, 120
# Files that never stop coming are taken in after so many looks.
_MOST_LOOKS = 10


class Watcher(QObject):
    """It polls, since a system's notifications are limited in number and miss network drives."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        # What the last look saw, and what the last rescan was for.
        self._seen: object = {}
        self._handled: object = {}
        self._looks, self._rested_at = 0, 0.0
        # When the running rescan began, and how many pictures there were.
        self._rescan: tuple[float, int] | None = None
        self._timer = QTimer(self, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self._look)
        session.indexed.connect(self._report)
        if not session.library.state.is_read_only and not session.library.state.holds_matrices:
            self._timer.start()

    def _is_busy(self) -> bool:
        return any(map(self._session.jobs.active, ("index", "work")))

    def _look(self) -> None:
        session = self._session

        def look(_: Job) -> object:
            start, changes = time.monotonic(), session.library.state.changes_on_disk()
            self._rest(start, _REST_AFTER_LOOKING)
            return changes

        if not (self._is_busy() or session.jobs.active(_LANE) or time.monotonic() < self._rested_at):
            self._rescan = None
            session.jobs.start(_LANE, look, self._take)

    def _take(self, changes: object) -> None:
        """It waits until two looks agree, and does not begin again what the user has cancelled."""
        is_news = bool(changes) and changes != self._handled
        is_settled, self._seen, self._looks = changes == self._seen, changes, (self._looks + 1) * is_news
        if is_news and (is_settled or self._looks > _MOST_LOOKS) and not self._is_busy():
            self._handled, self._looks = changes, 0
            self._rescan = time.monotonic(), len(self._session.contents.images)
            self._session.index()

    def _report(self) -> None:
        if rescan := self._rescan:
            self._rescan = None
            self._rest(rescan[0], _REST_AFTER_RESCAN)
            if (new := len(self._session.contents.images) - rescan[1]) > 0:
                self._session.noted.emit(f"Found {counted(new, 'new picture')} in the folder.")

    def _rest(self, start: float, factor: int) -> None:
        now = time.monotonic()
        self._rested_at = now + min(factor * (now - start), _LONGEST_REST_SECONDS)
