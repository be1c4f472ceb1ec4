"""Lets the smoke test see into `gdl-gui --sample`.

If GDL_SMOKE_REPORT names a folder, the window leaves its first results and a picture of itself there, and
closes. Otherwise nothing changes.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any


def attach_if_asked() -> None:
    if not (folder := os.environ.get("GDL_SMOKE_REPORT")):
        return
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication, QMessageBox

    from gdl_gui.ui.window import Window

    open_sample = Window.open_sample

    def look(window: Window, timer: QTimer) -> None:
        messages = [box.text() for box in QApplication.topLevelWidgets() if isinstance(box, QMessageBox)]
        settled = window.workspace and window.workspace.session.is_idle and not window.jobs.active()
        hits = window.workspace.results.grid.hits if settled else []
        if not (messages or hits):
            return
        timer.stop()
        report = {
            "messages": messages,
            "has_icon": not window.windowIcon().pixmap(32).isNull(),
            "results": [{"image": hit.region.image.path, "distance": float(hit.distance)} for hit in hits],
        }
        Path(folder, "window.json").write_text(json.dumps(report), encoding="utf-8")
        window.grab().save(str(Path(folder, "window.png")))
        QApplication.closeAllWindows()

    def fail(*error: Any) -> None:
        sys.__excepthook__(*error)
        os._exit(1)

    def open_and_watch(window: Window) -> None:
        # The window's own handler would keep the traceback in a log that the test throws away.
        sys.excepthook = fail
        open_sample(window)
        timer = QTimer(window, interval=250)
        timer.timeout.connect(lambda: look(window, timer))
        timer.start()

    Window.open_sample = open_and_watch
