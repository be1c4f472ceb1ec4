"""The position and raw values of the pixel under the pointer."""

import math

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent

from gdl_gui.descriptors.picture import Picture
from gdl_gui.ui.canvas.picture_view import PictureView
from gdl_gui.ui.widgets.text import Caption


def pixel_text(picture: Picture, names: tuple[str, ...], x: int, y: int) -> str:
    """Empty outside the picture. Without `names`, the values stand alone."""
    if not (0 <= x < picture.width and 0 <= y < picture.height):
        return ""
    samples = picture.as_read(slice(y, y + 1), slice(x, x + 1))[0, 0].tolist()
    values = ["no data" if math.isnan(value) else f"{value:.7g}" for value in samples]
    named = map(" ".join, zip(names, values, strict=True)) if len(names) == len(values) else values
    return f"x {x}, y {y}:  {'  ·  '.join(named)}"


class Readout(Caption):
    """It takes the place of `title` while the pointer is on the picture."""

    def __init__(self, view: PictureView, title: Caption) -> None:
        super().__init__(elide=Qt.TextElideMode.ElideRight)
        self._view, self._title = view, title
        self.hide()
        view.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._show("")
        elif event.type() == QEvent.Type.MouseMove and isinstance(event, QMouseEvent):
            view, point = self._view, self._view.to_picture(event.position())
            x, y = math.floor(point.x()), math.floor(point.y())
            picture, names = view.picture, view.calibration.channel_names
            # A matrix has no display: its false colours are no values.
            self._show(pixel_text(picture, names, x, y) if picture and view.display else "")
        return False

    def _show(self, text: str) -> None:
        self.setText(f" {text}")
        self.setVisible(bool(text))
        self._title.setVisible(not text)
