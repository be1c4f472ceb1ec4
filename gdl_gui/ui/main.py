"""gdl-gui: starts Qt and shows the window before anything numeric is imported."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gdl_gui.base.threads import keep_blas_serial

_NO_QT = """gdl-gui cannot open a window: {cause}
It needs a desktop session (gdl-cli does not), and Qt's system libraries:
  Debian, Ubuntu: sudo apt install libegl1 libgl1 libdbus-1-3 libfontconfig1 libglib2.0-0 \\
      libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
  Fedora: sudo dnf install mesa-libEGL libxkbcommon-x11 xcb-util-cursor xcb-util-wm xcb-util-keysyms"""


def _give_up(cause: str) -> None:
    print(_NO_QT.format(cause=cause), file=sys.stderr, flush=True)
    # Qt would abort as soon as its message handler returned.
    os._exit(1)


def _application() -> Any:
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        _give_up(str(error))
    heard: list[str] = []

    def listen(kind: QtMsgType, _: object, text: str) -> None:
        heard.append(text)
        if kind == QtMsgType.QtFatalMsg:
            _give_up(heard[0].strip())

    previous = qInstallMessageHandler(listen)
    application = QApplication.instance() or QApplication(sys.argv[:1])
    qInstallMessageHandler(previous)
    return application


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gdl-gui", description="Drag a box, and see every region like it.")
    parser.add_argument(
        "path", nargs="?", type=Path, help="a folder of images, a library, or a file of matrices"
    )
    parser.add_argument(
        "--sample", action="store_true", help="open the bundled pictures with a search showing"
    )
    options = parser.parse_args(arguments)
    keep_blas_serial()
    application = _application()

    from gdl_gui.ui.shell.process import as_application
    from gdl_gui.ui.shell.window import Window

    with as_application(application):
        window = Window()
        window.show()
        if options.sample:
            window.open_sample()
        elif options.path:
            window.open_path(options.path)
        return application.exec()
