"""How the window feels: its launches, searches in a large library, and its memory over a long day."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import gdl_gui as gdl
from gdl_gui.counting.rules import Rules
from gdl_gui.regions.boxes import Box
from tests.benchmarks.measuring import Table

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

LAUNCH = """
import sys, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from gdl_gui.ui.main import main

def look():
    for window in (one for one in QApplication.topLevelWidgets() if hasattr(one, "workspace")):
        space = window.workspace
        results = space and space.finder.stages.newest and space.finder.stages.newest.results
        for stage, reached in enumerate((window.isVisible(), results, results and results.are_detections)):
            if reached and stage == len(times):
                times.append(time.time())
        if len(times) == 3:
            print(*times)
            window.close()
            QApplication.exit(0)

times, application = [], QApplication([])
timer = QTimer(interval=10, timeout=look)
timer.start()
main(["--sample"])
"""


def _launches(scratch):
    table = Table("gdl-gui --sample", "s to the window", "s to the ranking", "s to detections")
    environment = os.environ | {
        "GDL_HOME": str(scratch / "home"),
        "NUMBA_CACHE_DIR": str(scratch / "kernels"),
    }
    for name in ("first launch, nothing compiled or indexed", "second", "third"):
        start = time.time()
        ended = subprocess.run(
            [sys.executable, "-c", LAUNCH], env=environment, capture_output=True, check=True
        )
        table.row(name, *(float(moment) - start for moment in ended.stdout.split()))


def measure(data, scratch):
    _launches(scratch)
    with gdl.Library(scratch / "large") as library:
        library.index(data / "cells", data / "objects", data / "textures", data / "faces")
        cells = [one for one in library.regions(windows=False) if one.label in ("WBC", "RBC")][::83][:26]
    searches(scratch / "large", [(cell.image, np.add(cell.box, (1, 1, -2, -2)).tolist()) for cell in cells])


def until(condition):
    from PySide6.QtCore import QEventLoop, QTimer

    loop, poll = QEventLoop(), QTimer(interval=1)
    poll.timeout.connect(lambda: condition() and loop.quit())
    poll.start()
    loop.exec()
    poll.timeout.disconnect()


@contextmanager
def _window_on(library):
    os.environ["GDL_HOME"] = str(library.parent / "home")
    from PySide6.QtWidgets import QApplication

    from gdl_gui.ui.shell.process import as_application
    from gdl_gui.ui.shell.window import Window

    with as_application(QApplication.instance() or QApplication([])):
        window = Window()
        window.show()
        window.open_path(library)
        until(lambda: window.workspace and window.workspace.session.is_idle)
        yield window
        window.close()


def _rest(seconds):
    end = time.perf_counter() + seconds
    until(lambda: time.perf_counter() > end)


def _resident_megabytes():
    """Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def memory(data, scratch, rankings=500, detections=24, descriptor="appearance"):
    """Each search draws another box. Every fifth ranking is marked, and so is run twice."""
    with gdl.Library(scratch / "cells") as library:
        pictures = sorted((data / "cells").rglob("*.jpg"))[:16]
        (scratch / "pictures").mkdir()
        for picture in pictures:
            (scratch / "pictures" / picture.name).write_bytes(picture.read_bytes())
        images = library.index(scratch / "pictures", descriptor=descriptor).images()
    random, table = np.random.default_rng(0), Table("Searches", "showing", "MB resident")
    with _window_on(scratch / "cells") as window:
        space = window.workspace
        session, finder = space.session, space.finder
        for name, count, step in (("the ranking", rankings, 50), ("detections", detections, 4)):
            finder.scheduler.prefer_detections(name == "detections")
            for number in range(1, count + 1):
                image, side = images[number % len(images)], int(random.integers(70, 140))
                session.show_image(image)
                until(lambda: session.is_idle)
                corner = random.integers(0, (image.width - side, image.height - side)).tolist()
                space.search_boxes.draw(Box(*corner, side, side))
                until(lambda: session.is_idle)
                if number % 5 == 0 and not finder.scheduler.is_detecting:
                    finder.mark(space.results.grid.hits[3:4], True)
                if number % step == 0:
                    # At rest, as when the user looks at the results.
                    _rest(5.5)
                    table.row(str(number), name, _resident_megabytes())


