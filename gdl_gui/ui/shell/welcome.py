from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFont, QIcon, QPalette, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QPushButton, QVBoxLayout, QWidget

from gdl_gui.base.places import resource
from gdl_gui.base.text import printable
from gdl_gui.descriptors.semantic.weights import DOWNLOAD_MEGABYTES
from gdl_gui.indexing.choices import MATRIX_SUFFIXES
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.actions import Actions
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import PlainLabel, tooltip


class WelcomePage(QWidget):
    chosen = Signal(object)

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        icon, title = PlainLabel(), PlainLabel("Drag a box. See everything like it.")
        icon.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(88))
        # Not a style sheet, which would keep the colour of the theme it was set in.
        title.setFont(QFont(self.font().family(), 22, QFont.Weight.DemiBold))
        self.note = PlainLabel(
            "Drop a folder of pictures here. It is only read, and nothing leaves this computer."
        )
        self.more = PlainLabel(
            f"For everyday things such as cats or cars, choose Match: semantic "
            f"(one download of {DOWNLOAD_MEGABYTES} MB).\n"
            f"Your own SPD matrices open too, from files that end in {', '.join(sorted(MATRIX_SUFFIXES))}."
        )
        self.more.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.more.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.matrices = QPushButton("Open matrices…")
        self.open, self.sample = QPushButton("Open a folder…", default=True), QPushButton("Try the sample")
        buttons = QHBoxLayout()
        buttons.addStretch()
        for button, name in ((self.open, "open"), (self.sample, "sample"), (self.matrices, "import")):
            button.setMinimumSize(170, 40)
            button.clicked.connect(actions[name].trigger)
            buttons.addWidget(button)
        buttons.addStretch()
        self._heading = PlainLabel("Recent libraries")
        self.recent = having(QListWidget(), accessibleName="Recent libraries")
        self.recent.setFixedSize(520, 170)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemClicked.connect(self._choose)
        self.recent.itemActivated.connect(self._choose)
        self._paths: list[Path] = []
        layout = having(QVBoxLayout(self), spacing=14)
        layout.addStretch()
        for widget in (icon, title, self.note):
            layout.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addLayout(buttons)
        layout.addWidget(self.more)
        layout.addSpacing(12)
        for part in (self._heading, self.recent):
            layout.addWidget(part, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()

    def showEvent(self, event: QShowEvent) -> None:
        libraries = preferences.recent_libraries()
        self._paths = list(libraries)
        self.recent.clear()
        for path, title in libraries.items():
            QListWidgetItem(printable(title), self.recent).setToolTip(tooltip(str(path)))
        self._heading.setVisible(bool(libraries))
        self.recent.setVisible(bool(libraries))

    def _choose(self, item: QListWidgetItem) -> None:
        self.chosen.emit(self._paths[self.recent.row(item)])
