"""Draws the icon in the formats that Windows and macOS want."""

from pathlib import Path

from PIL import Image
from project import ROOT
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

_SIDE = 1024


def draw_icon(target: Path) -> Path:
    """The suffix of `target` chooses the format."""
    image = QImage(_SIDE, _SIDE, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ROOT / "resources" / "icon.svg")).render(painter)
    target.parent.mkdir(parents=True, exist_ok=True)
    Image.frombytes("RGBA", (_SIDE, _SIDE), bytes(image.constBits())).save(target)
    return target
