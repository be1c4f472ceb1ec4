"""Rows and columns of widgets, in which one part takes the spare room, or all by `shares`."""

from collections.abc import Sequence

from PySide6.QtWidgets import QBoxLayout, QComboBox, QLayout, QWidget

from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption


def column(*parts: QWidget | QLayout, stretched: int = -1, shares: Sequence[int] = ()) -> QBoxLayout:
    return _filled(QBoxLayout.Direction.TopToBottom, parts, stretched, shares)


def line(*parts: QWidget | QLayout, stretched: int = -1, shares: Sequence[int] = ()) -> QBoxLayout:
    return _filled(QBoxLayout.Direction.LeftToRight, parts, stretched, shares)


def _filled(
    direction: QBoxLayout.Direction, parts: Sequence[QWidget | QLayout], stretched: int, shares: Sequence[int]
) -> QBoxLayout:
    layout = having(QBoxLayout(direction), spacing=4)
    for number, part in enumerate(parts):
        stretch = shares[number] if shares else int(part is parts[stretched])
        layout.addLayout(part, stretch) if isinstance(part, QLayout) else layout.addWidget(part, stretch)
    return layout


def headline() -> Caption:
    """For the plain sentence with which a page begins."""
    label = having(Caption(wraps=True), margin=4)
    font = label.font()
    font.setPointSizeF(1.12 * font.pointSizeF())
    return having(label, font=font)


def choice(name: str, *options: str) -> QComboBox:
    box = having(QComboBox(), accessibleName=name, toolTip=name)
    box.addItems(options)
    return box
