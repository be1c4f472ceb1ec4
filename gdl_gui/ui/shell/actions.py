"""The one table from which the menus, the shortcuts and the shortcut sheet are made."""

from collections.abc import Callable, Mapping
from itertools import chain

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from gdl_gui.ui.widgets.text import for_matrices

Key = QKeySequence.StandardKey
Handlers = Mapping[str, Callable[[], object]]

# Name, text and shortcut. A name that starts with "/" is a submenu, filled as it opens; None is a separator.
TABLE: dict[str, list[tuple[str, str, str | Key] | None]] = {
    "&File": [
        ("open", "&Open folder or library…", Key.Open),
        ("import", "Open &matrices…", ""),
        ("sample", "Open the sample", ""),
        ("close", "&Close library", Key.Close),
        None,
        ("add_folder", "&Add a folder…", ""),
        ("rescan", "&Rescan", "F5"),
        ("relink", "Find a moved folder…", ""),
        ("forget_missing", "Forget missing pictures that have no boxes", ""),
        ("/density", "Window &density", ""),
        ("problems", "&Problems…", ""),
        None,
        ("/export", "&Export", ""),
        None,
        ("quit", "&Quit", "Ctrl+Q"),
    ],
    "&Edit": [
        ("undo", "&Undo", Key.Undo),
        ("redo", "&Redo", Key.Redo),
        None,
        ("select_all", "Select &all results", Key.SelectAll),
        ("label", "&Label the selection…", "L"),
        ("label_as_suggested", "Give the su&ggested label", "G"),
        *((f"label_{number}", f"Give label {number}", str(number)) for number in range(1, 10)),
        ("label_again", "Give the last label again", "0"),
        ("rename", "Rena&me or merge a label…", "F2"),
        ("delete", "&Delete the box", Key.Delete),
        ("delete_label", "Delete a label and its boxes…", ""),
        None,
        ("only_draw", "Draw &without searching", "A"),
        ("exclude", "&Exclude this picture, or include it again", "E"),
        ("dismiss", "Dismiss a &false alarm in Review", "X"),
    ],
    "&Search": [
        ("search_selected", "From the &selection", "S"),
        ("search_whole", "With the &whole picture", "W"),
        ("new_box", "With a new &box (arrow keys move it, with Shift resize it)", "B"),
        ("search_file", "With a picture &file…", "Ctrl+Shift+O"),
        ("paste", "With the &pasted picture", Key.Paste),
        None,
        ("switch_results", "Switch between &detections and the ranking", "D"),
        ("show_newer", "Show the &newer results; in Count, learn now", "R"),
        ("thorough", "Look through &every picture", ""),
        None,
        ("relevant", "Mark ✓ relevant", "Y"),
        ("irrelevant", "Mark ✗ irrelevant", "N"),
        ("clear_marks", "Clear the marks", ""),
        None,
        ("back", "Back", "Alt+Left"),
        ("forward", "Forward", "Alt+Right"),
        None,
        ("save_search", "Sa&ve this search…", Key.Save),
        ("/saved", "Saved searches", ""),
        ("/marked", "Recently marked", ""),
    ],
    "&Count": [
        ("count_these", "Count what the &search found…", "Ctrl+Return"),
        ("new_class", "&New class…", ""),
        None,
        ("check", "&Check this picture and go to the next", "C"),
        ("uncheck", "&Uncheck this picture", ""),
        ("hide_objects", "&Hide or show the objects", "O"),
        None,
        ("save_recipe", "Save the &recipe…", ""),
        ("use_recipe", "&Apply a recipe…", ""),
        ("drop_recipe", "Stop using the recipe", ""),
    ],
    "&Learn": [
        ("train", "&Train a dictionary…", "Ctrl+T"),
        ("save_dictionary", "Save the dictionary…", ""),
        ("load_dictionary", "Load a dictionary…", ""),
        None,
        ("learn", "&Learn from labels", "Ctrl+L"),
        ("save_metric", "Save the metric…", ""),
        ("load_metric", "Load a metric…", ""),
        ("forget_metric", "Forget the metric", ""),
    ],
    "&View": [
        ("search", "&Search", "Ctrl+1"),
        ("count", "C&ount", "Ctrl+2"),
        ("inspect", "I&nspect", "Ctrl+3"),
        None,
        ("zoom_in", "Zoom &in", Key.ZoomIn),
        ("zoom_out", "Zoom &out", Key.ZoomOut),
        ("fit", "&Fit the picture", "Ctrl+0"),
        ("heat", "&Heat map", "H"),
        ("display", "&Contrast and channels", "Ctrl+Shift+C"),
        ("auto_contrast", "&Auto-contrast", "Ctrl+Shift+A"),
        ("calibrate", "Pi&xel size and channel names…", ""),
        None,
        ("previous_image", "Previous picture", "["),
        ("next_image", "Next picture", "]"),
        None,
        ("next_panel", "Next inspection tab", "F6"),
        ("previous_panel", "Previous inspection tab", "Shift+F6"),
        None,
        ("/theme", "&Theme", ""),
    ],
    "&Help": [("shortcuts", "&Shortcuts", "F1")],
}
# What a library of matrices calls these instead. Those with no text need pictures, and are hidden.
_FOR_MATRICES = {
    "delete": "&Take the label away",
    "delete_label": "Delete a label…",
    "show_newer": "Show the &newer results",
    **dict.fromkeys(("add_folder", "relink", "forget_missing", "/density", "only_draw"), ""),
    **dict.fromkeys(("search_whole", "new_box", "search_file", "paste", "switch_results", "thorough"), ""),
    **dict.fromkeys(("count_these", "check", "uncheck", "hide_objects"), ""),
    **dict.fromkeys(("zoom_in", "zoom_out", "fit", "heat", "display", "auto_contrast", "calibrate"), ""),
}
_MOUSE = {
    "Drag": "Draw a box and search",
    "Shift+drag": "Add a box to the query",
    "Click a box": "Search from it; then drag it or its handles",
    "Click, in Count": "Add a missed object, or remove a false one",
    "Drag, in Count": "Draw a box, or correct one; with Shift, always add",
    "Ctrl+drag, in Count": "Draw an outline",
    "Right-click, in Count": "Select an object, to measure, move or resize it",
    "Click a label": "See its crops",
    "Wheel": "Zoom",
    "Right or middle drag": "Pan",
    "Double-click a result": "Search from it",
    "Drag on the map": "Lasso regions",
    "Right-click a plot": "Save it",
}
_MOUSE_FOR_MATRICES = {"Click a matrix": "Find its nearest"} | {
    gesture: for_matrices(_MOUSE[gesture])
    for gesture in ("Click a label", "Double-click a result", "Drag on the map", "Right-click a plot")
}
# The sheet has one row for the nine labels' keys.
_IN_SHEET = {"label_1": ("1–9", "Give the label with that number")}
_NOT_IN_SHEET = {f"label_{number}" for number in range(2, 10)}


