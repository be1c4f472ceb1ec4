"""An imported matrix, in place of a picture: its entries, its channels' names and the colours' scale."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from gdl_gui.base.text import printable
from gdl_gui.formats.matrices import heat_map
from gdl_gui.regions.records import Region
from gdl_gui.spd.factors import to_matrices
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.text import tooltip
from gdl_gui.ui.widgets.thumbnails import to_image

_MARGIN, _WIDEST_NAME, _BAR, _SMALLEST_TEXT = 6, 90, 12, 9
_LANE = "matrix"


class MatrixView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.matrix = np.empty((0, 0))
        self.names: Sequence[str] = ()
        self._session, self._cells = session, QImage()
        self._bar = to_image(heat_map(np.linspace(1, -1, 101)[:, None]))
        self.setAccessibleName("The matrix")
        self.setMinimumSize(200, 160)
        self.setMouseTracking(True)
        for signal in (session.picture_changed, session.indexed):
            signal.connect(self._load)

    def area(self) -> QRectF:
        """Where the entries lie."""
        metrics = self.fontMetrics()
        names = min(max(map(metrics.horizontalAdvance, self.names), default=0), _WIDEST_NAME) + 2 * _MARGIN
        scale = _BAR + metrics.horizontalAdvance("-1.23e-10") + 3 * _MARGIN
        side = max(min(self.width() - names - scale, self.height() - names - 2 * _MARGIN), 1)
        left, top = (self.width() - scale + names - side) / 2, (self.height() - names - side) / 2 + _MARGIN
        return QRectF(left, top, side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if not self.matrix.size:
                return
            painter.drawImage(area := self.area(), self._cells)
            self._paint_scale(painter, QRectF(area.right() + 2 * _MARGIN, area.top(), _BAR, area.height()))
            painter.translate(area.topLeft())
            self._paint_names(painter, area.width())
            painter.translate(0, area.height())
            painter.rotate(-90)
            self._paint_names(painter, area.width())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        area = self.area()
        at = (event.position() - area.topLeft()) * (len(self.matrix) / area.width())
        row, column = math.floor(at.y()), math.floor(at.x())
        if 0 <= row < len(self.matrix) and 0 <= column < len(self.matrix):
            text = tooltip(f"{self.names[row]} × {self.names[column]}: {self.matrix[row, column]:.4g}")
            QToolTip.showText(event.globalPosition().toPoint(), text, self)
        else:
            QToolTip.hideText()

    def _paint_scale(self, painter: QPainter, bar: QRectF) -> None:
        painter.drawImage(bar, self._bar)
        limit, middle = np.abs(self.matrix).max(), self.fontMetrics().capHeight() / 2
        for share in (1, 0.5, 0, -0.5, -1):
            at = QPointF(bar.right() + 4, bar.center().y() - share * bar.height() / 2 + middle)
            painter.drawText(at, f"{share * limit:.3g}")

    def _paint_names(self, painter: QPainter, side: float) -> None:
        """To the left of the origin and downwards. Names shrink to fit, and past that only some are given."""
        font, room = self.font(), side / len(self.names)
        font.setPixelSize(min(max(int(room), _SMALLEST_TEXT), self.fontInfo().pixelSize()))
        painter.setFont(font)
        metrics = painter.fontMetrics()
        for number in range(0, len(self.names), math.ceil(_SMALLEST_TEXT / room)):
            text = metrics.elidedText(
                printable(self.names[number]), Qt.TextElideMode.ElideRight, _WIDEST_NAME
            )
            left = -4 - metrics.horizontalAdvance(text)
            painter.drawText(QPointF(left, (number + 0.5) * room + metrics.capHeight() / 2), text)

    def _load(self) -> None:
        state, image = self._session.library.state, self._session.image
        if image is None:
            return

        def show(matrix: np.ndarray) -> None:
            self.matrix, self.names = matrix, state.row_names
            self._cells = to_image(heat_map(matrix)) if matrix.size else QImage()
            self.update()

        self._session.jobs.start(
            _LANE,
            lambda _: to_matrices(state.factor(Region(image, image.whole))[None])[0],
            show,
            lambda _: show(np.empty((0, 0))),
            supersedes=True,
        )
