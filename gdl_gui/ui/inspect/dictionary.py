from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QGraphicsRectItem

from gdl_gui.api import Snapshot
from gdl_gui.descriptors.matching import Sweep
from gdl_gui.inspection.atoms import atom_activity, atom_usage, atom_users
from gdl_gui.inspection.explaining import main_features
from gdl_gui.search.hashing import HashTable
from gdl_gui.ui.canvas.canvas import Canvas
from gdl_gui.ui.canvas.heat import HeatLayer
from gdl_gui.ui.inspect.layouts import column
from gdl_gui.ui.inspect.matrix_plot import MatrixPlot
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import TERMS

_HEADINGS = {
    "Atom": TERMS["atom"],
    "Use": "The share of the library's regions that have it in their tuple.",
    "Here": "Its coefficient in the selected region, or else in the query.",
    "Mostly": "The features with the largest loadings.",
}


class _Atoms(NamedTuple):
    snapshot: Snapshot
    table: HashTable
    usage: np.ndarray
    code: np.ndarray


class DictionaryPanel(Panel):
    title, purpose = "Dictionary", "Every atom: what it is made of, and which regions use it."

    def __init__(self, session: Session, finder: Finder, canvas: Canvas) -> None:
        super().__init__(session, finder)
        self._shown: _Atoms | None = None
        self._canvas, self._heated = canvas, tuple[object, ...]()
        self.layer = canvas.heat.cover = HeatLayer()
        self.atoms, self.plot = Table("Atoms", _HEADINGS), MatrixPlot("The atoms' feature loadings", "atom")
        self._frame = QGraphicsRectItem()
        self._frame.setPen(pg.mkPen("black", width=1.5))
        self.plot.area.addItem(self._frame, ignoreBounds=True)
        self.users = RegionCards(session, finder, "The regions that use the atom most", lines=2, height=44)
        self.in_picture = having(
            QCheckBox("Show in the picture"),
            toolTip="Colour the open picture by this atom's coefficient",
            enabled=not session.library.state.holds_matrices,
        )
        self.users.setMinimumWidth(2 * self.users.card_size.width() + 20)
        self.row.addWidget(self.atoms, 5)
        self.row.addWidget(self.plot, 8)
        self.row.addLayout(column(self.in_picture, self.users), 3)
        self.plot.column_clicked.connect(self.atoms.go_to)
        for clicked in (self.plot.column_clicked, self.atoms.clicked):
            clicked.connect(lambda: self.in_picture.setChecked(self.in_picture.isEnabled()))
        self.atoms.moved.connect(self._show_atom)
        for signal in (self.in_picture.toggled, session.picture_changed):
            signal.connect(self._update_heat)
        self.depends_on(
            session.models_changed, session.indexed, finder.query_changed, finder.selection_changed
        )

    def refresh(self) -> None:
        searchable, table = self.searchable, self.hash_table
        subject = self.selected_subject() or self.query_subject()
        if not searchable or not table:
            self._shown = None
            self._update_heat()
            self.advise("The atoms appear here once indexing has ended and the dictionary is trained.")
            return
        snapshot, dictionary, names = (
            searchable.snapshot,
            table.dictionary,
            self.session.library.state.row_names,
        )

        def work(_: Job) -> _Atoms:
            code = (
                dictionary.coefficients(subject.factor()[None])[0]
                if subject
                else np.zeros(dictionary.atom_count)
            )
            return _Atoms(
                snapshot, table, atom_usage(table, snapshot.live) / max(snapshot.live.sum(), 1), code
            )

        self.compute(work, lambda atoms: self._show(atoms, names))

    def hideEvent(self, event: QHideEvent) -> None:
        self._update_heat()
        self.invalidate()

    def _show(self, shown: _Atoms, names: Sequence[str]) -> None:
        loadings = shown.table.dictionary.atoms
        is_new = self._shown is None or self._shown.table.dictionary is not shown.table.dictionary
        self._shown = shown
        if is_new:
            self.plot.show_values(loadings, np.abs(loadings).max(), names, lambda atom: f"atom {atom}")

        def row(atom: int) -> tuple[object, ...]:
            here = f"{shown.code[atom]:.3f}" if shown.code[atom] else ""
            return atom, f"{shown.usage[atom]:.1%}", here, main_features(loadings[:, atom], names)

        first = int((shown.code if shown.code.any() else shown.usage).argmax())
        self.atoms.set_rows(len(shown.usage), row, first if is_new else self.atoms.current)

    def _show_atom(self, atom: int) -> None:
        if (shown := self._shown) is None:
            return

        def show(found: tuple[np.ndarray, np.ndarray]) -> None:
            rows, weights = found
            self.users.show_rows(
                shown.snapshot, rows, lambda n: f"c {weights[n]:.3f}", "No region uses this atom."
            )

        self._frame.setRect(QRectF(atom - 0.5, -0.5, 1, shown.table.dictionary.side))
        self.session.jobs.start(
            "atom users", lambda _: atom_users(shown.table, shown.snapshot.live, atom), show, supersedes=True
        )
        self._update_heat()

    def _update_heat(self) -> None:
        session, atom = self.session, self.atoms.current
        picture = session.picture if self.isVisible() and self.in_picture.isChecked() else None
        table = self.hash_table if picture and not session.is_closed else None
        if not picture or not table or not 0 <= atom < table.dictionary.atom_count:
            self._start_heat(())
            return
        usual_side = max(min(picture.width, picture.height) // 8, 8)
        size = query.size if (query := self.query) else np.full(2, usual_side)
        if self._start_heat((picture, table.dictionary, atom, *size)):
            descriptor = session.library.state.descriptor
            session.jobs.start(
                "atom heat",
                lambda job: atom_activity(descriptor, table.dictionary, atom, picture, size, job),
                lambda grid: self._show_heat(grid, atom),
                session.noted.emit,
            )

    def _start_heat(self, wanted: tuple[object, ...]) -> bool:
        """Clears the layer, unless it is of this already."""
        if wanted == self._heated:
            return False
        self._heated = wanted
        self.session.jobs.cancel("atom heat")
        self.layer.clear()
        self._canvas.update()
        return True

    def _show_heat(self, grid: Sweep, atom: int) -> None:
        self.layer.show(grid, grid.values, 0, grid.values.max(), f"coefficient of atom {atom}")
        self._canvas.update()
