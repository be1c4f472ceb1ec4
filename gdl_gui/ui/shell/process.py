"""Settings of the whole process, which only the program itself may make."""

import gc
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from types import TracebackType

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from gdl_gui.base.allocator import release_free_memory, share_one_heap
from gdl_gui.base.errors import EXPECTED_ERRORS, explain
from gdl_gui.base.places import data_folder, resource
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.text import tell

_MOST_COLLECTED = 20_000


@contextmanager
def as_application(application: QApplication) -> Iterator[None]:
    share_one_heap()
    application.setApplicationName("gdl-gui")
    application.setDesktopFileName("gdl-gui")
    application.setWindowIcon(QIcon(str(resource("icon.svg"))))
    theme.apply(str(preferences.settings().value("theme", "system")))
    previous = sys.excepthook, sys.getswitchinterval()
    sys.excepthook = _show_error
    # The event loop takes the GIL many times an event, and would wait this long for a busy thread each time.
    sys.setswitchinterval(0.0002)
    # A collection on another thread could destroy Qt objects there.
    gc.disable()
    collector = QTimer(interval=200)
    collector.timeout.connect(_collect)
    collector.start()
    trimmer = QTimer(interval=5000)
    trimmer.timeout.connect(trim_memory)
    trimmer.start()
    try:
        yield
    finally:
        collector.stop()
        trimmer.stop()
        gc.enable()
        sys.excepthook = previous[0]
        sys.setswitchinterval(previous[1])


def _collect() -> None:
    """Only what is new: a pass over everything takes longer than a frame may."""
    if gc.get_count()[0] > _MOST_COLLECTED:
        # So many survivors are a job's results. This makes them old without looking at them.
        gc.freeze()
        gc.unfreeze()
    else:
        gc.collect(1 if gc.get_count()[1] >= 4 else 0)


def trim_memory() -> None:
    """After a search it takes 10 to 20 ms. Whoever allocates meanwhile waits too, so never during a drag."""
    if QApplication.mouseButtons() == Qt.MouseButton.NoButton:
        threading.Thread(target=release_free_memory, name="gdl-gui trim").start()


def _show_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, EXPECTED_ERRORS):
        tell(QApplication.activeWindow(), explain(error))
        return
    log = data_folder() / "gdl-gui.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(log, maxBytes=1_000_000, backupCount=1, encoding="utf-8", errors="replace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    handler.handle(logging.makeLogRecord({"msg": "Unexpected error", "exc_info": (kind, error, trace)}))
    handler.close()
    tell(
        QApplication.activeWindow(),
        f"Something went wrong ({kind.__name__}: {error}).\n\n"
        f"Your boxes and labels are saved. The details are in {log}",
    )
