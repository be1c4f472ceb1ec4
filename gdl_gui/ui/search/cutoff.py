"""A slider over the histogram of the results' distances."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QAbstractSlider

from gdl_gui.ui.widgets import theme

_STEPS, _BINS = 1000, 48


class CutoffSlider(QAbstractSlider):
    # A cut-off: when the handle is let go, or at each key press.
    chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setOrientation(Qt.Orientation.Horizontal)
        self.setRange(0, _STEPS)
        self.setSingleStep(10)
        self.setPageStep(100)
        self.setTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(42)
        self.setAccessibleName("Cut-off")
        self.setToolTip("How many places lie at each distance. Click or drag to keep everything up to one.")
        self.is_on = False
        self._counts, self._low, self._high = np.zeros(0), 0.0, 1.0
        self.valueChanged.connect(lambda: self.chosen.emit(self.cutoff))

    @property
    def cutoff(self) -> float:
        return self._low + (self._high - self._low) * self.sliderPosition() / _STEPS

    def set_values(self, values: np.ndarray) -> None:
        self._counts = np.zeros(0)
        if len(values):
            self._low, self._high = 0.9 * float(values.min()), 1.02 * float(values.max()) + 1e-6
            self._counts = np.histogram(values, _BINS, (self._low, self._high))[0]
        self.update()

    def place(self, cutoff: float | None) -> None:
        self.is_on = cutoff is not None
        if cutoff is not None and not self.isSliderDown():
            self.blockSignals(True)
            self.setValue(round(_STEPS * (cutoff - self._low) / (self._high - self._low)))
            self.blockSignals(False)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if not len(self._counts):
                return
            width, handle = self.width() / _BINS, self.width() * self.sliderPosition() / _STEPS
            is_shown = self.is_on or self.isSliderDown()
            for number, share in enumerate(np.sqrt(self._counts / self._counts.max()).tolist()):
                colour = theme.HIT if is_shown and (number + 0.5) * width <= handle else theme.NEUTRAL
                painter.fillRect(
                    QRectF(number * width, (1 - 0.62 * share) * self.height(), width - 1, self.height()),
                    colour,
                )
            if is_shown:
                painter.fillRect(QRectF(handle - 1.5, 0, 3, self.height()), theme.QUERY)
            painter.setPen(self.palette().color(QPalette.ColorRole.Text))
            painter.drawText(
                self.rect().adjusted(3, 0, 0, 0),
                Qt.AlignmentFlag.AlignTop,
                f"≤ {self.cutoff:.3f}" if is_shown else f"{self._low:.2f} to {self._high:.2f}",
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(bool(len(self._counts)))
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            self.setSliderPosition(round(_STEPS * event.position().x() / self.width()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_unmoved = self.isSliderDown() and self.sliderPosition() == self.value()
        self.setSliderDown(False)
        # Qt says nothing of a click where the hidden handle already is.
        if is_unmoved and not self.is_on:
            self.chosen.emit(self.cutoff)
