"""A slider for how sure the detector must be."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import PlainLabel

_STEPS = 20


class ConfidenceSlider(QWidget):
    # A confidence: when the handle is let go, or at each key press.
    chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.slider = having(
            QSlider(Qt.Orientation.Horizontal),
            maximum=_STEPS - 1,
            pageStep=2,
            tracking=False,
            accessibleName="Least confidence",
        )
        self._label = PlainLabel()
        self._label.setMinimumWidth(self.fontMetrics().horizontalAdvance("Confidence ≥ 00%  "))
        self.setToolTip("Move it left to see the less sure detections too, or right to keep only the surest.")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._label)
        layout.addWidget(self.slider, 1)
        self.slider.sliderMoved.connect(lambda step: self._name(step / _STEPS))
        self.slider.valueChanged.connect(lambda step: self.chosen.emit(step / _STEPS))

    def place(self, confidence: float) -> None:
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(confidence * _STEPS))
            self.slider.blockSignals(False)
            self._name(confidence)

    def _name(self, confidence: float) -> None:
        self._label.setText(f"Confidence ≥ {100 * confidence:.10g}%")
