"""Puts text on screen as text. Qt would otherwise read a label such as <b> as markup."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox, QWidget

from gdl_gui.base.text import printable
from gdl_gui.ui.properties import having

TERMS = {
    "distance": "Geodesic distance between the two regions' matrices: 0 is identical.",
    "tuple": "Tuple (SCT): the dictionary atoms that a region's matrix is built from.",
    "bucket": "Bucket: all regions that have exactly the same tuple.",
    "atom": "Atom: one learned pattern of features that vary together.",
    "beta": "β: the price of each atom used. A higher one gives shorter tuples.",
    "epsilon": "ε: an atom joins the tuple only if its coefficient is above this.",
}


class PlainLabel(QLabel):
    def __init__(self, text: str = "", wraps: bool = False) -> None:
        super().__init__(wordWrap=wraps, textFormat=Qt.TextFormat.PlainText)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText("\n".join(map(printable, text.split("\n"))))


def tooltip(*lines: str) -> str:
    body = "<br>".join(html.escape(printable(line)) for line in lines if line)
    return f"<p style='white-space:pre'>{body}</p>"


def menu_text(text: str) -> str:
    return printable(text).replace("&", "&&")


def tuple_text(atoms: Sequence[int]) -> str:
    return f"⟨{', '.join(map(str, atoms))}⟩"


def _message_box(parent: QWidget | None, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    box = having(QMessageBox(parent), icon=icon, textFormat=Qt.TextFormat.PlainText, windowTitle="gdl-gui")
    box.setText("\n".join(map(printable, text.split("\n"))))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def tell(parent: QWidget | None, text: str) -> None:
    box = _message_box(parent, text, QMessageBox.Icon.Information)
    box.open() if parent else box.exec()


def ask(parent: QWidget, question: str, answers: dict[str, Callable[[], object]]) -> None:
    """Shows a button for each answer, and Cancel."""
    box = _message_box(parent, question, QMessageBox.Icon.Question)
    for text, act in answers.items():
        box.addButton(text, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda _=False, act=act: act())
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.open()
