"""Shows a picture of any size in tiles, with zoom and pan."""

import math
from collections import OrderedDict

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.display import Display
from gdl_gui.formats.rendering import displayed
from gdl_gui.regions.calibration import Calibration
from gdl_gui.ui.canvas.scale_bar import paint_scale_bar
from gdl_gui.ui.widgets.thumbnails import to_image

# The tiles that are kept take 32 MB, unless more are in sight.
_TILE, _KEPT_TILES = 256, 120
_LARGEST_SCALE = 64


class PictureView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.display: Display | None = None
        self.calibration = Calibration()
        self.scale, self._origin = 1.0, QPointF()
        self._is_fitted = True
        self._grabbed: QPointF | None = None
        self._tiles: OrderedDict[tuple[int, int, int], QImage] = OrderedDict()

    def set_picture(self, picture: Picture | None) -> None:
        if picture is not self.picture:
            self.picture = picture
            self._tiles.clear()
            self.fit()

    def set_display(self, display: Display | None) -> None:
        self.display = display
        self._tiles.clear()
        self.update()

    def set_calibration(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.update()

    @property
    def to_screen(self) -> QTransform:
        return QTransform(self.scale, 0, 0, self.scale, self._origin.x(), self._origin.y())

    def to_picture(self, point: QPointF) -> QPointF:
        return (point - self._origin) / self.scale

    def fit(self) -> None:
        if self.picture:
            self._centre(QPointF(self.picture.width, self.picture.height) / 2, self._fitting_scale())
        self._is_fitted = True
        self.update()

    def reveal(self, area: QRectF) -> None:
        """Moves or zooms only if the area is out of sight, or too small to make out."""
        shown = self.to_screen.mapRect(area)
        if self.picture and (
            not QRectF(self.rect()).adjusted(-1, -1, 1, 1).contains(shown)
            or max(shown.width(), shown.height()) < 12
        ):
            room = min(self.width() / area.width(), self.height() / area.height())
            self._centre(
                area.center(), max(self._fitting_scale(), min(room, max(self.scale, min(room / 8, 2))))
            )

    def zoom(self, factor: float, anchor: QPointF | None = None) -> None:
        if self.picture:
            anchor = QRectF(self.rect()).center() if anchor is None else anchor
            fixed = self.to_picture(anchor)
            self.scale = max(self._fitting_scale() / 2, min(self.scale * factor, _LARGEST_SCALE))
            self._origin, self._is_fitted = anchor - fixed * self.scale, False
            self.update()

    def paint_picture(self, painter: QPainter) -> None:
        painter.fillRect(self.rect(), QColor("#202226"))
        if self.picture is None:
            return
        level = max(0, int(-math.log2(self.scale * self.devicePixelRatio())))
        step, bounds = _TILE << level, QRectF(0, 0, self.picture.width, self.picture.height)
        visible = self.to_screen.inverted()[0].mapRect(QRectF(self.rect())) & bounds
        painter.save()
        painter.setTransform(self.to_screen, True)
        painter.setClipRect(bounds)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.scale < 3)
        rows = range(int(visible.top()) // step, math.ceil(visible.bottom() / step))
        columns = range(int(visible.left()) // step, math.ceil(visible.right() / step))
        for row in rows:
            for column in columns:
                tile = self._tile(self.picture, level, row, column)
                painter.drawImage(
                    QRectF(column * step, row * step, tile.width() << level, tile.height() << level), tile
                )
        painter.restore()
        while len(self._tiles) > max(_KEPT_TILES, len(rows) * len(columns)):
            self._tiles.popitem(last=False)
        paint_scale_bar(painter, self.to_screen.mapRect(visible), self.calibration, self.scale)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_fitted:
            self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position() - self._origin
        self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is not None:
            self._origin, self._is_fitted = event.position() - self._grabbed, False
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grabbed = None

    def _fitting_scale(self) -> float:
        assert self.picture is not None
        return min(
            max(self.width() - 8, 1) / self.picture.width, max(self.height() - 8, 1) / self.picture.height
        )

    def _centre(self, point: QPointF, scale: float) -> None:
        self.scale, self._origin = scale, QRectF(self.rect()).center() - point * scale
        self._is_fitted = False
        self.update()

    def _tile(self, picture: Picture, level: int, row: int, column: int) -> QImage:
        if (key := (level, row, column)) not in self._tiles:
            # One pixel of overlap hides the seams that smoothing would leave.
            rows, columns = (slice(at * _TILE, (at + 1) * _TILE + 1) for at in (row, column))
            self._tiles[key] = to_image(displayed(picture, level, rows, columns, self.display))
        self._tiles.move_to_end(key)
        return self._tiles[key]
