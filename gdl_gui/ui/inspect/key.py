"""The key to a plot's colours. It is part of the plot, so it is saved with it."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.widgets.painting import paint_line

_SWATCH, _WIDEST = 10, 130


class Key(pg.GraphicsWidget):
    """Unlike pyqtgraph's legend, it draws its names as plain text."""

    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self.entries: Sequence[tuple[str, QColor]] = ()
        self._plot = plot
        plot.area.layout.addItem(self, 1, 3, 3, 1)

    def set_entries(self, entries: Sequence[tuple[str, QColor]]) -> None:
        self.entries = entries
        widest = max((self._plot.fontMetrics().horizontalAdvance(name) for name, _ in entries), default=0)
        self.setFixedWidth(min(widest, _WIDEST) + _SWATCH + 12)
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._plot.font())
        step = min(painter.fontMetrics().height() + 2, self.height() / max(len(self.entries), 1))
        for number, (name, colour) in enumerate(self.entries):
            swatch = QRectF(5, (number + 0.5) * step - _SWATCH / 2, _SWATCH, _SWATCH)
            painter.setPen(QColor(128, 128, 128, 120))
            painter.setBrush(colour)
            painter.drawRect(swatch)
            area = QRectF(_SWATCH + 9, number * step, self.width() - _SWATCH - 9, step)
            paint_line(painter, area, name, self._plot.palette().text().color(), Qt.TextElideMode.ElideRight)