def crowd(data, scratch):
    """One picture with 10,000 counted discs: the processor time that each act takes the window's thread."""
    from PySide6.QtCore import QPointF

    from gdl_gui.ui.shell.modes import Mode

    random, pixels = np.random.default_rng(0), np.full((3000, 3000, 3), 40, np.uint8)
    centres = 15 + 30 * np.argwhere(np.ones((100, 100))) + random.integers(-2, 3, (10_000, 2))
    for centre in centres.tolist():
        cv2.circle(pixels, centre, 10, (200, 160, 90), -1, cv2.LINE_AA)
    (scratch / "pictures").mkdir()
    cv2.imwrite(scratch / "pictures/discs.png", pixels + random.integers(0, 9, pixels.shape, np.uint8))
    with gdl.Library(scratch / "crowd") as library:
        library.index(scratch / "pictures").draw("discs.png", (*centres[505] - 11, 22, 22), "disc")
        library.counter.set_rules(Rules(("disc",)))
    with _window_on(scratch / "crowd") as window:
        space = window.workspace
        session, canvas = space.session, space.picture.canvas
        session.enter(Mode.COUNT)
        until(lambda: canvas.objects.shapes and not space.tally.shortfall() and session.is_idle)
        table = Table(f"ms with {len(space.count_boxes.objects):,} objects", "median", "worst")
        doomed = iter(centres[5040:])

        def row(name, act):
            spent = []
            for number in range(6):
                start = time.thread_time()
                act(number)
                canvas.repaint()
                spent.append(1000 * (time.thread_time() - start))
                until(lambda: session.is_idle)
            table.row(name, np.median(spent), max(spent))

        for name, zoom in (("all in sight", 1), ("zoomed 2×", 2), ("zoomed 4×", 2), ("zoomed 8×", 2)):
            canvas.zoom(zoom)
            row(f"zooming, {name}", lambda number: canvas.zoom(1.02 ** (-1) ** number))
            row(f"a click, {name}", lambda _: canvas.tapped.emit(QPointF(*next(doomed)), False))
        rules = space.tally.count.rules
        row(
            "dragging the threshold", lambda n: space.tally.try_rules(replace(rules, thresholds=0.3 + n / 50))
        )


def run(data, parts):
    for part in (crowd, measure, memory):
        if not parts or part.__name__ in parts:
            with tempfile.TemporaryDirectory() as scratch:
                part(data, Path(scratch))


def searches(library, queries):
    """Half the (image, box) are drawn and marked, and half wait for detections. Each first one warms up."""
    from PySide6.QtCore import Qt, QTimer

    ticks = []
    with _window_on(library) as window:
        session, finder, grid = (
            window.workspace.session,
            window.workspace.finder,
            window.workspace.results.grid,
        )
        heartbeat = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        heartbeat.timeout.connect(lambda: ticks.append(time.perf_counter()))
        shown = []
        finder.results_changed.connect(lambda: shown.append(time.perf_counter()))

        def timed(act):
            shown.clear()
            ticks.clear()
            heartbeat.start()
            start = time.perf_counter()
            act()
            until(lambda: shown and all(session.thumbnails.get(hit.region) for hit in grid.hits[:16]))
            pictured = time.perf_counter()
            until(lambda: session.is_idle)
            heartbeat.stop()
            return 1000 * np.array(
                [shown[0] - start, pictured - start, shown[1] - start, np.diff(ticks).max()]
            )

        def timed_detections(box):
            shown.clear()
            ticks.clear()
            heartbeat.start()
            before, start = finder.stages.newest, time.perf_counter()
            window.workspace.search_boxes.draw(box)
            until(lambda: finder.stages.newest is not before and finder.stages.newest.results.are_detections)
            drafted = time.perf_counter()
            until(lambda: finder.query.trained)
            trained = time.perf_counter()
            # In a large library the rest takes minutes, so it is stopped after a few seconds.
            until(lambda: not finder.scheduler.is_busy or time.perf_counter() > trained + 5)
            heartbeat.stop()
            session.jobs.cancel("detect")
            return 1000 * np.array([shown[0] - start, drafted - start, trained - start, np.diff(ticks).max()])

        finder.scheduler.prefer_detections(False)
        rows = {"releasing a box": [], "marking a result": []}
        for image, box in queries[::2]:
            session.show_image(image)
            until(lambda: session.is_idle)
            rows["releasing a box"].append(timed(partial(window.workspace.search_boxes.draw, Box(*box))))
            rows["marking a result"].append(timed(partial(finder.mark, grid.hits[3:4], True)))
        headings = "to the ranking", "with 16 thumbnails", "to fitted boxes", "longest pause", "worst pause"
        regions = session.contents.searchable.snapshot.live.sum()
        table = Table(f"Median ms, {regions:,} regions", *headings)
        for name, figures in rows.items():
            table.row(name, *np.median(figures[1:], axis=0), np.max(figures[1:], axis=0)[3])
        finder.scheduler.prefer_detections(True)
        session.jobs.cancel("search")
        figures = []
        for image, box in queries[1::2]:
            session.show_image(image)
            until(lambda: session.is_idle)
            figures.append(timed_detections(Box(*box)))
        headings = "to the ranking", "to the open picture's detections", "to the trained detector's"
        table = Table("Median ms, with detections", *headings, "longest pause", "worst pause")
        table.row("releasing a box", *np.median(figures[1:], axis=0), np.max(figures[1:], axis=0)[3])
