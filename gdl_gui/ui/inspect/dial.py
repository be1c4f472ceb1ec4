"""A slider for trying other values of β or ε."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import PlainLabel

_STEPS, _LEAST, _MOST = 50, 1e-5, 0.99


class Dial(QSlider):
    """The trained value is at its middle, and it reaches `decades` to either side.

    It is finest there, since a few percent more β can empty a code.
    """

    def __init__(self, symbol: str, tip: str, decades: float) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        having(self, accessibleName=symbol, toolTip=tip, minimum=-_STEPS, maximum=_STEPS)
        self.label = having(PlainLabel(), toolTip=tip)
        self.label.setFixedWidth(self.fontMetrics().horizontalAdvance("β = 0.000000"))
        self._symbol, self._decades, self._trained = symbol, decades, 0.0
        self.valueChanged.connect(self._describe)

    @property
    def amount(self) -> float:
        if not (share := self.value() / _STEPS):
            return self._trained
        return min(max(self._trained, _LEAST) * 10 ** (self._decades * share * abs(share)), _MOST)

    def set_amount(self, amount: float) -> None:
        reach = math.log10(max(amount, _LEAST) / max(self._trained, _LEAST)) / self._decades
        self.setValue(round(math.copysign(_STEPS * math.sqrt(abs(reach)), reach)))

    def reset(self, trained: float) -> None:
        self._trained = trained
        self.setValue(0)
        self._describe()

    def _describe(self) -> None:
        self.label.setText(f"{self._symbol} = {self.amount:.3g}")
