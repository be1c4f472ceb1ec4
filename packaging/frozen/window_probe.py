"""Lets the smoke test see into `gdl-gui --sample`.

If GDL_SMOKE_REPORT names a folder, the window leaves its first results and a picture of itself there, shows
each tab, saves its plots, and closes. Otherwise nothing changes.
"""

import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any


def attach_if_asked() -> None:
    if not (folder := os.environ.get("GDL_SMOKE_REPORT")):
        return
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication, QMessageBox

    from gdl_gui.ui.inspect.plot import Plot
    from gdl_gui.ui.shell.window import Window

    open_sample = Window.open_sample

    def complaints() -> list[str]:
        return [box.text() for box in QApplication.topLevelWidgets() if isinstance(box, QMessageBox)]

    def use(window: Window, report: dict[str, Any]) -> Iterator[None]:
        """Each step waits until the window has finished the one before."""
        while not (hits := window.workspace.results.grid.hits):
            yield
        report["results"] = [
            {"image": hit.region.image.path, "distance": float(hit.distance)} for hit in hits
        ]
        window.grab().save(str(Path(folder, "window.png")))
        window.commands["inspect"].trigger()
        tabs = window.workspace.panels
        for page in tabs.pages:
            tabs.setCurrentWidget(page)
            yield
            # Painting is what reaches the plotting code.
            tabs.grab()
            for plot in filter(Plot.isVisible, tabs.findChildren(Plot)):
                for suffix in ("png", "svg"):
                    plot.save(Path(folder, f"plot.{suffix}"))

    def look(window: Window, timer: QTimer, steps: Iterator[None], report: dict[str, Any]) -> None:
        if not (messages := complaints()):
            settled = window.workspace and window.workspace.session.is_idle and not window.jobs.active()
            if not settled or next(steps, "finished") is None:
                return
        timer.stop()
        report |= {"messages": messages, "has_icon": not window.windowIcon().pixmap(32).isNull()}
        Path(folder, "window.json").write_text(json.dumps(report), encoding="utf-8")
        QApplication.closeAllWindows()

    def fail(*error: Any) -> None:
        sys.__excepthook__(*error)
        os._exit(1)

    def open_and_watch(window: Window) -> None:
        # The window's own handler would keep the traceback in a log that the test throws away.
        sys.excepthook = fail
        open_sample(window)
        timer, report = QTimer(window, interval=250), {}
        timer.timeout.connect(partial(look, window, timer, use(window, report), report))
        timer.start()

    Window.open_sample = open_and_watch
