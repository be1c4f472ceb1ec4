"""Every atom as a mosaic, and what is known of the chosen one."""

from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QLineEdit

from gdl_gui.api import Snapshot
from gdl_gui.inspection.atlas import LONGEST_NAME
from gdl_gui.inspection.atoms import ClassUsage, atom_usage, strongest_examples, usage_by_class
from gdl_gui.search.hashing import HashTable
from gdl_gui.ui.canvas.canvas import Canvas
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.atom_grid import AtomGrid
from gdl_gui.ui.inspect.atom_heat import AtomHeat
from gdl_gui.ui.inspect.layouts import column, line
from gdl_gui.ui.inspect.panel import NO_DICTIONARY, Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import TERMS, Caption, PlainLabel

_EXAMPLES, _MOST_CLASSES = 30, 3


class _Atlas(NamedTuple):
    snapshot: Snapshot
    table: HashTable
    usage: np.ndarray
    classes: ClassUsage


class AtlasPanel(Panel):
    title, purpose = "Atlas", "Each atom by its strongest examples, the most used first."

    def __init__(self, session: Session, finder: Finder, book: AtomBook, canvas: Canvas) -> None:
        super().__init__(session, finder)
        self._book, self._heat, state = book, AtomHeat(session, canvas), session.library.state
        self._shown: _Atlas | None = None
        # The atom on show, and one that was asked for before the atlas was ready.
        self._atom: int | None = None
        self._wanted: int | None = None
        self.grid, self.heading = AtomGrid(book, "Atoms"), having(PlainLabel(), toolTip=TERMS["atom"])
        self.name = having(
            QLineEdit(),
            accessibleName="The atom's name",
            placeholderText="Name what these have in common",
            maxLength=LONGEST_NAME,
            enabled=not state.is_read_only,
        )
        self.facts = Caption(wraps=True)
        self.in_picture = QCheckBox("Show where it is in the picture")
        self.examples = RegionCards(session, finder, "The atom's strongest examples", height=76)
        details = column(line(self.heading, self.name), self.facts, self.in_picture, self.examples)
        self.row.addWidget(self.grid, 5)
        self.row.addLayout(details, 3)
        self.in_picture.setHidden(state.holds_matrices)
        self.grid.moved.connect(self._show_atom)
        self.grid.activated.connect(lambda: self.name.setFocus())
        self.name.editingFinished.connect(self._rename)
        self.name.returnPressed.connect(self.grid.setFocus)
        book.renamed.connect(self._show_name)
        for signal in (self.in_picture.toggled, session.picture_changed):
            signal.connect(self._update_heat)
        self.depends_on(session.contents_changed, finder.query_changed)

    def open(self, atom: int) -> None:
        self._wanted = atom
        self.invalidate()

    def refresh(self) -> None:
        searchable, table = self.searchable, self.hash_table
        if not searchable or not table:
            self._heat.clear()
            self.advise(NO_DICTIONARY)
            return
        snapshot = searchable.snapshot

        def work(_: Job) -> _Atlas:
            usage = atom_usage(table, snapshot.live) / max(snapshot.live.sum(), 1)
            return _Atlas(snapshot, table, usage, usage_by_class(snapshot, table))

        self.compute(work, self._show)

    def hideEvent(self, event: QHideEvent) -> None:
        # A closing window takes the focus from the field too late.
        self._rename()
        self._heat.clear()
        self.invalidate()

    def _show(self, shown: _Atlas) -> None:
        """The order is kept while the dictionary is, so that atoms do not move under the pointer."""
        is_new = self._shown is None or self._shown.table.dictionary is not shown.table.dictionary
        self._shown, wanted, self._wanted = shown, self._wanted, None
        if is_new:
            self._atom = None
            self.grid.set_atoms(np.argsort(-shown.usage, kind="stable").tolist())
        if wanted in self.grid.atoms or is_new:
            self.grid.go_to(
                wanted if wanted is not None and wanted in self.grid.atoms else self.grid.atoms[0]
            )
        if (atom := self.grid.current) is not None:
            self._show_atom(atom)

    def _show_atom(self, atom: int) -> None:
        if (shown := self._shown) is None:
            return
        if atom != self._atom:
            self._atom = atom
            self.name.setModified(False)
        self._show_name()
        self.heading.setText(f"Atom {atom}")
        facts = [f"{shown.usage[atom]:.1%} of the {self.session.things} have it."]
        if labels := shown.classes.typical_of(atom)[:_MOST_CLASSES]:
            facts.append(f"It is typical of: {', '.join(labels)}.")
        if features := self._book.features(atom):
            facts.append(f"It is mostly made of: {features}.")
        self.facts.setText(" ".join(facts))
        self.session.jobs.start(
            "atom examples",
            lambda _: strongest_examples(shown.snapshot, shown.table, atom, _EXAMPLES),
            lambda rows: self.examples.show_rows(shown.snapshot, rows, placeholder="Nothing uses this atom."),
            supersedes=True,
        )
        self._update_heat()

    def _show_name(self) -> None:
        if self._atom is not None and not self.name.isModified():
            self.name.setText(self._book.names.get(self._atom, ""))

    def _rename(self) -> None:
        if self._atom is not None and self.name.isModified():
            self.name.setModified(False)
            self._book.rename(self._atom, self.name.text())

    def _update_heat(self) -> None:
        is_wanted = self.isVisible() and self.in_picture.isChecked() and not self.session.is_closed
        table = self.hash_table if is_wanted else None
        if table and self._atom is not None and self._atom < table.dictionary.atom_count:
            self._heat.show(table.dictionary, self._atom, query.size if (query := self.query) else None)
        else:
            self._heat.clear()
