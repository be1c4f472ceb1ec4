"""Small pieces that several views paint."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter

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


def paint_tuple(
    painter: QPainter,
    area: QRectF,
    atoms: Sequence[int],
    shared: Collection[int],
    strong: QColor,
    faint: QColor,
) -> None:
    """Shared atoms are bold. It wraps, and ends in … if there is still no room."""
    plain, bold = QFont(painter.font()), QFont(painter.font())
    bold.setBold(True)
    height = painter.fontMetrics().height()
    x, y = area.left(), area.top()
    pieces = [("⟨", False), *((f"{atom} ", atom in shared) for atom in atoms)]
    pieces[-1:] = [(pieces[-1][0].rstrip(), pieces[-1][1]), ("⟩", False)]
    for text, is_shared in pieces:
        painter.setFont(bold if is_shared else plain)
        painter.setPen(strong if is_shared else faint)
        width = painter.fontMetrics().horizontalAdvance(text)
        if x + width > area.right() and text != "⟩":
            if y + 2 * height > area.bottom() + 1:
                painter.drawText(QPointF(x - 2, y + painter.fontMetrics().ascent()), "…")
                break
            x, y = area.left() + 4, y + height
        painter.drawText(QPointF(x, y + painter.fontMetrics().ascent()), text)
        x += width
    painter.setFont(plain)
