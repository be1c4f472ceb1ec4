"""The dialog in which a pixel size and channel names are typed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from gdl_gui.base.errors import InputError
from gdl_gui.regions.calibration import UNITS, Calibration
from gdl_gui.regions.records import Image
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import PlainLabel

_NOTE = (
    "What you type wins over what the files say, and one picture's own wins over that of all pictures. "
    "An empty field leaves it to them."
)


class CalibrationForm(QDialog):
    def __init__(self, parent: QWidget, session: Session, image: Image) -> None:
        super().__init__(parent)
        self._session, self._pictures, self._image = session, session.library.pictures, image
        self.setWindowTitle("Pixel size and channel names")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._present = self._pictures.calibration(image)
        self.scope, self.unit, self._problem = QComboBox(), QComboBox(), PlainLabel(wraps=True)
        self.scope.addItems(["All pictures", "This picture only"])
        self.unit.addItems(list(UNITS))
        self.pixel_width, self.pixel_height = QLineEdit(), QLineEdit()
        self.names = [having(QLineEdit(), placeholderText=name) for name in self._present.channel_names]
        size = QHBoxLayout()
        for widget in (self.pixel_width, PlainLabel("×"), self.pixel_height, self.unit):
            size.addWidget(widget)
        for widget, name in ((self.pixel_width, "width"), (self.pixel_height, "height"), (self.unit, "unit")):
            widget.setAccessibleName(f"Pixel {name}")
        fields = QFormLayout(sheet := QWidget())
        fields.addRow("For", self.scope)
        fields.addRow("One pixel is", size)
        for number, field in enumerate(self.names, 1):
            fields.addRow(f"Channel {number}", field)
        scroller = having(
            QScrollArea(), widget=sheet, widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame
        )
        scroller.setMinimumSize(420, min(sheet.sizeHint().height(), 400))
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        layout = QFormLayout(self)
        for row in (PlainLabel(_NOTE, wraps=True), scroller, self._problem, buttons):
            layout.addRow(row)
        self.scope.setCurrentIndex(self._pictures.typed_calibration(image) != Calibration())
        self._show_typed()
        self.scope.currentIndexChanged.connect(self._change_scope)
        self.pixel_width.textChanged.connect(self._hint_height)
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)
        self.open()
        self.pixel_width.setFocus()

    @property
    def _target(self) -> Image | None:
        return self._image if self.scope.currentIndex() else None

    def _change_scope(self) -> None:
        """What has just been typed moves to the new scope."""
        if not any(field.isModified() for field in (self.pixel_width, self.pixel_height, *self.names)):
            self._show_typed()

    def _show_typed(self) -> None:
        typed, present = self._pictures.typed_calibration(self._target), self._present
        width, height = (f"{side:.12g}" for side in typed.pixel_size) if typed.pixel_size else ("", "")
        self.pixel_width.setText(width)
        self.pixel_height.setText("" if height == width else height)
        self.pixel_width.setPlaceholderText(f"{present.pixel_size[0]:.6g}" if present.pixel_size else "width")
        self.unit.setCurrentText(next((one.unit for one in (typed, present) if one.pixel_size), "µm"))
        fits = len(typed.channel_names) == len(self.names)
        for number, field in enumerate(self.names):
            field.setText(typed.channel_names[number] if fits else "")
        self._hint_height()

    def _hint_height(self) -> None:
        size = self._present.pixel_size
        self.pixel_height.setPlaceholderText(
            self.pixel_width.text() or (f"{size[1]:.6g}" if size else "height")
        )

    def _save(self) -> None:
        width, height = self.pixel_width.text().strip(), self.pixel_height.text().strip()
        names = tuple(field.text().strip() for field in self.names)
        kept = self._pictures.typed_calibration(self._target).channel_names
        # Those typed for pictures with another number of channels are not on show here.
        names = kept if len(kept) != len(names) and not any(names) else names
        try:
            size = (self._number(width), self._number(height or width)) if width or height else None
            self._pictures.type_calibration(self._target, Calibration(size, self.unit.currentText(), names))
        except InputError as error:
            self._problem.setText(str(error))
            return
        self._session.refresh()
        self.accept()

    def _number(self, text: str) -> float:
        """With a point, or the decimal mark of the user's language."""
        try:
            return float(text.replace(self.locale().decimalPoint(), "."))
        except ValueError:
            raise InputError("Type the pixel's width as a number, such as 0.325.") from None
