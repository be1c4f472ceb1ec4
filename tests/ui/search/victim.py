"""A window that marks two results of a search in LIBRARY, says which, and waits to be killed."""

import json
import sys
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from gdl_gui.ui.shell.window import Window
from tests.driving import Driver
from tests.scenes import BALLS


def main(path):
    application, window, made = QApplication([]), Window(), []
    qt_api.set_qt_api("pyside6")
    window.show()
    app = Driver(QtBot(None), window)
    app.open(Path(path))
    app.draw(BALLS["a.png"])
    for row, key in ((0, Qt.Key.Key_Y), (6, Qt.Key.Key_N)):
        app.click_card(app.grid, row)
        made.append((app.grid.hits[row].region.id, key == Qt.Key.Key_Y))
        app.press(key)
        app.settle()
    print(json.dumps(made), flush=True)
    application.exec()


if __name__ == "__main__":
    main(sys.argv[1])
