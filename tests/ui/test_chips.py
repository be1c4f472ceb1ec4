from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from gdl_gui.ui.widgets.chips import paint_chips


def test_a_number_of_three_digits_leaves_a_margin_in_its_chip(qapp):
    margins = []

    class Measuring(QPainter):
        def drawText(self, area, _, text):
            margins.append(area.width() - self.fontMetrics().horizontalAdvance(text))

    image = QImage(100, 22, QImage.Format.Format_RGB32)
    with Measuring(image) as painter:
        paint_chips(painter, QRectF(image.rect()), (7, 100, 134))
    assert len(margins) == 3 and min(margins) >= 3
