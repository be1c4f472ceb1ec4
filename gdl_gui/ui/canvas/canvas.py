"""Boxes over the picture: showing them, and drawing, moving and resizing one. It stores nothing itself."""

from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QApplication

from gdl_gui.base.text import printable
from gdl_gui.regions.boxes import Box
from gdl_gui.ui.canvas.heat import HeatLayer
from gdl_gui.ui.canvas.objects import ObjectLayer
from gdl_gui.ui.canvas.picture_view import PictureView
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.painting import paint_tag

_GRIP = 6
# Which of left, top, right and bottom a drag moves.
Edges = tuple[bool, bool, bool, bool]
_ALL_EDGES = (True, True, True, True)
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Frame(NamedTuple):
    box: Box
    colour: QColor
    caption: str
    width: float
    subject: Any


class _Drag(NamedTuple):
    start: QPointF
    # None while a new box is being drawn.
    edges: Edges | None


class Canvas(PictureView):
    # The box, and whether Shift was held.
    drawn = Signal(object, bool)
    # A frame's subject or None, and whether Shift was held.
    clicked = Signal(object, bool)
    # The new place of the active box.
    reshaped = Signal(object)
    # With any click: the point of the picture, and whether it was a right click or Shift was held.
    tapped = Signal(object, bool)
    # The x and y of each point of the picture that a drag with Ctrl went through.
    lassoed = Signal(object)
    pointer_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Picture")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(240, 160)
        self.frames: list[Frame] = []
        # The box that has handles.
        self.active: Box | None = None
        self.heat, self.objects = HeatLayer(), ObjectLayer()
        self.message, self.hint = "", ""
        self.is_editable, self.allows_lasso = True, False
        self._lasso: list[QPointF] = []
        self._right_press: QPointF | None = None
        self._drag: _Drag | None = None
        self._shape: Box | None = None
        self.pointer: QPointF | None = None
        self._typing = QTimer(self, singleShot=True, interval=400)
        self._typing.timeout.connect(self._finish_typing)

    def abandon_gesture(self) -> None:
        self._drag = self._shape = None
        self._lasso = []
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_picture(painter)
            if self.picture is None:
                painter.setPen(QColor("#c9ced6"))
                painter.drawText(
                    self.rect().adjusted(20, 0, -20, 0),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    printable(self.message),
                )
                return
            heat = self.heat.shown
            heat.paint(painter, self.to_screen, self.heat.opacity)
            self.objects.paint(painter, self.to_screen, self.size(), self.devicePixelRatio())
            self._paint_boxes(painter)
            if self._lasso:
                painter.setPen(QPen(theme.QUERY, 2))
                painter.drawPolygon(self.to_screen.map(QPolygonF(self._lasso)))
            heat.paint_legend(painter, self.rect())
            if self.hint:
                paint_tag(
                    painter,
                    QPointF((self.width() - painter.fontMetrics().horizontalAdvance(self.hint)) / 2, 10),
                    self.hint,
                    theme.QUERY,
                    6,
                )

    def _paint_boxes(self, painter: QPainter) -> None:
        frames = self.frames
        if shape := self._shape:
            frames = [*frames, Frame(shape, theme.QUERY, f"{shape.w}×{shape.h}", 2, None)]
        view = QRectF(self.rect())
        shown = [(area, one) for one in frames if view.intersects(area := self._on_screen(one.box))]
        for area, frame in shown:
            _paint_frame(painter, area, frame)
        if (tagged := frames[-1] if shape else self.tagged) and tagged.caption:
            _paint_caption(painter, self._on_screen(tagged.box), tagged)
        if self.active and self.is_editable and not shape:
            _paint_handles(painter, self._on_screen(self.active))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self.is_editable:
            super().mousePressEvent(event)
            self._right_press = event.position() if event.button() == Qt.MouseButton.RightButton else None
        elif self.picture and self.allows_lasso and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._lasso = [self.to_picture(event.position())]
        elif self.picture:
            self._drag = _Drag(
                event.position(), None if _shifted(event) else self._edges_at(event.position())
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if self._right_press is not None and _has_moved(self._right_press, event):
            self._right_press = None
        if self._lasso:
            self._lasso.append(self.to_picture(event.position()))
            self.update()
        elif self._drag and (self._shape or _has_moved(self._drag.start, event)):
            self._shape = self._dragged_to(self._drag, event.position())
            self.update()
        elif not event.buttons():
            self.setCursor(_cursor_for(self._edges_at(event.position())))
            self._point_at(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self._point_at(event.position() if self.rect().contains(event.position().toPoint()) else None)
        if event.button() == Qt.MouseButton.RightButton and self._right_press is not None:
            self._right_press = None
            self.tapped.emit(self.to_picture(event.position()), True)
        if event.button() == Qt.MouseButton.LeftButton and (points := self._lasso):
            self.abandon_gesture()
            self.lassoed.emit([(point.x(), point.y()) for point in points])
        if event.button() != Qt.MouseButton.LeftButton or (drag := self._drag) is None:
            return
        shape = self._shape and self._dragged_to(drag, event.position())
        self.abandon_gesture()
        if shape is None:
            smallest = self._frame_at(event.position())
            self.clicked.emit(smallest and smallest.subject, _shifted(event))
            self.tapped.emit(self.to_picture(event.position()), _shifted(event))
        elif drag.edges is None:
            self.drawn.emit(shape, _shifted(event))
        elif shape != self.active:
            self.reshaped.emit(shape)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        box = self._shape or self.active
        if event.key() == Qt.Key.Key_Escape:
            self.abandon_gesture()
        elif event.key() in _ARROWS and box and self.is_editable and not self._drag:
            step = QPointF(*_ARROWS[Qt.Key(event.key())]) * max(1, round(6 / self.scale))
            self._shape = self._moved(
                box, (False, False, True, True) if _shifted(event) else _ALL_EDGES, step
            )
            self._typing.start()
            self.update()
        else:
            super().keyPressEvent(event)

    @property
    def tagged(self) -> Frame | None:
        """Tags would hide objects, so only the frame under the pointer has one."""
        return self._frame_at(self.pointer)

    def _point_at(self, pointer: QPointF | None) -> None:
        before, self.pointer = self.tagged, pointer
        if self.tagged is not before:
            self.update()
        self.pointer_moved.emit()

    def _frame_at(self, pointer: QPointF | None) -> Frame | None:
        if pointer is None:
            return None
        point = self.to_picture(pointer)
        under = [frame for frame in self.frames if QRectF(*frame.box).contains(point)]
        return min(under, key=lambda frame: frame.box.w * frame.box.h, default=None)

    def _finish_typing(self) -> None:
        if not self._drag and (shape := self._shape):
            self.abandon_gesture()
            self.reshaped.emit(shape)

    def _on_screen(self, box: Box) -> QRectF:
        return self.to_screen.mapRect(QRectF(*box))

    def _edges_at(self, point: QPointF) -> Edges | None:
        if not self.active or not self.is_editable:
            return None
        area = self._on_screen(self.active)
        if not area.adjusted(-_GRIP, -_GRIP, _GRIP, _GRIP).contains(point):
            return None
        # A small box keeps a middle to be moved by.
        across, down = min(_GRIP, area.width() / 4), min(_GRIP, area.height() / 4)
        edges = (
            point.x() < area.left() + across,
            point.y() < area.top() + down,
            point.x() > area.right() - across,
            point.y() > area.bottom() - down,
        )
        return edges if any(edges) else _ALL_EDGES

    def _dragged_to(self, drag: _Drag, point: QPointF) -> Box | None:
        start, end = self.to_picture(drag.start), self.to_picture(point)
        if drag.edges and self.active:
            return self._moved(self.active, drag.edges, end - start)
        return self._within_picture(QRectF(start, end))

    def _moved(self, box: Box, edges: Edges, step: QPointF) -> Box | None:
        if edges == _ALL_EDGES and self.picture:
            x = max(0, min(round(box.x + step.x()), self.picture.width - box.w))
            return box._replace(x=x, y=max(0, min(round(box.y + step.y()), self.picture.height - box.h)))
        steps = (step.x(), step.y()) * 2
        return self._within_picture(
            QRectF(*box).adjusted(*(moves * by for moves, by in zip(edges, steps, strict=True)))
        )

    def _within_picture(self, area: QRectF) -> Box | None:
        if self.picture is None:
            return None
        area = area.normalized() & QRectF(0, 0, self.picture.width, self.picture.height)
        left, top, right, bottom = map(round, (area.left(), area.top(), area.right(), area.bottom()))
        return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def _has_moved(start: QPointF, event: QMouseEvent) -> bool:
    return (event.position() - start).manhattanLength() >= QApplication.startDragDistance() / 2


def _shifted(event: QMouseEvent | QKeyEvent) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)


def _cursor_for(edges: Edges | None) -> Qt.CursorShape:
    shapes = Qt.CursorShape
    if edges is None or edges == _ALL_EDGES:
        return shapes.SizeAllCursor if edges else shapes.CrossCursor
    if sum(edges) == 2:
        return shapes.SizeFDiagCursor if edges[0] == edges[1] else shapes.SizeBDiagCursor
    return shapes.SizeHorCursor if edges[0] or edges[2] else shapes.SizeVerCursor


def _paint_frame(painter: QPainter, area: QRectF, frame: Frame) -> None:
    # The dark line beneath keeps it visible on a picture of its own colour.
    for pen in (QPen(QColor(0, 0, 0, 110), frame.width + 1.5), QPen(frame.colour, frame.width)):
        painter.setPen(pen)
        painter.drawRect(area)


def _paint_caption(painter: QPainter, area: QRectF, frame: Frame) -> None:
    top = area.top() - painter.fontMetrics().height() - 1
    paint_tag(painter, QPointF(max(area.left() - 1, 0), max(top, 0)), frame.caption, frame.colour)


def _paint_handles(painter: QPainter, area: QRectF) -> None:
    painter.setPen(QColor("black"))
    painter.setBrush(QColor("white"))
    for x in (area.left(), area.center().x(), area.right()):
        for y in (area.top(), area.center().y(), area.bottom()):
            if QPointF(x, y) != area.center():
                painter.drawRect(QRectF(x - 3, y - 3, 6, 6))
    painter.setBrush(Qt.BrushStyle.NoBrush)