class Actions:
    """An action or submenu is enabled only while something handles it."""

    def __init__(self, window: QMainWindow) -> None:
        self._handlers: dict[str, Callable[[], object]] = {}
        self._actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self._mouse = _MOUSE
        for title, entries in TABLE.items():
            menu = window.menuBar().addMenu(title)
            for entry in entries:
                menu.addSeparator() if entry is None else self._add(menu, *entry)

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def handle(self, handlers: Handlers) -> None:
        self._handlers |= handlers
        for name in handlers:
            self._actions[name].setEnabled(True)

    def release(self, handlers: Handlers) -> None:
        for name in handlers:
            del self._handlers[name]
            self._actions[name].setEnabled(False)

    def word_for(self, holds_matrices: bool) -> None:
        """Words the menus for a library of matrices, or of pictures."""
        self._mouse = _MOUSE_FOR_MATRICES if holds_matrices else _MOUSE
        for name, text, _ in filter(None, chain(*TABLE.values())):
            shown = _FOR_MATRICES.get(name, for_matrices(text)) if holds_matrices else text
            self._actions[name].setText(shown or text)
            self._actions[name].setVisible(bool(shown))

    def shortcuts(self) -> list[tuple[str, str, str]]:
        """The menu, the keys and the action of all that applies to the open library."""
        rows = [("Mouse", *row) for row in self._mouse.items()]
        for title, entries in TABLE.items():
            for name, *_ in filter(None, entries):
                action = self._actions[name]
                keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
                if keys and action.isVisible() and name not in _NOT_IN_SHEET:
                    row = _IN_SHEET.get(name, (keys, action.text().replace("&", "")))
                    rows.append((title.replace("&", ""), *row))
        return rows

    def _add(self, menu: QMenu, name: str, text: str, shortcut: str | Key) -> None:
        if name.startswith("/"):
            self.menus[name] = submenu = QMenu(text, menu)
            action = menu.addMenu(submenu)
            submenu.aboutToShow.connect(submenu.clear)
            submenu.aboutToShow.connect(lambda: self._handlers[name]())
        else:
            action = menu.addAction(text)
            action.setShortcuts(shortcut) if isinstance(shortcut, Key) else action.setShortcut(shortcut)
            action.triggered.connect(lambda: self._handlers[name]())
        action.setEnabled(False)
        self._actions[name] = action


def add_choice(menu: QMenu, text: str, act: Callable[[], object], checked: bool | None = None) -> QAction:
    action = menu.addAction(text)
    action.setCheckable(checked is not None)
    action.setChecked(bool(checked))
    action.triggered.connect(lambda: act())
    return action
