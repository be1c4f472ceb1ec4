"""The grid of every atom's mosaic."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QListView

from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.widgets.painted_list import PaintedList
from gdl_gui.ui.widgets.painting import paint_tag

_NARROWEST = 108


class AtomGrid(PaintedList):
    # Another atom has become the current one.
    moved = Signal(int)

    def __init__(self, book: AtomBook, name: str) -> None:
        super().__init__(name)
        self.book = book
        book.changed.connect(self._repaint)
        self.atoms: Sequence[int] = ()
        # A word to stamp on an atom's mosaic, and its colour.
        self.stamp: Callable[[int], tuple[str, QColor] | None] = lambda _: None
        self._fit(_NARROWEST)
        # One that came and went would change the mosaics' size, and so the need for it.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.selectionModel().currentChanged.connect(self._announce)

    @property
    def current(self) -> int | None:
        return self.atoms[row] if (row := self.currentIndex().row()) >= 0 else None

    def set_atoms(self, atoms: Sequence[int]) -> None:
        self.atoms = atoms
        self.set_count(len(atoms))

    def go_to(self, atom: int) -> None:
        self.setCurrentIndex(self._model.index(self.atoms.index(atom)))
        self.scrollTo(self.currentIndex())

    def details(self, row: int) -> list[str]:
        atom = self.atoms[row]
        return [self.book.title(atom), self.book.hint(atom), stamp[0] if (stamp := self.stamp(atom)) else ""]

    def paint_item(self, painter: QPainter, area: QRectF, row: int) -> None:
        atom, side = self.atoms[row], area.width()
        self.book.paint(painter, QRectF(area.left(), area.top(), side, side), atom)
        self.book.paint_name(painter, area.adjusted(0, side + 2, 0, 0), atom)
        if stamp := self.stamp(atom):
            corner = area.topLeft() + QPointF(0, side - painter.fontMetrics().height() - 4)
            paint_tag(painter, corner, *stamp, margin=4)

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = max(self.viewport().width() - 2, _NARROWEST)
        self._fit(room // (room // _NARROWEST))
        super().resizeEvent(event)

    def _fit(self, width: int) -> None:
        self.item_size = QSize(width, width + self.fontMetrics().height() + 2)
        self.setGridSize(self.item_size)
        self.doItemsLayout()

    def _announce(self) -> None:
        if (atom := self.current) is not None:
            self.moved.emit(atom)
