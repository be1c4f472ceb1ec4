"""A table of text whose rows are made as they are shown, so that it may have 100,000 of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QTableView

from gdl_gui.base.text import printable
from gdl_gui.ui.widgets.text import tooltip

Index = QModelIndex | QPersistentModelIndex
Row = Callable[[int], Sequence[object]]
_MEASURED_ROWS = 40
_TEXT_ROLES = {int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.ToolTipRole)}


class _Model(QAbstractTableModel):
    def __init__(self, table: "Table") -> None:
        super().__init__(table)
        self._table = table

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return self._table.count

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self._table.headings)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in _TEXT_ROLES:
            return None
        text = self._table.row(index.row())[index.column()]
        return tooltip(str(text)) if role == Qt.ItemDataRole.ToolTipRole else printable(text)

    def headerData(self, section: int, side: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in _TEXT_ROLES or side == Qt.Orientation.Vertical:
            return None
        name, tip = self._table.headings[section]
        return tip if role == Qt.ItemDataRole.ToolTipRole else printable(name)


class Table(QTableView):
    """`headings` maps each column's name to its tooltip."""

    # The current row has changed, by the user's doing or by `set_rows`.
    moved = Signal(int)

    def __init__(self, name: str, headings: Mapping[str, str], widest_column: int = 150) -> None:
        super().__init__()
        self.headings, self.count = list(headings.items()), 0
        self._widest_column = widest_column
        self.row: Row = lambda _: ()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setDefaultSectionSize(20)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.selectionModel().currentRowChanged.connect(self._announce)

    @property
    def current(self) -> int:
        return self.currentIndex().row()

    def set_rows(self, count: int, row: Row, current: int = 0) -> None:
        self._model.beginResetModel()
        self.count, self.row = count, lru_cache(64)(row)
        self._model.endResetModel()
        rows = [self.row(number) for number in range(min(count, _MEASURED_ROWS))]
        for column, (heading, _) in enumerate(self.headings[:-1]):
            texts = [heading, *(printable(cells[column]) for cells in rows)]
            width = max(map(self.fontMetrics().horizontalAdvance, texts)) + 14
            self.setColumnWidth(column, min(width, self._widest_column))
        self.executeDelayedItemsLayout()
        self.go_to(min(max(current, 0), count - 1))

    def update_rows(self, row: Row) -> None:
        """As many as before. The current row and the scroll bar stay where they are."""
        self.row = lru_cache(64)(row)
        self.viewport().update()

    def fill(self, rows: Sequence[Sequence[object]], headings: Mapping[str, str] | None = None) -> None:
        """With rows that are made already, and none of them current."""
        if headings:
            self.headings = list(headings.items())
        self.set_rows(len(rows), rows.__getitem__)
        self.selectionModel().clear()

    def go_to(self, row: int) -> None:
        self.setCurrentIndex(self._model.index(row, 0))
        self.scrollTo(self.currentIndex())

    def keyboardSearch(self, search: str) -> None:
        """Letters are shortcuts here."""

    def _announce(self, index: QModelIndex) -> None:
        if index.isValid():
            self.moved.emit(index.row())
