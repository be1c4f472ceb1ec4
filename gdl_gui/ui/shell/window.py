"""The main window: a welcome page, or the workspace of one library."""

import gc
import importlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from gdl_gui.base.places import resource
from gdl_gui.base.text import printable
from gdl_gui.indexing.choices import MATRIX_SUFFIXES
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.actions import Actions, add_choice
from gdl_gui.ui.shell.jobs import Job, Jobs
from gdl_gui.ui.shell.status import JobStatus
from gdl_gui.ui.shell.welcome import WelcomePage
from gdl_gui.ui.widgets import dialogs, theme
from gdl_gui.ui.widgets.text import ask, tell

if TYPE_CHECKING:
    from gdl_gui.api import Library
    from gdl_gui.ui.shell.workspace import Workspace

# The search that the sample opens with.
SAMPLE_QUERY = ("galaxies-2.jpg", (301, 150, 36, 32))
_SHRINKAGE = 0.01
_AFTER_DELETION_MS = 100


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("gdl-gui")
        self.setAcceptDrops(True)
        self.resize(1340, 860)
        self.resize(self.size().boundedTo(self.screen().availableSize()))
        if geometry := preferences.settings().value("geometry"):
            self.restoreGeometry(geometry)
        self.commands, self.jobs = Actions(self), Jobs(self)
        self.workspace: Workspace | None = None
        self.welcome, self._pages = WelcomePage(self.commands), QStackedWidget()
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(self._pages)
        self.statusBar().addPermanentWidget(JobStatus(self.jobs))
        self.welcome.chosen.connect(self.open_path)
        self.jobs.failed.connect(partial(tell, self))
        self.commands.handle(
            {
                "open": lambda: dialogs.choose_folder(
                    self, "Open a folder of pictures, or a library", self.open_path
                ),
                "import": lambda: dialogs.choose_file(self, "Open matrices", MATRIX_SUFFIXES, self.open_path),
                "sample": self.open_sample,
                "close": self.close_library,
                "quit": self.close,
                "/theme": self._offer_themes,
                "shortcuts": lambda: dialogs.show_table(
                    self, "Shortcuts", ("Where", "Keys", "Action"), self.commands.shortcuts()
                ),
            }
        )
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        # Importing the widgets makes and patches Qt classes, which is safe only on the window's thread.
        self.jobs.start(
            "open",
            lambda _: importlib.import_module("gdl_gui.api"),
            lambda _: importlib.import_module("gdl_gui.ui.shell.workspace"),
        )

    def open_sample(self) -> None:
        self.open_path(resource("sample"), SAMPLE_QUERY)

    def open_path(
        self, path: Path, first_query: tuple[str, tuple[int, ...]] | None = None, shrinkage: float = 0
    ) -> None:
        """A folder of pictures, a library, or a file of matrices."""

        def load(job: Job) -> None:
            from gdl_gui.api import Library

            library = Library.of_anything(path, shrinkage, job)
            self.jobs.posted.emit(
                lambda: library.close() if job.cancelled else self._show(library, first_query)
            )

        def refuse(reason: str) -> None:
            if "not positive definite" in reason and not shrinkage:
                ask(
                    self,
                    reason,
                    {f"Import with shrinkage {_SHRINKAGE}": partial(self.open_path, path, None, _SHRINKAGE)},
                )
            else:
                tell(self, reason)

        self.jobs.start("open", load, failed=refuse, title="Opening", supersedes=True)

    def close_library(self) -> None:
        if self.workspace:
            workspace, self.workspace = self.workspace, None
            workspace.shut_down()
            self._pages.removeWidget(workspace)
            workspace.deleteLater()
            # Its arrays hang on cycles that are too old for the routine collections.
            QTimer.singleShot(_AFTER_DELETION_MS, self, gc.collect)
            self.setWindowTitle("gdl-gui")

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences.settings().setValue("geometry", self.saveGeometry())
        self.hide()
        self.close_library()
        self.jobs.close()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()) or event.mimeData().hasImage():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths and (paths[0].is_dir() or paths[0].suffix.lower() in MATRIX_SUFFIXES or not self.workspace):
            self.open_path(paths[0])
        elif self.workspace:
            self.workspace.search_commands.search_with_dropped(event.mimeData())

    def _show(self, library: "Library", first_query: tuple[str, tuple[int, ...]] | None) -> None:
        from gdl_gui.ui.shell.workspace import Workspace

        self.close_library()
        self.workspace = Workspace(self, self.commands, library, first_query)
        self._pages.setCurrentIndex(self._pages.addWidget(self.workspace))
        folders = library.folders() or [library.path]
        self.setWindowTitle(f"{printable(', '.join(folder.name for folder in folders))} — gdl-gui")
        preferences.remember_library(library.path, ", ".join(map(str, folders)))

    def _offer_themes(self) -> None:
        current = preferences.settings().value("theme", "system")
        for name in ("system", "light", "dark"):
            add_choice(
                self.commands.menus["/theme"], name.title(), partial(self._set_theme, name), name == current
            )

    def _set_theme(self, name: str) -> None:
        preferences.settings().setValue("theme", name)
        theme.apply(name)

    def _follow_system(self) -> None:
        theme.apply(str(preferences.settings().value("theme", "system")))
