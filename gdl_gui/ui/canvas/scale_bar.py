"""A bar of a round length in real units, in the picture's corner."""

import math

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdl_gui.regions.calibration import UNITS, Calibration, rounded

_LONGEST = 140
_MARGIN = 8
_THOUSANDS = ("nm", "µm", "mm", "m", "km")


def scale_bar(calibration: Calibration, scale: float) -> tuple[float, str] | None:
    """Its length on screen and its caption, where one pixel of the picture spans `scale`."""
    if calibration.pixel_size is None:
        return None
    per_point, unit = calibration.pixel_size[0] / scale, calibration.unit
    power = 10.0 ** math.floor(math.log10(_LONGEST * per_point))
    length = next((step * power for step in (5, 2) if step * power <= _LONGEST * per_point), power)
    shown = unit
    if unit in _THOUSANDS:
        metres = rounded(length * UNITS[unit])
        shown = next((one for one in _THOUSANDS[::-1] if metres >= UNITS[one]), _THOUSANDS[0])
    return length / per_point, f"{length * UNITS[unit] / UNITS[shown]:g} {shown}"


def paint_scale_bar(painter: QPainter, area: QRectF, calibration: Calibration, scale: float) -> None:
    """At the bottom left of `area`."""
    if not (bar := scale_bar(calibration, scale)):
        return
    length, caption = bar
    height = painter.fontMetrics().height() + 12
    width = max(length, painter.fontMetrics().horizontalAdvance(caption)) + 12
    plate = QRectF(area.left() + _MARGIN, area.bottom() - _MARGIN - height, width, height)
    painter.fillRect(plate, QColor(0, 0, 0, 150))
    painter.fillRect(QRectF(plate.center().x() - length / 2, plate.bottom() - 9, length, 4), QColor("white"))
    painter.setPen(QColor("white"))
    painter.drawText(plate.adjusted(0, 1, 0, -10), Qt.AlignmentFlag.AlignCenter, caption)
