"""A search by atoms: with these, without those."""

from itertools import islice

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor, QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton

from gdl_gui.dictionary.model import Dictionary
from gdl_gui.finding.places import one_for_each_place
from gdl_gui.inspection.atoms import atom_usage, rows_by_atoms
from gdl_gui.inspection.comparing import spoken
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.atom_grid import AtomGrid
from gdl_gui.ui.inspect.layouts import column, headline, line
from gdl_gui.ui.inspect.panel import NO_DICTIONARY, Panel
from gdl_gui.ui.inspect.region_cards import MOST_CARDS, RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme

_ADVICE = "Click an atom to ask for it, again to rule it out, and a third time to drop it."


class AtomSearchPanel(Panel):
    title, purpose = "Search by atoms", "Find what has some atoms and lacks others."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        # For each atom that was chosen, whether it is wanted.
        self.chosen: dict[int, bool] = {}
        self._book = book
        self._dictionary: Dictionary | None = None
        self.summary, self.clear = headline(), QPushButton("Clear")
        self.grid = AtomGrid(book, "Atoms to search by")
        self.grid.stamp = self._stamp
        self.cards = RegionCards(session, finder, "What has those atoms", height=76)
        both = line(self.grid, self.cards, shares=(5, 3))
        self.row.addLayout(column(line(self.summary, self.clear, stretched=0), both))
        self.grid.clicked.connect(self._cycle)
        # The second of two quick clicks is reported only as a double click.
        self.grid.doubleClicked.connect(self._cycle)
        space = QShortcut(
            QKeySequence(Qt.Key.Key_Space), self.grid, context=Qt.ShortcutContext.WidgetShortcut
        )
        space.activated.connect(lambda: self._cycle(self.grid.currentIndex()))
        self.clear.clicked.connect(lambda: self._choose({}))
        self.depends_on(session.contents_changed, book.renamed)

    def refresh(self) -> None:
        searchable, table = self.searchable, self.hash_table
        if not searchable or not table:
            self.advise(NO_DICTIONARY)
            return
        snapshot, is_new = searchable.snapshot, table.dictionary is not self._dictionary
        if is_new:
            self.chosen = {}
        having, without = (
            [atom for atom in self.chosen if self.chosen[atom] is kind] for kind in (True, False)
        )

        def work(_: Job) -> tuple[np.ndarray, int, np.ndarray]:
            rows = (
                rows_by_atoms(table, snapshot.live, having, without)[0] if having or without else np.empty(0)
            )
            places = np.fromiter(islice(one_for_each_place(snapshot, rows), MOST_CARDS), np.int64)
            return atom_usage(table, snapshot.live), len(rows), places

        def show(found: tuple[np.ndarray, int, np.ndarray]) -> None:
            usage, count, places = found
            if is_new:
                self._dictionary = table.dictionary
                self.grid.set_atoms(np.argsort(-usage, kind="stable").tolist())
            parts = [f"with {self._listed(having, 'and')}"] * bool(having)
            parts += [f"without {self._listed(without, 'or')}"] * bool(without)
            self.summary.setText(
                f"{self.session.things.capitalize()} {', '.join(parts)}: {count:,}" if parts else _ADVICE
            )
            self.clear.setEnabled(bool(parts))
            self.cards.show_rows(
                snapshot, places, placeholder="Nothing has just that. Drop an atom." * bool(parts)
            )

        self.compute(work, show)

    def _listed(self, atoms: list[int], joint: str) -> str:
        return f" {joint} ".join(spoken(atom, self._book.names) for atom in atoms)

    def _stamp(self, atom: int) -> tuple[str, QColor] | None:
        return {True: ("✓ with", theme.GOOD), False: ("✗ without", theme.BAD), None: None}[
            self.chosen.get(atom)
        ]

    def _cycle(self, index: QModelIndex) -> None:
        if index.isValid():
            chosen, atom = self.chosen.copy(), self.grid.atoms[index.row()]
            if (before := chosen.pop(atom, None)) is not False:
                chosen[atom] = before is None
            self._choose(chosen)

    def _choose(self, chosen: dict[int, bool]) -> None:
        self.chosen = chosen
        self.grid.viewport().update()
        self.invalidate()
