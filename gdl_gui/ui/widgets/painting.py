"""Small pieces that several views paint."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from gdl_gui.base.text import printable
from gdl_gui.ui.widgets import theme


def paint_tag(
    painter: QPainter, corner: QPointF, text: str, colour: QColor, margin: float = 0, widest: int = 480
) -> None:
    metrics = painter.fontMetrics()
    shown = metrics.elidedText(printable(text), Qt.TextElideMode.ElideRight, widest)
    area = QRectF(
        corner.x(), corner.y(), metrics.horizontalAdvance(shown) + 6 + 2 * margin, metrics.height() + margin
    )
    painter.fillRect(area, colour)
    painter.setPen(theme.ink_on(colour))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, shown)


def swatch(label: str) -> QIcon:
    """The label's colour, which a selected row leaves as it is."""
    (square := QPixmap(10, 10)).fill(theme.label_colour(label))
    (icon := QIcon(square)).addPixmap(square, QIcon.Mode.Selected)
    return icon


def paint_line(
    painter: QPainter,
    area: QRectF,
    text: str,
    colour: QColor,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideLeft,
) -> None:
    painter.setPen(colour)
    shown = painter.fontMetrics().elidedText(printable(text), elide, int(area.width()))
    painter.drawText(area, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter, shown)
