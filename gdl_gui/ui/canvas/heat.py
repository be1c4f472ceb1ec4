"""A grid of values over the picture, with its colour bar."""

import cv2
import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QTransform

from gdl_gui.descriptors.matching import Sweep
from gdl_gui.ui.widgets.thumbnails import to_image


def viridis(shares: np.ndarray) -> np.ndarray:
    """RGB for a grid of values, of which 0 is dark and 1 is bright."""
    return cv2.applyColorMap((255 * shares.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[:, :, ::-1]


def coloured(shares: np.ndarray) -> QImage:
    return to_image(viridis(shares))


class HeatLayer:
    def __init__(self) -> None:
        self.opacity = 0.6
        self.image: QImage | None = None
        self._area, self._legend = QRectF(), ("", "", "")
        # Another layer, which is painted instead of this one while it has something to show.
        self.cover: HeatLayer | None = None

    def clear(self) -> None:
        self.image = None

    def show(self, grid: Sweep, values: np.ndarray, dark: float, bright: float, title: str) -> None:
        """Each value is shown at the middle of its box, and the margins fade out."""
        axes = []
        for starts, size in zip((grid.lefts, grid.tops), grid.size, strict=True):
            extent = starts[-1] + size
            count = int(min(extent, 600))
            axes.append(
                np.interp(
                    (np.arange(count) + 0.5) * extent / count,
                    [0, *(starts + size / 2), extent],
                    np.arange(-1, len(starts) + 1),
                )
            )
        across, down = (axis.astype(np.float32) for axis in np.meshgrid(*axes))
        shares = ((values - dark) / ((bright - dark) or 1)).clip(0, 1).astype(np.float32)
        self.image = coloured(cv2.remap(shares, across, down, cv2.INTER_LINEAR))
        self._area = QRectF(0, 0, grid.lefts[-1] + grid.size[0], grid.tops[-1] + grid.size[1])
        self._legend = f"{bright:.3g}", title, f"{dark:.3g}"

    @property
    def shown(self) -> "HeatLayer":
        return self.cover if self.cover and self.cover.image is not None else self

    def paint(self, painter: QPainter, to_screen: QTransform, opacity: float) -> None:
        if self.image is not None:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setOpacity(opacity)
            painter.drawImage(to_screen.mapRect(self._area), self.image)
            painter.setOpacity(1)

    def paint_legend(self, painter: QPainter, view: QRect) -> None:
        if self.image is None:
            return
        legend = QRectF(view.right() - 250, view.bottom() - 46, 242, 38)
        painter.fillRect(legend, QColor(0, 0, 0, 190))
        painter.drawImage(legend.adjusted(6, 5, -6, -23), coloured(np.linspace(1, 0, 64)[None]))
        painter.setPen(QColor("white"))
        sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
        for text, side in zip(self._legend, sides, strict=True):
            painter.drawText(legend.adjusted(6, 18, -6, 0), side, text)
