"""A grid of regions as cards: the crop, and a few lines under it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QItemSelection,
    QModelIndex,
    QPointF,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QFocusEvent, QFont, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QListView

from gdl_gui.base.text import printable
from gdl_gui.regions.records import Region
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.painted_list import MARGIN, PaintedList
from gdl_gui.ui.widgets.painting import paint_line, paint_tag
from gdl_gui.ui.widgets.shortening import shortened
from gdl_gui.ui.widgets.thumbnails import Thumbnails


class Card(NamedTuple):
    region: Region
    heading: str


class CardView(PaintedList):
    """`cards` may be any sequence, so that a long one can make its cards as they are shown."""

    # The user has moved to a card, or has opened it by double click or Enter.
    picked = Signal(object)
    opened = Signal(object)

    def __init__(self, thumbnails: Thumbnails, name: str, picture: QSize, lines: int = 2) -> None:
        super().__init__(name)
        self.cards: Sequence[Card] = []
        self.placeholder = ""
        self._thumbnails, self.picture_size = thumbnails, picture
        self._is_filling = False
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        self.line_height = self.fontMetrics().height()
        self.item_size = picture + QSize(2 * MARGIN, 2 * MARGIN + 2 + lines * self.line_height)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(2000)
        self.activated.connect(lambda index: self.opened.emit(self.cards[index.row()].region))
        self.clicked.connect(self._pick)
        self.selectionModel().currentChanged.connect(self._pick)
        thumbnails.ready.connect(self._repaint)

    def set_cards(self, cards: Sequence[Card], placeholder: str = "", keep_place: bool = False) -> None:
        scrolled = self.verticalScrollBar().value() if keep_place else 0
        self._model.beginResetModel()
        self.cards, self.count, self.placeholder = cards, len(cards), placeholder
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

    def line(self, area: QRectF, number: int) -> QRectF:
        top = area.top() + self.picture_size.height() + 2 + number * self.line_height
        return QRectF(area.left(), top, area.width(), self.line_height)

    def card_area(self, row: int) -> QRectF:
        return QRectF(self.visualRect(self._model.index(row))).adjusted(MARGIN, MARGIN, -MARGIN, -MARGIN)

    def paint_crop(self, painter: QPainter, area: QRectF, region: Region) -> None:
        self._thumbnails.paint(painter, QRectF(area.topLeft(), self.picture_size.toSizeF()), region)
        if label := self.label_of(region):
            corner = area.topLeft() + QPointF(0, self.picture_size.height() - self.line_height)
            paint_tag(painter, corner, label, theme.label_colour(label), widest=int(area.width()) - 6)

    def paint_item(self, painter: QPainter, area: QRectF, row: int) -> None:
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
