"""Rows and columns of widgets, in which one part takes the spare room."""

from PySide6.QtWidgets import QBoxLayout, QComboBox, QLayout, QWidget

from gdl_gui.ui.widgets.properties import having


def column(*parts: QWidget | QLayout, stretched: int = -1) -> QBoxLayout:
    return _filled(QBoxLayout.Direction.TopToBottom, parts, stretched)


def line(*parts: QWidget | QLayout, stretched: int = -1) -> QBoxLayout:
    return _filled(QBoxLayout.Direction.LeftToRight, parts, stretched)


def _filled(
    direction: QBoxLayout.Direction, parts: tuple[QWidget | QLayout, ...], stretched: int
) -> QBoxLayout:
    layout = having(QBoxLayout(direction), spacing=4)
    for part in parts:
        stretch = int(part is parts[stretched])
        layout.addLayout(part, stretch) if isinstance(part, QLayout) else layout.addWidget(part, stretch)
    return layout


def choice(name: str, *options: str) -> QComboBox:
    box = having(QComboBox(), accessibleName=name, toolTip=name)
    box.addItems(options)
    return box
