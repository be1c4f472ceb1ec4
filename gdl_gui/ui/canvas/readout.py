"""The position and raw values of the pixel under the pointer."""

import math

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent

from gdl_gui.ui.canvas.picture_view import PictureView
from gdl_gui.ui.widgets.text import Caption


def _pixel_text(view: PictureView, x: int, y: int) -> str:
    """Of the channels that are shown. A matrix has none: its false colours are no values."""
    picture, display = view.picture, view.display
    if not picture or not display or not (0 <= x < picture.width and 0 <= y < picture.height):
        return ""
    names = view.calibration.channel_names
    samples = picture.as_read(slice(y, y + 1), slice(x, x + 1))[0, 0].tolist()
    values = ["no data" if math.isnan(value) else f"{value:.7g}" for value in samples]
    named = map(": ".join, zip(names, values, strict=True)) if len(names) == len(values) else values
    shown = (text for text, channel in zip(named, display, strict=False) if channel.is_shown)
    return "  ·  ".join([f"x {x}, y {y}", *shown])


class Readout(Caption):
    """It takes the place of `title` while the pointer is on the picture."""

    def __init__(self, view: PictureView, title: Caption) -> None:
        super().__init__(elide=Qt.TextElideMode.ElideRight)
        self._view, self._title = view, title
        self.hide()
        view.installEventFilter(self)

    def clear(self) -> None:
        self._show("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.clear()
        elif event.type() == QEvent.Type.MouseMove and isinstance(event, QMouseEvent):
            point = self._view.to_picture(event.position())
            self._show(_pixel_text(self._view, math.floor(point.x()), math.floor(point.y())))
        return False

    def _show(self, text: str) -> None:
        self.setText(f" {text}")
        self.setVisible(bool(text))
        self._title.setVisible(not text)
