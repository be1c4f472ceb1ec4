"""What the tabs have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer, SignalInstance
from PySide6.QtGui import QPalette, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedLayout, QWidget

from gdl_gui.api import Searchable
from gdl_gui.base.errors import InputError
from gdl_gui.finding.query import Query
from gdl_gui.regions.records import Region
from gdl_gui.search.hashing import HashTable
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.editing import Reversible
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.text import PlainLabel

NO_DICTIONARY = "This appears once indexing has ended and the dictionary is trained."


class Subject(NamedTuple):
    """What a panel looks at. `factor` may be slow, so it is for a job to call."""

    name: str
    region: Region | None
    factor: Callable[[], np.ndarray]
    # The regions that it was made from.
    origins: Sequence[Region]
    # What stands for it in a picture: a region, or failing that a crop. `note` says what that leaves out.
    pictured: Region | None
    preview: np.ndarray | None = None
    note: str = ""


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

    @property
    def searchable(self) -> Searchable | None:
        """None too while the window's contents are still those of the descriptor used before."""
        searchable = self.session.contents.searchable
        return searchable if searchable and searchable.snapshot.descriptor == self.fingerprint else None

    @property
    def hash_table(self) -> HashTable | None:
        return searchable.searcher.table if (searchable := self.searchable) else None

    @property
    def query(self) -> Query | None:
        """None too while it has not been asked again with a new descriptor."""
        query = self.finder.query
        return query if query and query.descriptor == self.fingerprint else None

    @property
    def fingerprint(self) -> str:
        return self.session.library.state.fingerprint

    @property
    def thing(self) -> str:
        return "matrix" if self.session.library.state.holds_matrices else "region"

    def query_subject(self) -> Subject | None:
        if (query := self.query) is None:
            return None
        first, count = query.examples[0], len(query.examples)
        note = "" if first.region else "The query is from outside the library, so nothing is outlined in it."
        if count > 1:
            note = f"The query is the mean of {count} examples, of which the first is shown."
        region = first.region if count == 1 else None
        return Subject(
            "query", region, lambda: query.factor, query.origins, first.region, first.preview, note
        )

    def selected_subject(self) -> Subject | None:
        return self._subject("selection", self.finder.selected)

    def compared_subject(self) -> Subject | None:
        return self.selected_subject() or self._subject("best result", self.finder.compared_region)

    def _subject(self, name: str, region: Region | None) -> Subject | None:
        return region and Subject(
            name, region, partial(self._factor, region, self.fingerprint), [region], region
        )

    def _factor(self, region: Region, descriptor: str) -> np.ndarray:
        factor = self.session.library.state.factor(region)
        if descriptor != self.fingerprint:
            raise InputError("The descriptor is being changed.")
        return factor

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

    def recode(self, beta: float, epsilon: float) -> None:
        """Adopts these for the whole library, until the user undoes that."""
        session, before = self.session, self.session.contents.dictionary
        if before is None:
            return

        def start(values: tuple[float, float], done: Callable[[Any], object] | None = None) -> None:
            def work(job: Job) -> None:
                # An Undo that comes after training must not give the new atoms the old ones' β.
                if (now := session.library.dictionary) and np.array_equal(now.atoms, before.atoms):
                    session.library.atoms.recode(*values, job)

            session.jobs.start("train", work, done, title="Coding")

        redo, undo = partial(start, (beta, epsilon)), partial(start, (before.beta, before.epsilon))
        redo(lambda _: session.undo_stack.push(Reversible("Change β and ε", redo, undo)))

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if self._is_stale and self.isVisible() and not self.session.is_closed:
            self._is_stale = False
            self.refresh()
