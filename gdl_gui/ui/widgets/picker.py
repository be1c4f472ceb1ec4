"""Choices: a list that explains its entries, and a row of buttons of which one is down."""

from collections.abc import Mapping
from typing import cast

from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QComboBox, QStyleOptionComboBox

SWITCH_STYLE = """
QToolButton { border: 1px solid palette(mid); padding: 3px 8px; background: palette(base); }
QToolButton:checked { background: palette(highlight); color: palette(highlighted-text); }
QToolButton:focus { border-color: palette(text); }
"""


class Picker(QComboBox):
    """Its list says in a line what each choice is for; closed, it shows the name alone."""

    def __init__(self, name: str, purposes: Mapping[str, str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._instead = ""
        for choice, purpose in purposes.items():
            self.addItem(f"{choice}  —  {purpose}", choice)
        self.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, purposes)) + 36)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 40)
        self.currentIndexChanged.connect(lambda: self.setToolTip(self.currentText()))
        self.setToolTip(self.currentText())

    def set_apart(self, first: str, heading: str) -> None:
        """Puts a line and a heading above the choice `first`."""
        self.insertItem(row := self.findData(first), heading)
        cast(QStandardItemModel, self.model()).item(row).setEnabled(False)
        self.insertSeparator(row)

    def show_choice(self, choice: str, instead: str = "") -> None:
        """Closed, it says `instead`, if something has overruled the choice."""
        self._instead = instead
        self.setCurrentIndex(self.findData(choice))
        self.setFixedWidth(max(self.width(), self.fontMetrics().horizontalAdvance(instead) + 36))
        self.update()

    @property
    def closed_text(self) -> str:
        return self._instead or self.currentData() or ""

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        option.currentText = self.closed_text
