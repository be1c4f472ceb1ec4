"""A tuple as a row of chips, each in its atom's colour."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.text import tuple_text


def chip_areas(area: QRectF, count: int) -> list[QRectF]:
    """Chips narrow to fit, so that a long tuple is never cut short."""
    step = min(area.height(), area.width() / max(count, 1))
    gap = min(2, step / 5)
    return [
        QRectF(area.left() + number * step, area.top() + 1, step - gap, area.height() - 2)
        for number in range(count)
    ]


def atom_at(area: QRectF, atoms: Sequence[int], point: QPointF) -> int | None:
    pairs = zip(atoms, chip_areas(area, len(atoms)), strict=True)
    return next((atom for atom, chip in pairs if chip.adjusted(-1, -1, 1, 1).contains(point)), None)


def paint_chips(
    painter: QPainter, area: QRectF, atoms: Sequence[int], shared: Collection[int] | None = None
) -> None:
    """Atoms that are not among `shared` are hollow. A chip with room shows its atom's number."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    font = painter.font()
    share = 0.5 if max(atoms, default=0) < 100 else 0.4
    font.setPixelSize(max(1, round(area.height() * share)))
    painter.setFont(font)
    for atom, chip in zip(atoms, chip_areas(area, len(atoms)), strict=True):
        colour, is_solid = theme.atom_colour(atom), shared is None or atom in shared
        painter.setPen(QPen(colour, 1.5))
        painter.setBrush(colour if is_solid else Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(chip.adjusted(0.75, 0.75, -0.75, -0.75), 3, 3)
        if is_solid and chip.width() >= 16:
            painter.setPen(theme.ink_on(colour))
            painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, str(atom))
    painter.restore()


class ChipRow(QWidget):
    # The atom under the pointer, or None once it has left; and the pointer's place on the screen.
    pointed = Signal(object, object)

    def __init__(self, height: int = 22) -> None:
        super().__init__()
        self.atoms: Sequence[int] = ()
        self._pointed: int | None = None
        self.setFixedHeight(height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMouseTracking(True)

    def set_atoms(self, atoms: Sequence[int]) -> None:
        self.atoms = atoms
        self.setAccessibleName(f"Atoms {tuple_text(atoms)}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_chips(painter, QRectF(self.rect()), self.atoms)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (atom := atom_at(QRectF(self.rect()), self.atoms, event.position())) != self._pointed:
            self._pointed = atom
            self.pointed.emit(atom, event.globalPosition().toPoint())

    def leaveEvent(self, event: QEvent) -> None:
        if self._pointed is not None:
            self._pointed = None
            self.pointed.emit(None, None)
