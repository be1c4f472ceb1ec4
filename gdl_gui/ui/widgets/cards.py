"""A grid of regions as cards: the crop, and a few lines under it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QModelIndex,
    QPointF,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFocusEvent, QFont, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from gdl_gui.base.text import printable
from gdl_gui.regions.records import Region
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.painting import paint_line, paint_tag
from gdl_gui.ui.widgets.shortening import shortened
from gdl_gui.ui.widgets.table import Index
from gdl_gui.ui.widgets.text import tooltip
from gdl_gui.ui.widgets.thumbnails import Thumbnails

_MARGIN = 4


class Card(NamedTuple):
    region: Region
    heading: str


class _Model(QAbstractListModel):
    def __init__(self, view: "CardView") -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self._view.cards)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(*self._view.details(index.row()))
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return printable(", ".join(filter(None, self._view.details(index.row()))))
        return None


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: "CardView") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._view.card_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        area, highlight = QRectF(option.rect), option.palette.highlight().color()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(highlight)
            painter.setBrush(QColor(highlight.red(), highlight.green(), highlight.blue(), 50))
            painter.drawRoundedRect(area.adjusted(0.5, 0.5, -1, -1), 3, 3)
        painter.setFont(self._view.font())
        self._view.paint_card(painter, area.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN), index.row())
        painter.restore()


class CardView(QListView):
    """`cards` may be any sequence, so that a long one can make its cards as they are shown."""

    # The user has moved to a card, or has opened it by double click or Enter.
    picked = Signal(object)
    opened = Signal(object)

    def __init__(self, thumbnails: Thumbnails, name: str, picture: QSize, lines: int = 2) -> None:
        super().__init__()
        self.cards: Sequence[Card] = []
        self.placeholder = ""
        self._thumbnails, self.picture_size = thumbnails, picture
        self._is_filling = False
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        self.line_height = self.fontMetrics().height()
        self.card_size = picture + QSize(2 * _MARGIN, 2 * _MARGIN + 2 + lines * self.line_height)
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName(name)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(2000)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.activated.connect(lambda index: self.opened.emit(self.cards[index.row()].region))
        self.clicked.connect(self._pick)
        self.selectionModel().currentChanged.connect(self._pick)
        thumbnails.ready.connect(self._repaint)

    def set_cards(self, cards: Sequence[Card], placeholder: str = "", keep_place: bool = False) -> None:
        scrolled = self.verticalScrollBar().value() if keep_place else 0
        self._model.beginResetModel()
        self.cards, self.placeholder = cards, placeholder
        self._model.endResetModel()
        if scrolled:
            self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def set_current(self, row: int | None, others: Sequence[int] = (), scroll: bool = True) -> None:
        """Selects without signalling, for a selection that was made elsewhere."""
        selection, flags = self.selectionModel(), self.selectionModel().SelectionFlag
        self._is_filling = True
        self.setAutoScroll(scroll)
        selection.setCurrentIndex(
            QModelIndex() if row is None else self._model.index(row), flags.ClearAndSelect
        )
        chosen = QItemSelection()
        for first, last in _runs(others):
            chosen.select(self._model.index(first), self._model.index(last))
        selection.select(chosen, flags.Select)
        self.setAutoScroll(True)
        self._is_filling = False

    def selected_rows(self) -> list[int]:
        selection = self.selectionModel().selection()
        runs = [selection.at(number) for number in range(selection.count())]
        return sorted({row for run in runs for row in range(run.top(), run.bottom() + 1)})

    def details(self, row: int) -> list[str]:
        region, heading = self.cards[row]
        place = "" if region.image.is_matrix else f"{region.source}, box {region.box}"
        return [heading, region.image.title, region.label, place]

    def label_of(self, region: Region) -> str:
        return region.label

    def line(self, area: QRectF, number: int, count: int = 1) -> QRectF:
        top = area.top() + self.picture_size.height() + 2 + number * self.line_height
        return QRectF(area.left(), top, area.width(), count * self.line_height)

    def card_area(self, row: int) -> QRectF:
        return QRectF(self.visualRect(self._model.index(row))).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)

    def paint_crop(self, painter: QPainter, area: QRectF, region: Region) -> None:
        self._thumbnails.paint(painter, QRectF(area.topLeft(), self.picture_size.toSizeF()), region)
        if label := self.label_of(region):
            corner = area.topLeft() + QPointF(0, self.picture_size.height() - self.line_height)
            paint_tag(painter, corner, label, theme.label_colour(label), widest=int(area.width()) - 6)

    def paint_card(self, painter: QPainter, area: QRectF, row: int) -> None:
        region, heading = self.cards[row]
        self.paint_crop(painter, area, region)
        if heading:
            paint_line(
                painter,
                self.line(area, 0),
                heading,
                self.palette().text().color(),
                Qt.TextElideMode.ElideRight,
            )
        faint = self.palette().color(QPalette.ColorRole.PlaceholderText)
        paint_line(painter, self.line(area, bool(heading)), self.caption_of(row), faint)

    def caption_of(self, row: int) -> str:
        """The picture's name, cut down to what tells it from those of the cards nearby."""
        title, metrics = self.cards[row].region.image.title, self.fontMetrics()
        near = range(max(row - 2, 0), min(row + 3, len(self.cards)))
        others = {self.cards[other].region.image.title for other in near} - {title}
        name, *names = (one.rpartition("/")[2] for one in (title, *others))
        if name in names:
            name, names = title, list(others)
        return shortened(
            name, names, lambda text: metrics.horizontalAdvance(printable(text)) < self.picture_size.width()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cards:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().color(QPalette.ColorRole.PlaceholderText))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(
                    self.viewport().rect().adjusted(16, 0, -16, 0), flags, printable(self.placeholder)
                )

    def focusInEvent(self, event: QFocusEvent) -> None:
        # Qt makes the first card current on gaining focus, which the user did not ask for.
        self._is_filling = True
        super().focusInEvent(event)
        self._is_filling = False

    def keyboardSearch(self, search: str) -> None:
        """Letters are shortcuts here."""

    def _repaint(self) -> None:
        self.viewport().update()

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_filling:
            self.picked.emit(self.cards[index.row()].region)


def _runs(rows: Sequence[int]) -> list[tuple[int, int]]:
    """The first and last of each unbroken run. Qt is slow with a selection of many pieces."""
    given = set(rows)
    firsts = sorted(row for row in given if row - 1 not in given)
    return list(zip(firsts, sorted(row for row in given if row + 1 not in given), strict=True))


class LazyCards(Sequence[Card]):
    def __init__(self, count: int, make: Callable[[int], Card]) -> None:
        self._count, self._make = count, make

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, row: Any) -> Any:
        return self._make(range(self._count)[row])
