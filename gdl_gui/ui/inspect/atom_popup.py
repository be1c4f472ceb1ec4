"""The mosaic that appears beside the pointer while that is on an atom's chip."""

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.widgets.painting import paint_line

_SIDE, _MARGIN, _CLEARANCE = 226, 6, 16


class AtomPopup(QWidget):
    """It lies over `parent`, which should be the whole workspace."""

    def __init__(self, parent: QWidget, book: AtomBook) -> None:
        super().__init__(parent)
        self.atom: int | None = None
        self._book = book
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(_SIDE + 2 * _MARGIN, _SIDE + 2 * _MARGIN + 2 * self.fontMetrics().height() + 4)
        self.hide()
        book.changed.connect(self.update)

    def point_at(self, atom: int | None = None, on_screen: QPoint | None = None) -> None:
        self.atom, parent = atom, self.parentWidget()
        if atom is None or on_screen is None or parent is None:
            self.hide()
            return
        at = parent.mapFromGlobal(on_screen)
        below, above = at.y() + _CLEARANCE, at.y() - _CLEARANCE - self.height()
        left = min(at.x() + _CLEARANCE, parent.width() - self.width())
        self.move(max(left, 0), below if below + self.height() <= parent.height() else max(above, 0))
        self.raise_()
        self.show()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (atom := self.atom) is None:
            return
        palette, height = self.palette(), self.fontMetrics().height()
        self._book.mosaic(atom, urgently=True)
        with QPainter(self) as painter:
            painter.setPen(palette.placeholderText().color())
            painter.setBrush(palette.base())
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            self._book.paint(painter, QRectF(_MARGIN, _MARGIN, _SIDE, _SIDE), atom, numbered=False)
            lines = self._book.title(atom), self._book.hint(atom) or "Its strongest examples"
            for number, ink in enumerate((palette.text(), palette.placeholderText())):
                area = QRectF(_MARGIN, _MARGIN + _SIDE + 4 + number * height, _SIDE, height)
                paint_line(painter, area, lines[number], ink.color(), Qt.TextElideMode.ElideRight)
