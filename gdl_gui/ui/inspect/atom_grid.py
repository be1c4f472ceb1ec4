"""Lists whose rows are painted by hand, and the grid of every atom's mosaic."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from gdl_gui.base.text import printable
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.widgets.painting import paint_tag
from gdl_gui.ui.widgets.table import Index
from gdl_gui.ui.widgets.text import tooltip

MARGIN = 4
_NARROWEST = 108


class _Model(QAbstractListModel):
    def __init__(self, view: "PaintedList") -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return self._view.count

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(*self._view.details(index.row()))
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return printable(", ".join(filter(None, self._view.details(index.row()))))
        return None


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: "PaintedList") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._view.item_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        area, highlight = QRectF(option.rect), option.palette.highlight().color()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(highlight)
            painter.setBrush(QColor(highlight.red(), highlight.green(), highlight.blue(), 50))
            painter.drawRoundedRect(area.adjusted(0.5, 0.5, -1, -1), 3, 3)
        self._view.paint_item(painter, area.adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN), index.row())
        painter.restore()


class PaintedList(QListView):
    def __init__(self, book: AtomBook, name: str, item_size: QSize) -> None:
        super().__init__()
        self.book, self.item_size, self.count = book, item_size, 0
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        book.changed.connect(self._repaint)

    def details(self, row: int) -> list[str]:
        raise NotImplementedError

    def paint_item(self, painter: QPainter, area: QRectF, row: int) -> None:
        raise NotImplementedError

    def set_count(self, count: int) -> None:
        """With as many rows as before, it keeps its place."""
        if count != self.count:
            self._model.beginResetModel()
            self.count = count
            self._model.endResetModel()
        self._repaint()

    def keyboardSearch(self, search: str) -> None:
        """Letters are shortcuts here."""

    def _repaint(self) -> None:
        self.viewport().update()


class AtomGrid(PaintedList):
    # Another atom has become the current one.
    moved = Signal(int)

    def __init__(self, book: AtomBook, name: str) -> None:
        super().__init__(book, name, QSize())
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
