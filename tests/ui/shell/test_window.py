import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QSpinBox, QTableView

from gdl_gui.descriptors.semantic import weights
from gdl_gui.indexing import describing
from tests.driving import LEFT, PATIENCE
from tests.scenes import BALLS

SAMPLE_RUN = """
import json, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from gdl_gui.ui.main import main

def look():
    for window in QApplication.topLevelWidgets():
        if (space := getattr(window, "workspace", None)) and space.session.is_idle and space.finder.results:
            print(json.dumps([[hit.region.image.path, hit.sct] for hit in space.finder.results[:10]]))
            window.close()
            QApplication.exit(0)

application = QApplication([])
timer = QTimer(interval=100, timeout=look)
timer.start()
sys.exit(main(["--sample"]))
"""


def test_the_program_opens_the_sample_with_a_search_showing():
    ended = subprocess.run([sys.executable, "-c", SAMPLE_RUN], capture_output=True, check=True, timeout=180)
    paths, tuples = zip(*json.loads(ended.stdout), strict=True)
    assert all(path.startswith("galaxies") for path in paths) and len(set(paths)) > 2 and all(tuples)


def test_the_window_needs_no_numeric_package_to_appear():
    modules = "gdl_gui.ui.main, gdl_gui.ui.shell.window, gdl_gui.ui.shell.process"
    script = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_missing_platform_plugin_names_the_packages():
    command = [sys.executable, "-c", "from gdl_gui.ui.main import main; main([])"]
    ended = subprocess.run(
        command, env=os.environ | {"QT_QPA_PLATFORM": "absent"}, capture_output=True, text=True
    )
    assert ended.returncode == 1 and "libxcb-cursor0" in ended.stderr and "Traceback" not in ended.stderr


def test_a_dropped_folder_opens_and_its_bad_files_are_listed(app, folder):
    (folder / "<i>bad.png").write_bytes(b"")
    app.drop(folder)
    assert len(app.browser.images.cards) == 7 and app.session.image.path == "a.png"
    QTest.mouseClick(app.status.problems, LEFT)
    name, reason = app.dialog().findChild(QTableView).row(0)
    assert name == "<i>bad.png" and "empty" in reason
    app.dialog().close()
    app.show("<i>bad.png")
    assert "empty" in app.canvas.message
    assert all(
        label.textFormat() == Qt.TextFormat.PlainText
        for label in app.window.findChildren(QLabel)
        if "bad" in label.text()
    )
    QTest.keyClicks(app.browser.filter, "MORE")
    assert len(app.browser.images.cards) == 3


def test_a_missing_folder_and_an_empty_one_are_explained(app, tmp_path):
    app.open(tmp_path / "nowhere")
    assert "does not exist" in app.answer("OK")
    (tmp_path / "empty").mkdir()
    app.open(tmp_path / "empty")
    assert "empty holds no files" in app.canvas.message


def test_searching_goes_on_during_training_and_cancel_keeps_the_dictionary(app, folder, qtbot):
    app.open(folder)
    old = app.session.contents.dictionary.key
    for iterations in (100_000, 20):
        app.press(Qt.Key.Key_T, Qt.KeyboardModifier.ControlModifier)
        dialog = app.dialog()
        for field, value in zip(dialog.findChildren(QSpinBox), (24, iterations), strict=True):
            field.setValue(value)
        dialog.accept()
        if iterations > 20:
            qtbot.waitUntil(lambda: len(app.session.jobs.active("train")[0].objectives) > 5, timeout=60_000)
            app.drag((40, 50), (100, 110))
            qtbot.waitUntil(lambda: bool(app.grid.hits), timeout=60_000)
            QTest.mouseClick(app.status.job.cancel, LEFT)
        app.settle()
        assert (app.session.library.dictionary.key == old) == (iterations > 20)
    assert "16×24" in app.ranking.dictionary.text() and max(app.finder.results.sct) < 24


def test_a_dictionary_for_another_descriptor_is_refused(app, folder, tmp_path):
    app.open(folder)
    app.window.commands["save_dictionary"].trigger()
    app.choose_path(tmp_path / "d.npz")
    app.library_commands.use_descriptor("texture")
    app.settle()
    app.window.commands["load_dictionary"].trigger()
    app.choose_path(tmp_path / "d.npz")
    assert "made for the descriptor appearance" in app.answer("OK")


def test_the_model_is_fetched_only_after_consent_and_failure_leaves_all_working(app, folder, monkeypatch):
    calls = []

    def offline(progress):
        calls.append(progress)
        raise weights.InputError("Cannot reach the hub.")

    monkeypatch.setattr(weights, "is_ready", lambda: False)
    monkeypatch.setattr(weights, "download", offline)
    app.open(folder)
    for button, count in (("Cancel", 0), ("Download", 1)):
        app.library_commands.use_descriptor("semantic")
        assert "88 MB" in app.answer(button) and len(calls) == count
    assert app.answer("OK") == "Cannot reach the hub."
    app.draw(BALLS["a.png"])
    assert app.grid.hits and app.toolbar.descriptor.currentData() == "appearance"


def test_singular_matrices_are_shrunk_only_on_request(app, tmp_path):
    np.save(tmp_path / "m.npy", [np.eye(3), np.ones((3, 3)), 2 * np.eye(3)])
    app.open(tmp_path / "m.npy")
    assert app.window.workspace is None and "row 1: not positive definite" in app.answer(
        "Import with shrinkage 0.01"
    )
    assert len(app.browser.images.cards) == 3


def test_a_box_drawn_before_anything_is_indexed_gets_results_while_indexing(app, folder, qtbot, monkeypatch):
    begin, finish, describe = threading.Event(), threading.Event(), describing.describe_file

    def describe_in_turn(task, watch):
        if task.file.name != "a.png":
            assert finish.wait(90)
        assert begin.wait(90)
        return describe(task, watch)

    monkeypatch.setattr(describing, "describe_file", describe_in_turn)
    monkeypatch.setattr(describing, "_COMMIT_SECONDS", 0)
    app.window.open_path(folder)
    qtbot.waitUntil(lambda: bool(app.window.workspace and app.session.picture), timeout=PATIENCE)
    qtbot.waitUntil(lambda: app.session.image.is_usable, timeout=PATIENCE)
    x, y, w, h = BALLS["a.png"]
    app.drag((x, y), (x + w, y + h))
    qtbot.waitUntil(lambda: "as soon as" in app.grid.placeholder, timeout=PATIENCE)
    begin.set()
    qtbot.waitUntil(lambda: bool(app.grid.hits), timeout=PATIENCE)
    assert app.session.jobs.active("index")
    finish.set()
    app.settle()


def test_closing_during_indexing_waits_for_the_jobs(app, folder, qtbot):
    app.window.open_path(folder)
    qtbot.waitUntil(lambda: app.window.workspace is not None, timeout=60_000)
    app.window.close()
    assert not [
        thread for thread in threading.enumerate() if thread.name.startswith(("gdl-gui", "ThreadPool"))
    ]


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_logged_and_shown(app, folder, qapp, home):
    from gdl_gui.ui.shell.process import as_application

    app.open(folder)
    app.activate()
    with as_application(qapp):
        app.session.jobs.start("work", lambda job: 1 / 0)
        assert str(home / "gdl-gui.log") in app.answer("OK")
    assert "ZeroDivisionError" in (home / "gdl-gui.log").read_text()
