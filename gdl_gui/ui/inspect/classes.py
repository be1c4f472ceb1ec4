"""Which atoms each label's boxes use."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter

from gdl_gui.inspection.atoms import ClassUsage, usage_by_class
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.layouts import column
from gdl_gui.ui.inspect.panel import NO_DICTIONARY, Panel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.painted_list import MARGIN, PaintedList
from gdl_gui.ui.widgets.painting import paint_line, paint_tag
from gdl_gui.ui.widgets.text import Caption

_SIDE, _GAP, _LABEL_WIDTH, _MOST_ATOMS = 104, 8, 110, 10


class ClassList(PaintedList):
    """A row for each label, with the atoms that most set it apart."""

    def __init__(self, book: AtomBook) -> None:
        super().__init__("The atoms of each label")
        self.book = book
        book.changed.connect(self._repaint)
        self.usage = ClassUsage([], np.empty(0), np.empty((0, 0)), np.empty((0, 0)))
        self.item_size = QSize(_LABEL_WIDTH, _SIDE + 2 * self.fontMetrics().height() + 4 * MARGIN)

    def atoms_of(self, row: int) -> list[int]:
        room = (self.viewport().width() - _LABEL_WIDTH) // (_SIDE + _GAP)
        return self.usage.atoms_of(row)[: min(max(room, 1), _MOST_ATOMS)]

    def details(self, row: int) -> list[str]:
        atoms = (f"{self.book.title(atom)}: {self._shares(row, atom)}" for atom in self.atoms_of(row))
        return [self.usage.labels[row], *atoms]

    def paint_item(self, painter: QPainter, area: QRectF, row: int) -> None:
        label, height, palette = self.usage.labels[row], self.fontMetrics().height(), self.palette()
        paint_tag(painter, area.topLeft(), label, theme.label_colour(label), 2, _LABEL_WIDTH - 18)
        under = QRectF(area.left(), area.top() + height + 6, _LABEL_WIDTH, height)
        paint_line(painter, under, f"{self.usage.sizes[row]:,} labelled", palette.placeholderText().color())
        for atom, square in self._mosaics(area.topLeft(), row).items():
            self.book.paint(painter, square, atom)
            under = QRectF(square.left(), square.bottom() + 2, _SIDE + _GAP, height)
            paint_line(painter, under, self._shares(row, atom), palette.text().color())
            self.book.paint_name(painter, under.translated(0, height), atom)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if (index := self.indexAt(event.position().toPoint())).isValid():
            corner = QPointF(self.visualRect(index).topLeft()) + QPointF(MARGIN, MARGIN)
            for atom, square in self._mosaics(corner, index.row()).items():
                if square.contains(event.position()) and event.button() == Qt.MouseButton.LeftButton:
                    self.book.opened.emit(atom)

    def _mosaics(self, corner: QPointF, row: int) -> dict[int, QRectF]:
        first = QRectF(corner.x() + _LABEL_WIDTH, corner.y(), _SIDE, _SIDE)
        return {atom: first.translated(n * (_SIDE + _GAP), 0) for n, atom in enumerate(self.atoms_of(row))}

    def _shares(self, row: int, atom: int) -> str:
        return f"{self.usage.shares[row, atom]:.0%}, rest {self.usage.elsewhere[row, atom]:.0%}"


class ClassesPanel(Panel):
    title, purpose = "By class", "The atoms that set each label apart."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        self.classes, self.help = ClassList(book), Caption(wraps=True)
        self.row.addLayout(column(self.classes, self.help, stretched=0))
        self.depends_on(session.contents_changed)

    def refresh(self) -> None:
        searchable, table = self.searchable, self.hash_table
        if not searchable or not table:
            self.advise(NO_DICTIONARY)
        elif not self.session.contents.labels:
            self.advise(
                "Select a few results and press L to label them. Each label's atoms then appear here."
            )
        else:
            self.compute(lambda _: usage_by_class(searchable.snapshot, table), self._show)

    def _show(self, usage: ClassUsage) -> None:
        self.help.setText(
            f"Under each mosaic: how many of the {self.session.things} with that label have the atom, "
            "and how many of the rest of the library."
        )
        self.classes.usage = usage
        self.classes.set_count(len(usage.labels))
