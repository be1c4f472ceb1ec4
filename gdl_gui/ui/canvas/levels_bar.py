"""One channel's histogram, with a handle for the value shown as black and one for its full colour."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QLinearGradient, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gdl_gui.formats.display import ChannelDisplay

_BINS = 96
_INSET = 5


class LevelsBar(QWidget):
    # The new low and high.
    dragged = Signal(float, float)

    def __init__(self, samples: np.ndarray, channel: ChannelDisplay) -> None:
        super().__init__()
        self.setMinimumSize(70, 22)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag the left handle to darken the background, and the right one to brighten")
        self._samples, self._channel = samples, channel
        self._extremes = (float(samples.min()), float(samples.max())) if len(samples) else channel[1:3]
        self._ends, self._heights = (0.0, 0.0), np.zeros(_BINS)
        # Whether it is the high handle that is being dragged, if any is.
        self._drags_high: bool | None = None
        self.show_channel(channel)

    def show_channel(self, channel: ChannelDisplay) -> None:
        self._channel = channel
        # There is room beyond the brightest value, since another picture may be brighter.
        least, most = self._extremes
        ends = min(least, channel.low), max(most + (most - least) / 4, channel.high)
        if self._drags_high is None and ends != self._ends:
            self._ends = ends
            counts = np.histogram(self._samples.astype(np.float64), _BINS, ends)[0]
            self._heights = np.log1p(counts) / np.log1p(max(counts.max(), 1))
        self.update()

    def x_of(self, value: float) -> float:
        first, last = self._ends
        return _INSET + (value - first) / (last - first) * (self.width() - 2 * _INSET)

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect()).adjusted(_INSET, 1, -_INSET, -1)
        low, high = self.x_of(self._channel.low), self.x_of(self._channel.high)
        ramp = QLinearGradient(QPointF(low, 0), QPointF(high, 0))
        ramp.setColorAt(0, QColor("black"))
        ramp.setColorAt(1, QColor(*self._channel.colour))
        with QPainter(self) as painter:
            painter.setOpacity(1 if self._channel.is_shown else 0.35)
            painter.fillRect(area, self.palette().base())
            step, floor = area.width() / _BINS, area.bottom() - 4
            for number, share in enumerate(self._heights.tolist()):
                column = QRectF(area.left() + number * step, floor, step, -share * (area.height() - 5))
                painter.fillRect(column.normalized(), self.palette().placeholderText())
            painter.fillRect(QRectF(area.left(), floor, area.width(), 4), ramp)
            for x in (low, high):
                painter.fillRect(QRectF(x - 2, 0, 4, self.height()), self.palette().highlight())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drags_high = event.position().x() > self.x_of((self._channel.low + self._channel.high) / 2)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drags_high is not None:
            share = (event.position().x() - _INSET) / (self.width() - 2 * _INSET)
            value = float(np.interp(share, (0, 1), self._ends))
            self.dragged.emit(
                *((self._channel.low, value) if self._drags_high else (value, self._channel.high))
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drags_high = None
        self.show_channel(self._channel)
