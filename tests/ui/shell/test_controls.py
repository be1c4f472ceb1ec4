"""The status bar, the filters, the cut-off and the layout of a small window."""

import threading

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QProgressBar, QWidget

from gdl_gui.base.progress import Step
from gdl_gui.ui.shell import process
from gdl_gui.ui.shell.jobs import Jobs
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.status import JobStatus
from gdl_gui.ui.widgets import theme
from tests.driving import LEFT, PLAIN
from tests.scenes import BALLS


def test_a_job_started_by_painting_moves_the_bar_only_after_the_paint(qtbot):
    """A bar repaints at once when its value changes, and under X11 a paint inside a paint crashes Qt."""
    events, release = [], threading.Event()

    class Card(QWidget):
        def paintEvent(self, event):
            if "painting" not in events:
                events.append("painting")
                indexing.step = Step("Indexing", 5, 10)
                jobs.start("thumbnails", lambda _: None)
                events.append("painted")

    qtbot.addWidget(card := Card())
    jobs = Jobs(card)
    qtbot.addWidget(status := JobStatus(jobs))
    status.findChild(QProgressBar).valueChanged.connect(lambda value: value == 5 and events.append("bar"))
    indexing = jobs.start("index", lambda _: release.wait(20), title="Indexing")
    card.show()
    qtbot.waitUntil(lambda: len(events) == 3)
    release.set()
    jobs.close()
    assert events == ["painting", "painted", "bar"]


def test_clicking_the_same_cutoff_again_turns_it_back_on(app, folder):
    app.open(folder)
    app.draw(BALLS["a.png"])
    cutoffs = []
    for widget, point in [(app.results.slider, QPoint(90, 30)), (app.results.limit, QPoint(8, 10))] * 2:
        QTest.mouseClick(widget, LEFT, PLAIN, point)
        app.settle()
        cutoffs.append(app.finder.scheduler.cutoff)
    assert cutoffs[0] is not None and cutoffs == [cutoffs[0], None] * 2


def test_any_label_and_any_folder_can_be_a_filter(app, folder):
    (folder / "outer").mkdir()
    (folder / "more").rename(folder / "outer" / "inner")
    app.open(folder)
    for number in range(40):
        app.session.library.draw(folder / "outer/inner/d.png", (5 * number, 0, 30, 30), f"kind {number:02}")
    app.draw(BALLS["a.png"])
    app.choose(app.results.filters.menu(), "Folder", "outer")
    app.settle()
    assert app.finder.query.filters.folder == "outer"
    app.choose(app.results.filters.menu(), "Label", "Another")
    app.type_answer("kind 39")
    assert [hit.region.label for hit in app.grid.hits] == ["kind 39"]


def test_the_welcome_page_follows_a_change_of_theme(app):
    theme.apply("dark")
    app.settle()
    labels = app.window.welcome.findChildren(QLabel)
    assert min(label.palette().windowText().color().lightness() for label in labels) > 200


def test_the_switches_follow_a_change_of_theme(app, folder):
    app.open(folder)
    for choice, is_light in (("dark", False), ("light", True)):
        theme.apply(choice)
        app.settle()
        for button in (app.toolbar.modes[Mode.COUNT], app.results.views.detections):
            assert (button.grab().toImage().pixelColor(4, 4).lightness() > 128) == is_light


def test_every_tab_is_in_sight_in_a_small_window(app, folder):
    app.window.resize(1024, 700)
    app.open(folder)
    app.enter("Inspect")
    bar = app.panels.tabBar()
    assert app.window.width() == 1024 and bar.rect().contains(bar.tabRect(bar.count() - 1))


def test_the_hint_for_labels_and_the_name_of_the_picture_are_not_cut_short(app, folder):
    (folder / "a.png").rename(folder / "a-specimen-0001.png")
    app.open(folder)
    app.show("a-specimen-0001.png")
    for workspace in ("Search", "Inspect"):
        app.enter(workspace)
        assert app.browser.heading.is_whole and app.picture.title.is_whole
    app.picture.title.setText("long " * 40)
    assert not app.picture.title.is_whole


def test_memory_is_trimmed_off_the_windows_thread_and_never_during_a_drag(app, monkeypatch):
    threads = []
    monkeypatch.setattr(process, "release_free_memory", lambda: threads.append(threading.current_thread()))
    for act in (QTest.mousePress, QTest.mouseRelease):
        act(app.window.windowHandle(), LEFT, PLAIN, QPoint(20, 300))
        process.trim_memory()
    app.settle()
    assert len(threads) == 1 and threads[0] is not threading.main_thread()
