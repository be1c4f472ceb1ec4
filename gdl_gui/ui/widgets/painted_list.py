"""A list whose rows are all of one size, and are painted by hand."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from gdl_gui.base.text import printable
from gdl_gui.ui.widgets.table import Index
from gdl_gui.ui.widgets.text import tooltip

MARGIN = 4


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
        painter.setFont(self._view.font())
        self._view.paint_item(painter, area.adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN), index.row())
        painter.restore()


class PaintedList(QListView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.item_size, self.count = QSize(), 0
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def details(self, row: int) -> list[str]:
        """The lines of its tooltip."""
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
