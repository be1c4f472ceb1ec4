"""Where the panes lie in each workspace."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.modes import Mode

# The list, the middle and the inspector; then, within the middle, the picture, the results and the count.
_SIZES = {
    Mode.SEARCH: ((204, 1150, 0), (750, 396, 0)),
    Mode.COUNT: ((204, 1150, 0), (800, 0, 346)),
    Mode.INSPECT: ((116, 396, 840), (300, 380, 0)),
}


class Arrangement(QSplitter):
    """Inspect puts the results under the picture, which leaves most of the window to its panels."""

    def __init__(
        self, browser: QWidget, picture: QWidget, results: QWidget, count: QWidget, inspector: QWidget
    ) -> None:
        super().__init__()
        self._results, self._count, self._inspector = results, count, inspector
        self._middle, self._mode = QSplitter(), Mode.SEARCH
        for pane in (picture, results, count):
            self._middle.addWidget(pane)
        for part in (browser, self._middle, inspector):
            self.addWidget(part)
        self._middle.setStretchFactor(0, 1)
        self._lay_out()

    def show_mode(self, mode: Mode) -> None:
        self.remember()
        self._mode = mode
        self._lay_out()

    def remember(self) -> None:
        for name, splitter in self._splitters().items():
            preferences.settings().setValue(name, splitter.saveState())

    def _splitters(self) -> dict[str, QSplitter]:
        return {f"{self._mode.title} panes": self, f"{self._mode.title} middle": self._middle}

    def _lay_out(self) -> None:
        mode, is_inspecting = self._mode, self._mode is Mode.INSPECT
        wanted = {
            self._results: mode is not Mode.COUNT,
            self._count: mode is Mode.COUNT,
            self._inspector: is_inspecting,
        }
        # Hiding comes first, or the window would widen to hold them all.
        for pane in wanted:
            if not wanted[pane]:
                pane.hide()
        self._middle.setOrientation(Qt.Orientation.Vertical if is_inspecting else Qt.Orientation.Horizontal)
        for pane in wanted:
            if wanted[pane] and pane.isHidden():
                pane.show()
        self.setStretchFactor(1, int(not is_inspecting))
        self.setStretchFactor(2, 1)
        for (name, splitter), sizes in zip(self._splitters().items(), _SIZES[mode], strict=True):
            if not ((state := preferences.settings().value(name)) and splitter.restoreState(state)):
                splitter.setSizes(list(sizes))
