"""Light and dark palettes, and colours that stay apart under colour blindness (Okabe and Ito's)."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from gdl_gui.base.colours import Palette

QUERY = QColor("#e69f00")
HIT = QColor("#56b4e9")
GOOD = QColor("#009e73")
BAD = QColor("#d55e00")
NEUTRAL = QColor("#999999")

_Role = QPalette.ColorRole
# Light, then dark.
_COLOURS = {
    (_Role.Window, _Role.Button, _Role.AlternateBase): ("#f3f4f6", "#3a3e45"),
    (_Role.Base, _Role.ToolTipBase): ("#ffffff", "#1e2024"),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText): ("#1b1f24", "#e8eaed"),
    (_Role.PlaceholderText,): ("#666d77", "#9aa1ab"),
    (_Role.Highlight, _Role.Link, _Role.Accent): ("#0072b2", "#3d9bd4"),
    (_Role.HighlightedText,): ("#ffffff", "#0d1117"),
}


_palette = Palette()


def use_palette(palette: Palette) -> None:
    """That of the open library."""
    global _palette
    _palette = palette


def label_colour(label: str) -> QColor:
    return QColor(_palette.colour(label) if label else "#ffffff")


def atom_colour(atom: int) -> QColor:
    """An atom's colour wherever it appears. Hues step by the golden angle, in four shades."""
    saturation, value = ((0.8, 0.9), (0.9, 0.6), (0.45, 0.95), (0.5, 0.7))[atom % 4]
    return QColor.fromHsvF(atom * 0.381966 % 1, saturation, value)


def ink_on(colour: QColor) -> QColor:
    return QColor(
        "black" if 0.3 * colour.redF() + 0.59 * colour.greenF() + 0.11 * colour.blueF() > 0.45 else "white"
    )


def apply(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    dark = (
        QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        if choice == "system"
        else choice == "dark"
    )
    palette = QPalette(QColor(_COLOURS[_Role.Window, _Role.Button, _Role.AlternateBase][dark]))
    for roles, names in _COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(names[dark]))
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#8a9099"))
    for role in (_Role.Highlight, _Role.Accent):
        # Or a slider that is out of use would look live.
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(("#c3c8cf", "#565b64")[dark]))
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    # A style sheet keeps the colours of the palette that it was set under.
    for widget in QApplication.allWidgets():
        if sheet := widget.styleSheet():
            widget.setStyleSheet("")
            widget.setStyleSheet(sheet)
