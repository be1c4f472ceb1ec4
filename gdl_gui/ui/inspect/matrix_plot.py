"""Signed values as coloured cells, with a feature's name on each row."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QMouseEvent
from PySide6.QtWidgets import QToolTip

from gdl_gui.ui.inspect.key import Key
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.widgets.text import tooltip

_BLUE_WHITE_RED = np.array([[5, 70, 140], [86, 180, 233], [244, 244, 244], [240, 160, 70], [170, 55, 0]])
_STOPS = np.linspace(-1, 1, len(_BLUE_WHITE_RED))
_SMALLEST_TEXT, _LARGEST_TEXT = 9, 12


class MatrixPlot(Plot):
    """Cells that hold NaN are left empty."""

    column_clicked = Signal(int)

    def __init__(self, name: str, across: str) -> None:
        super().__init__(name, across, "feature")
        self.values = np.empty((0, 0))
        self._names: Sequence[str] = ()
        self._column_name: Callable[[int], str] = str
        self._cells, self._key = pg.ImageItem(axisOrder="row-major"), Key(self)
        self.area.addItem(self._cells)
        self.area.invertY()
        self.area.layout.setContentsMargins(2, 3, 0, 3)
        self.area.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=False)
        self.area.vb.sigResized.connect(self._name_rows)

    def show_values(
        self,
        values: np.ndarray,
        limit: float,
        names: Sequence[str],
        column_name: Callable[[int], str],
        gains: np.ndarray | float = 1,
    ) -> None:
        """`gains` strengthens the colours of some columns."""
        self.values, self._names, self._column_name = values, names, column_name
        shares = np.nan_to_num(values) * gains / limit
        channels = [np.interp(shares, _STOPS, stops) for stops in _BLUE_WHITE_RED.T]
        self._cells.setImage(
            np.dstack([*channels, 255 * np.isfinite(values)]).astype(np.uint8), levels=None, autoLevels=False
        )
        area = QRectF(-0.5, -0.5, values.shape[1], values.shape[0])
        self._cells.setRect(area)
        self.area.setRange(area, padding=0)
        pairs = zip(_STOPS[::-1], _BLUE_WHITE_RED[::-1].tolist(), strict=True)
        self._key.set_entries([(f"{stop * limit:.2g}", QColor(*colour)) for stop, colour in pairs])
        self._name_rows()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event.position()):
            text = tooltip(f"{self._names[cell[0]]} × {self._column_name(cell[1])}: {self.values[cell]:.3g}")
            QToolTip.showText(event.globalPosition().toPoint(), text, self)
        else:
            QToolTip.hideText()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (cell := self._cell_at(event.position())):
            self.column_clicked.emit(cell[1])

    def _cell_at(self, position: QPointF) -> tuple[int, int] | None:
        point, (rows, columns) = self.value_at(position), self.values.shape
        row, column = round(point.y()), round(point.x())
        is_cell = 0 <= row < rows and 0 <= column < columns and np.isfinite(self.values[row, column])
        return (row, column) if is_cell else None

    def _name_rows(self) -> None:
        """The names shrink to fit their rows; where that is not enough, only some rows are named."""
        room = max(self.area.vb.height(), 1) / max(len(self._names), 1)
        step = math.ceil((_SMALLEST_TEXT - 1) / room)
        font, axis = QFont(self.font()), self.area.getAxis("left")
        font.setPixelSize(int(np.clip(room * step - 2, _SMALLEST_TEXT, _LARGEST_TEXT)))
        axis.setTickFont(font)
        axis.setTicks([list(enumerate(self._names))[::step]])
        axis.setWidth(max(map(QFontMetrics(font).horizontalAdvance, self._names), default=0) + 26)
