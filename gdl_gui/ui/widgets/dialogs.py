"""Small dialogs. None blocks: each calls back once the user has answered."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QInputDialog,
    QLabel,
    QWidget,
)

from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import PlainLabel, menu_text

OnPath = Callable[[Path], object]


def _open(dialog: QDialog, title: str) -> None:
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def _pick(dialog: QFileDialog, title: str, chosen: OnPath) -> None:
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    _open(dialog, title)


def choose_folder(parent: QWidget, title: str, chosen: OnPath) -> None:
    _pick(
        QFileDialog(parent, fileMode=QFileDialog.FileMode.Directory, options=QFileDialog.Option.ShowDirsOnly),
        title,
        chosen,
    )


def choose_file(parent: QWidget, title: str, suffixes: Iterable[str], chosen: OnPath) -> None:
    dialog = QFileDialog(parent, fileMode=QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilters(
        [f"Suitable files ({' '.join(f'*{suffix}' for suffix in sorted(suffixes))})", "All files (*)"]
    )
    _pick(dialog, title, chosen)


def choose_target(parent: QWidget, title: str, name: str, chosen: OnPath) -> None:
    """Qt asks before it lets an existing file be chosen."""
    dialog = QFileDialog(
        parent, acceptMode=QFileDialog.AcceptMode.AcceptSave, defaultSuffix=Path(name).suffix[1:]
    )
    dialog.selectFile(name)
    _pick(dialog, title, chosen)


def choose_text(
    parent: QWidget, prompt: str, value: str, offered: Sequence[str], chosen: Callable[[str], object]
) -> QInputDialog:
    dialog = QInputDialog(parent)
    dialog.setLabelText(menu_text(prompt))
    if offered:
        dialog.setComboBoxEditable(True)
        dialog.setComboBoxItems(list(offered))
        for box in dialog.findChildren(QComboBox):
            _offer_without_completing(dialog, box)
    dialog.setTextValue(value)
    for label in dialog.findChildren(QLabel):
        label.setTextFormat(Qt.TextFormat.PlainText)
    dialog.textValueSelected.connect(chosen)
    _open(dialog, "gdl-gui")
    return dialog


def _offer_without_completing(dialog: QDialog, box: QComboBox) -> None:
    """Qt's own completion would turn a typed "cat" into an existing "Cat" or "caterpillar"."""
    completer, field = box.completer(), box.lineEdit()
    assert completer and field
    completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
    completer.setCaseSensitivity(Qt.CaseSensitivity.CaseSensitive)

    def accept_past_the_list() -> None:
        # While the list is open, Enter does not reach the dialog.
        if (popup := completer.popup()) and popup.isVisible():
            popup.hide()
            dialog.accept()

    field.returnPressed.connect(accept_past_the_list)


def show_form(
    parent: QWidget,
    title: str,
    fields: dict[str, QWidget],
    accepted: Callable[[], object] | None = None,
    note: str = "",
) -> QDialog:
    """With nothing to accept, it has only a Close button."""
    dialog, button = QDialog(parent), QDialogButtonBox.StandardButton
    layout = QFormLayout(dialog)
    if note:
        layout.addRow(PlainLabel(note, wraps=True))
    for name, field in fields.items():
        layout.addRow(name, field) if name else layout.addRow(field)
    buttons = QDialogButtonBox(button.Ok | button.Cancel if accepted else button.Close)
    layout.addRow(buttons)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    if accepted:
        dialog.accepted.connect(accepted)
    _open(dialog, title)
    return dialog


def show_table(
    parent: QWidget, title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], note: str = ""
) -> Table:
    table = Table(title, dict.fromkeys(headings, ""), widest_column=360)
    table.setMinimumSize(720, 420)
    table.fill(list(rows))
    show_form(parent, title, {"": table}, note=note)
    return table
