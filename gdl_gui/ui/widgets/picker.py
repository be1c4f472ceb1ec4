"""Choices: a list that explains its entries, and a row of buttons of which one is down."""

from collections.abc import Mapping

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
        for choice, purpose in purposes.items():
            self.addItem(f"{choice}  —  {purpose}", choice)
        self.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, purposes)) + 36)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 40)
        self.currentIndexChanged.connect(lambda: self.setToolTip(self.currentText()))
        self.setToolTip(self.currentText())

    def show_choice(self, choice: str) -> None:
        self.setCurrentIndex(self.findData(choice))

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        option.currentText = self.currentData() or ""
