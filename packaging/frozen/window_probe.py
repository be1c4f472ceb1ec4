"""Lets the smoke test see into `gdl-gui --sample`.

If GDL_SMOKE_REPORT names a folder, the window goes through its three workspaces, leaves their results and
pictures there, and closes. Otherwise nothing changes.
"""

import json
import os
import sys
import time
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
        for workspace, visit in (("search", search), ("inspect", inspect), ("count", count)):
            yield from visit(window, report)
            window.grab().save(str(Path(folder, f"{workspace}.png")))
        window.commands["search"].trigger()

    def search(window: Window, report: dict[str, Any]) -> Iterator[None]:
        while not (hits := window.workspace.results.grid.hits):
            yield
        report["results"] = [
            {"image": hit.region.image.path, "distance": float(hit.distance)} for hit in hits
        ]

    def count(window: Window, report: dict[str, Any]) -> Iterator[None]:
        window.commands["search"].trigger()
        window.workspace.count_boxes.ask_class = lambda prompt, value, then: then("galaxy")
        window.commands["count_these"].trigger()
        yield
        while window.workspace.tally.shortfall():
            yield
        report["counts"] = {
            image.path: row["galaxy"] for image, row in window.workspace.tally.count.table().items()
        }

    def inspect(window: Window, report: dict[str, Any]) -> Iterator[None]:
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
        if window.workspace and window.workspace.results.grid.hits:
            report.setdefault("first_results", {"at": time.time(), "cpu_seconds": time.process_time()})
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
        timer, report = QTimer(window, interval=100), {}
        timer.timeout.connect(partial(look, window, timer, use(window, report), report))
        timer.start()

    Window.open_sample = open_and_watch
