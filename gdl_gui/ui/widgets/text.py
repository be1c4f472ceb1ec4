"""Puts text on screen as text. Qt would otherwise read a label such as <b> as markup."""

import html
import re
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QMessageBox, QSizePolicy, QWidget

from gdl_gui.base.text import printable
from gdl_gui.ui.widgets.properties import having

EXCLUDED_HINT = "Excluded from searches, counts and exports. E includes it again."
TERMS = {
    "confidence": "Confidence: how sure the detector is. Only what you boxed or marked ✓ has 100%.",
    "distance": "Geodesic distance between the two matrices: 0 is identical.",
    "tuple": "Tuple (SCT): the dictionary atoms that a matrix is built from.",
    "bucket": "Exact bucket: all that has exactly the same tuple.",
    "atom": "Atom: one learned pattern of features that vary together.",
    "beta": "β: the price of each atom used. A higher one gives shorter tuples.",
    "epsilon": "ε: an atom joins the tuple only if its coefficient is above this.",
}


_MATRIX_WORDS = {
    **dict.fromkeys(("box", "image", "picture", "region"), "matrix"),
    **dict.fromkeys(("boxes", "crops", "images", "pictures", "regions"), "matrices"),
}
_MATRIX_WORDS |= {word.title(): own.title() for word, own in _MATRIX_WORDS.items()}


class PlainLabel(QLabel):
    def __init__(self, text: str = "", wraps: bool = False) -> None:
        super().__init__(wordWrap=wraps, textFormat=Qt.TextFormat.PlainText)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(_printable_lines(text))


class Caption(PlainLabel):
    """Its text never widens the window. A line that does not fit is elided, and is whole in the tooltip."""

    def __init__(
        self, tip: str = "", wraps: bool = False, elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight
    ) -> None:
        self._tip, self._elide = tip, elide
        super().__init__(wraps=wraps)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)

    def setText(self, text: str) -> None:
        super().setText(text)
        lines = [*text.split("\n"), self._tip]
        self.setToolTip(tooltip(*lines) if any(lines) else "")

    def event(self, event: QEvent) -> bool:
        # A tooltip that only repeats what is in sight is in the way.
        is_needless = event.type() == QEvent.Type.ToolTip and not self._tip and self.is_whole
        return is_needless or super().event(event)

    @property
    def is_whole(self) -> bool:
        """Whether all of the text is in sight."""
        if self.wordWrap():
            return self.heightForWidth(self.width()) <= self.height()
        return self._elided() == self.text()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.wordWrap():
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), self._elided())

    def _elided(self) -> str:
        lines = self.text().split("\n")
        return "\n".join(self.fontMetrics().elidedText(line, self._elide, self.width()) for line in lines)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def tooltip(*lines: str) -> str:
    body = "<br>".join(html.escape(printable(line)) for line in lines if line)
    return f"<p style='white-space:pre'>{body}</p>"


def for_matrices(text: str) -> str:
    """One of the window's own sentences, never a user's text, as a library of matrices says it."""
    return re.sub(r"\w+", lambda word: _MATRIX_WORDS.get(word[0], word[0]), text)


def menu_text(text: str) -> str:
    return printable(text).replace("&", "&&")


def confidence_text(confidence: float) -> str:
    """Rounded down, so that only the user's own word is 100%."""
    return f"{int(100 * confidence)}%"


def tuple_text(atoms: Sequence[int]) -> str:
    return f"⟨{', '.join(map(str, atoms))}⟩"


def _message_box(parent: QWidget | None, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    box = having(QMessageBox(parent), icon=icon, textFormat=Qt.TextFormat.PlainText, windowTitle="gdl-gui")
    box.setText(_printable_lines(text))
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
