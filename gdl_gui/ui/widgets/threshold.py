"""A threshold: a slider over a histogram, and a field to type it in. Both show the very number in use."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QAbstractSlider, QLineEdit

from gdl_gui.ui.widgets import theme

_STEPS, _BINS = 1000, 50
_MARGIN = 12
_MOST_TICKS = 6


class NumberField(QLineEdit):
    """What is not a number from `least` to `most` is refused, and the number in use comes back."""

    # A number, or None if the field was emptied and `blank` allows that.
    chosen = Signal(object)
    refused = Signal(str)

    def __init__(self, name: str, least: float = 0, most: float = math.inf, blank: str = "") -> None:
        super().__init__()
        self._least, self._most = least, most
        self._number: float | None = None
        self.setAccessibleName(name)
        self.setPlaceholderText(blank)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("000.000") + 12)
        self.editingFinished.connect(self._read)

    def place(self, number: float | None) -> None:
        self._number = number
        if not self.isModified():
            self.setText("" if number is None else str(number).removesuffix(".0"))
            self.setCursorPosition(0)

    def _read(self) -> None:
        if not self.isModified():
            return
        self.setModified(False)
        text = self.text().strip()
        try:
            number = float(text) if text or not self.placeholderText() else None
        except ValueError:
            number = math.nan
        if number is None or (self._least <= number <= self._most and math.isfinite(number)):
            self.chosen.emit(number)
        else:
            most = f"to {self._most:g}" if self._most < math.inf else "up"
            self.refused.emit(f"{self.accessibleName()} must be a number from {self._least:g} {most}.")
        self.place(self._number)


class HistogramSlider(QAbstractSlider):
    """With `least`, it keeps what is above it on an axis from 0 to 1, and goes no lower than that."""

    # While the handle is dragged; and when it is let go, or at each key press.
    tried = Signal(float)
    chosen = Signal(float)

    def __init__(self, name: str, least: float | None = None) -> None:
        super().__init__()
        self.setOrientation(Qt.Orientation.Horizontal)
        self.setRange(0, _STEPS)
        self.setSingleStep(10)
        self.setPageStep(100)
        self.setTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if least else Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(64 if least else 44)
        self.setAccessibleName(name)
        self.colour = theme.HIT
        self._least = least
        self._threshold: float | None = None
        self._counts, self._low, self._high = np.zeros(_BINS), 0.0, 1.0
        self.sliderMoved.connect(lambda: self.tried.emit(self.amount))
        self.valueChanged.connect(lambda: self.chosen.emit(self.amount))

    @property
    def amount(self) -> float:
        """At the handle, with no more digits than a hundredth of the axis has."""
        span = self._high - self._low
        exact = self._low + span * self.sliderPosition() / _STEPS
        return max(round(exact, math.ceil(-math.log10(span / 100))), self._least or 0)

    def set_values(self, values: np.ndarray) -> None:
        if len(values) and self._least is None:
            self._low, self._high = 0.9 * float(values.min()), 1.02 * float(values.max()) + 1e-6
        self._counts = np.histogram(values, _BINS, (self._low, self._high))[0]
        self.place(self._threshold)

    def place(self, threshold: float | None) -> None:
        if not self.isSliderDown():
            self._threshold = threshold
            if threshold is not None:
                self.blockSignals(True)
                self.setValue(round(_STEPS * min((threshold - self._low) / (self._high - self._low), 1)))
                self.blockSignals(False)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if self._least is None and not self._counts.any():
                return
            font = painter.font()
            font.setPointSizeF(0.8 * font.pointSizeF())
            painter.setFont(font)
            plot = QRectF(self.rect()).adjusted(_MARGIN, 3, -_MARGIN, -painter.fontMetrics().height() - 2)
            width, handle = plot.width() / _BINS, plot.left() + plot.width() * self.sliderPosition() / _STEPS
            is_on = self._threshold is not None or self.isSliderDown()
            for number, share in enumerate(np.sqrt(self._counts / max(self._counts.max(), 1)).tolist()):
                bar = QRectF(plot.left() + number * width, plot.bottom(), width - 1, -share * plot.height())
                is_kept = is_on and (bar.center().x() <= handle) == (self._least is None)
                painter.fillRect(bar.normalized(), self.colour if is_kept else theme.NEUTRAL)
            self._paint_axis(painter, plot, self.palette().color(QPalette.ColorRole.PlaceholderText))
            if is_on:
                painter.fillRect(QRectF(handle - 1.5, 0, 3, plot.bottom() + 3), self.palette().text())

    def _paint_axis(self, painter: QPainter, plot: QRectF, colour: QColor) -> None:
        span = self._high - self._low
        unit = 10 ** math.floor(math.log10(span / _MOST_TICKS))
        step = next(unit * times for times in (1, 2, 5, 10) if span / (unit * times) <= _MOST_TICKS)
        painter.setPen(colour)
        painter.drawLine(plot.bottomLeft(), plot.bottomRight())
        for number in range(math.ceil(self._low / step), math.floor(self._high / step + 1e-9) + 1):
            x = plot.left() + plot.width() * (number * step - self._low) / span
            painter.drawLine(QPointF(x, plot.bottom()), QPointF(x, plot.bottom() + 2))
            area = QRectF(x - 30, plot.bottom() + 2, 60, painter.fontMetrics().height())
            painter.drawText(area, Qt.AlignmentFlag.AlignHCenter, f"{number * step:g}")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(self._least is not None or bool(self._counts.any()))
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            share = (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
            self.setSliderPosition(round(_STEPS * share))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_unmoved = self.isSliderDown() and self.sliderPosition() == self.value()
        self.setSliderDown(False)
        # Qt says nothing of a handle that is let go where it was.
        if is_unmoved:
            self.chosen.emit(self.amount)
