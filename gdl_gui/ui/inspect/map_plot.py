"""The map's plot: its dots as one picture, the marks over them, and what the mouse does there."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent

from gdl_gui.inspection.mapping import LibraryMap
from gdl_gui.regions.records import Region
from gdl_gui.ui.inspect.key import Key
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.painting import paint_line
from gdl_gui.ui.widgets.thumbnails import Thumbnails

_REACH, _CLICK, _HOVER_SIDE = 8, 4, 84
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class MapPlot(Plot):
    # A region or None; and an (n, 2) outline.
    picked = Signal(object)
    opened = Signal(object)
    lassoed = Signal(object)

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__("Map of the library", "first principal component", "second")
        self.setAccessibleDescription(
            "Arrow keys pan, plus and minus zoom, Home fits, Enter takes all in view."
        )
        self.map: LibraryMap | None = None
        self.hovered: Region | None = None
        self._thumbnails, self._pointer = thumbnails, QPointF()
        self._pressed_at: QPointF | None = None
        self._has_dragged = self._is_moved = False
        self._outline: list[tuple[float, float]] = []
        self.dots, self.key = pg.ImageItem(axisOrder="row-major"), Key(self)
        self.lasso = pg.PlotCurveItem(pen=pg.mkPen(theme.BAD, width=1.5))
        self.results = pg.ScatterPlotItem(size=7, pen=pg.mkPen("black"), brush=theme.HIT)
        self.query = pg.ScatterPlotItem(size=17, symbol="star", pen=pg.mkPen("black"), brush=theme.QUERY)
        self.selected = pg.ScatterPlotItem(size=15, pen=pg.mkPen(theme.BAD, width=2.5), brush=None)
        for item in (self.dots, self.lasso, self.results, self.query, self.selected):
            self.area.addItem(item, ignoreBounds=True)
        self.area.disableAutoRange()
        thumbnails.ready.connect(self._repaint_hovered)

    @property
    def in_view(self) -> np.ndarray:
        """[[left, bottom], [right, top]]"""
        return np.array(self.area.viewRange()).T

    def set_map(self, new: LibraryMap) -> None:
        is_same = self.map is not None and self.map.bounds.axes is new.bounds.axes
        self.map, self.hovered = new, None
        if not is_same:
            self.lasso.clear()
        if not is_same or not self._is_moved:
            self.fit()

    def fit(self) -> None:
        self._is_moved = False
        if self.map and len(self.map.rows):
            across, up = ((float(axis.min()), float(axis.max())) for axis in self.map.points.T)
            self.area.setRange(xRange=across, yRange=up, padding=0.05)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._pointer = event.position()
        self._has_dragged, self._outline = False, [self._value(event.position())]
        self._hover(None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, event.position()
        if self._pressed_at is None or not event.buttons():
            self._hover(self._region_at(self._pointer))
            return
        self._has_dragged |= (self._pointer - self._pressed_at).manhattanLength() > _CLICK
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._outline.append(self._value(self._pointer))
            if self._has_dragged:
                self._trace(np.array(self._outline))
        else:
            self._pan(np.subtract(self._value(before), self._value(self._pointer)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_pressed, self._pressed_at = self._pressed_at is not None, None
        if was_pressed and event.button() == Qt.MouseButton.LeftButton:
            if self._has_dragged:
                self.lassoed.emit(np.array(self._outline))
            else:
                self.picked.emit(self._region_at(event.position()))
        elif event.button() == Qt.MouseButton.RightButton and not self._has_dragged:
            self.offer_saving(event.globalPosition().toPoint())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if region := self._region_at(event.position()):
            self.opened.emit(region)
        else:
            self.fit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        # The right button pans, so its menu waits for a release without a drag.
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            super().contextMenuEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(0.998 ** event.angleDelta().y(), self.value_at(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, view = Qt.Key(event.key()), self.in_view
        if key in _ARROWS:
            self._pan(0.1 * (view[1] - view[0]) * _ARROWS[key])
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self._zoom(1.5 if key == Qt.Key.Key_Minus else 1 / 1.5, None)
        elif key == Qt.Key.Key_Home:
            self.fit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._trace(corners := np.column_stack([view[[0, 1, 1, 0], 0], view[[0, 0, 1, 1], 1]]))
            self.lassoed.emit(corners)
        else:
            event.ignore()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.hovered is None:
            return
        card = QRectF(0, 0, _HOVER_SIDE + 6, _HOVER_SIDE + 6 + self.fontMetrics().height())
        x, y = self._pointer.x(), self._pointer.y()
        card.moveLeft(x + 12 if x + 12 + card.width() < self.width() else x - 12 - card.width())
        card.moveTop(max(0, min(y - card.height() / 2, self.height() - card.height() - 1)))
        with QPainter(self.viewport()) as painter:
            painter.setPen(theme.NEUTRAL)
            painter.setBrush(self.palette().base())
            painter.drawRect(card)
            picture = QRectF(card.left() + 3, card.top() + 3, _HOVER_SIDE, _HOVER_SIDE)
            self._thumbnails.paint(painter, picture, self.hovered)
            text = self.hovered.label or self.hovered.image.title
            paint_line(painter, card.adjusted(3, _HOVER_SIDE + 4, -3, 0), text, self.palette().text().color())

    def _value(self, position: QPointF) -> tuple[float, float]:
        point = self.value_at(position)
        return point.x(), point.y()

    def _trace(self, outline: np.ndarray) -> None:
        self.lasso.setData(*np.vstack([outline, outline[:1]]).T)

    def _pan(self, shift: np.ndarray) -> None:
        self._is_moved = True
        self.area.vb.translateBy(x=shift[0], y=shift[1])

    def _zoom(self, factor: float, centre: QPointF | None) -> None:
        if 1e-4 < factor * np.ptp(self.in_view[:, 0]) < 1e4:
            self._is_moved = True
            self._hover(None)
            self.area.vb.scaleBy((factor, factor), centre)

    def _region_at(self, position: QPointF) -> Region | None:
        if self.map is None or not self.area.vb.sceneBoundingRect().contains(position):
            return None
        reach = _REACH * np.array(self.area.vb.viewPixelSize(), np.float32)
        row = self.map.nearest(np.array(self._value(position), np.float32), reach)
        return None if row is None else self.map.snapshot.region(row)

    def _hover(self, region: Region | None) -> None:
        if region or self.hovered:
            self.hovered = region
            self.viewport().update()

    def _repaint_hovered(self) -> None:
        self._hover(self.hovered)
