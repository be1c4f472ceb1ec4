"""A painted surface with mosaics on it, which lead to the atlas."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.widgets.painting import paint_line


class Board(QWidget):
    def __init__(self, book: AtomBook, name: str) -> None:
        super().__init__()
        self.book = book
        self.pointed: int | None = None
        self.setAccessibleName(name)
        self.setMinimumSize(300, 220)
        self.setMouseTracking(True)
        book.changed.connect(self.update)

    def mosaics(self) -> dict[int, QRectF]:
        """Where each atom's lies."""
        raise NotImplementedError

    def paint(self, painter: QPainter) -> None:
        raise NotImplementedError

    def point_at(self, atom: int | None) -> None:
        self.pointed = atom
        self.setCursor(Qt.CursorShape.ArrowCursor if atom is None else Qt.CursorShape.PointingHandCursor)
        self.update()

    def line_under(self, area: QRectF, number: int = 0) -> QRectF:
        height = self.fontMetrics().height()
        return QRectF(area.left(), area.bottom() + 2 + number * height, area.width(), height)

    def write(self, painter: QPainter, area: QRectF, text: str, faint: bool = False) -> None:
        ink = self.palette().placeholderText() if faint else self.palette().text()
        paint_line(painter, area, text, ink.color(), Qt.TextElideMode.ElideRight)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            self.paint(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (atom := self._atom_at(event.position())) != self.pointed:
            self.point_at(atom)

    def leaveEvent(self, event: QEvent) -> None:
        self.point_at(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() == Qt.MouseButton.LeftButton
            and (atom := self._atom_at(event.position())) is not None
        ):
            self.book.opened.emit(atom)

    def _atom_at(self, point: QPointF) -> int | None:
        return next((atom for atom, area in self.mosaics().items() if area.contains(point)), None)
