"""What the tabs have in common."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, QTimer, SignalInstance
from PySide6.QtGui import QPalette, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedLayout, QWidget

from gdl_gui.ui.finder import Finder
from gdl_gui.ui.jobs import Job
from gdl_gui.ui.session import Session
from gdl_gui.ui.text import PlainLabel


class Panel(QWidget):
    """It does no work while hidden: `refresh` is called only when it is both in sight and out of date."""

    title: str
    purpose: str

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self.session, self.finder = session, finder
        self.advice, self.body = PlainLabel(wraps=True), QWidget()
        self.advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.advice.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.row = QHBoxLayout(self.body)
        self.row.setContentsMargins(4, 4, 4, 4)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.advice)
        self._pages.addWidget(self.body)
        self._is_stale = True
        self._soon = QTimer(self, singleShot=True, interval=30)
        self._soon.timeout.connect(self._catch_up)

    def refresh(self) -> None:
        raise NotImplementedError

    def depends_on(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.invalidate)

    def invalidate(self) -> None:
        self._is_stale = True
        if self.isVisible() and not self._soon.isActive():
            self._soon.start()

    def advise(self, text: str) -> None:
        """Says what to do, in place of an empty panel."""
        self.session.jobs.cancel(self.title)
        self.advice.setText(text)
        self._pages.setCurrentWidget(self.advice)

    def reveal(self) -> None:
        self._pages.setCurrentWidget(self.body)

    def compute(self, work: Callable[[Job], Any], show: Callable[[Any], object], title: str = "") -> None:
        def done(value: Any) -> None:
            self.reveal()
            show(value)

        self.session.jobs.start(self.title, work, done, self.advise, title, supersedes=True)

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if self._is_stale and self.isVisible() and not self.session.is_closed:
            self._is_stale = False
            self.refresh()
