"""Labels typed, saved in bulk, undone and renumbered, through the window."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QInputDialog

import gdl_gui as gdl
from gdl_gui.base.errors import InputError
from gdl_gui.labelling.boxes import Boxes
from gdl_gui.ui.shell import editing
from tests.driving import LEFT
from tests.scenes import BALLS, TILES

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
COUNT = 400


def type_in_dialog(app, text):
    dialog = app.dialog(QInputDialog)
    dialog.activateWindow()
    app.qtbot.waitUntil(dialog.isActiveWindow)
    QTest.keyClick(dialog.focusWidget(), Key.Key_A, CONTROL)
    for key in (*text, Key.Key_Return):
        QTest.keyClick(QApplication.activePopupWidget() or dialog.focusWidget(), key)


def label_a_new_box(app, box, text):
    app.draw(box)
    app.press(Key.Key_L)
    app.settle()
    type_in_dialog(app, text)
    app.settle()


@pytest.mark.parametrize("typed", ["cat", "Caterpillar"])
def test_a_typed_label_is_not_completed_into_another(app, folder, typed):
    app.open(folder)
    label_a_new_box(app, BALLS["a.png"], "caterpillar")
    label_a_new_box(app, TILES["a.png"], typed)
    assert app.session.contents.labels == {"caterpillar": 1, typed: 1}
    app.press(Key.Key_Z, CONTROL)
    app.settle()
    assert app.session.contents.labels == {"caterpillar": 1}


def test_labels_keep_their_keys_when_another_is_renamed_or_merged(app, folder):
    app.open(folder)
    for number, name in enumerate(["one", "two", "three"]):
        label_a_new_box(app, (10 + 100 * number, 10, 40, 40), name)
    for new, order in (("first", ["first", "two", "three"]), ("three", ["three", "two"])):
        app.press(Key.Key_F2)
        type_in_dialog(app, new)
        app.settle()
        assert app.browser.label_names == order
    app.draw((10, 150, 40, 40))
    app.press(Key.Key_2)
    app.settle()
    assert app.session.contents.labels == {"three": 2, "two": 2}


def test_labels_keep_their_keys_the_next_day(app, folder):
    app.open(folder)
    for number, name in enumerate(["rare", "common", "common"]):
        label_a_new_box(app, (10 + 100 * number, 10, 40, 40), name)
    app.window.close_library()
    app.open(folder)
    app.show("b.png")
    app.draw(BALLS["b.png"])
    app.press(Key.Key_1)
    app.settle()
    assert app.session.contents.labels == {"rare": 2, "common": 2}


def test_zero_repeats_a_label_that_has_no_number(app, folder):
    app.open(folder)
    for number in range(9):
        app.session.library.draw(folder / "b.png", (20 * number, 0, 15, 15), f"earlier {number}")
    label_a_new_box(app, BALLS["a.png"], "ball")
    app.click_card(app.grid, 0)
    for _ in range(3):
        app.press(Key.Key_0)
    app.settle()
    assert app.browser.label_names[9] == "ball" and app.session.contents.labels["ball"] == 4


def test_enter_accepts_the_box_in_sight_though_the_list_has_changed(app, folder):
    app.open(folder)
    library, panel = app.session.library, app.count.review
    for name in ("a.png", "b.png", "c.png"):
        library.draw(folder / name, BALLS[name], "ball")
        library.draw(folder / name, TILES[name], "tile")
    for name in ("more/d.png", "more/e.png", "more/f.png"):
        library.draw(folder / name, BALLS[name])
    library.catch_up()
    app.enter("Count")
    app.count.setCurrentWidget(panel)
    QTest.keyClick(panel.kind, Key.Key_Down)
    app.settle()
    QTest.keyClick(panel.table, Key.Key_Down)
    above, in_sight, below = (one.region for one in panel.findings)
    library.delete([above])
    app.settle()
    QTest.keyClick(panel.table, Key.Key_Return)
    assert [library.region(one).label for one in (in_sight, below)] == ["ball", ""]


@pytest.fixture
def held(app, tmp_path, monkeypatch):
    """The window while it saves a label for every matrix, which waits for the event that is returned."""
    samples = np.random.default_rng(0).normal(size=(COUNT, 3, 9))
    np.save(tmp_path / "stack.npy", samples @ samples.swapaxes(1, 2))
    app.open(tmp_path / "stack.npy")
    labels, release = app.session.library.store.labels, threading.Event()
    apply = labels.apply

    def apply_when_released(edits):
        assert release.wait(20)
        if edits and edits[0].label == "refused":
            raise InputError("The disk is full.")
        return apply(edits)

    monkeypatch.setattr(labels, "apply", apply_when_released)
    app.enter("Inspect")
    app.panels.setCurrentWidget(app.panels.map)
    app.settle()
    QTest.keyClick(app.panels.map.plot, Key.Key_Return)
    app.settle()
    label_the_lasso(app, "all")
    yield release
    release.set()


def label_the_lasso(app, text):
    QTest.mouseClick(app.panels.map.label, LEFT)
    type_in_dialog(app, text)


def label_one_matrix(app, text):
    app.click_card(app.panels.map.cards, 0)
    app.press(Key.Key_L)
    type_in_dialog(app, text)


def test_edits_and_undoing_keep_their_order_behind_a_large_edit(app, held):
    label_one_matrix(app, "one")
    label_the_lasso(app, "mistake")
    app.press(Key.Key_Z, CONTROL)
    assert app.session.library.store.labels.counts() == {}
    held.set()
    app.settle()
    assert app.session.contents.labels == {"all": COUNT - 1, "one": 1}
    for expected in ({"all": COUNT}, {}):
        app.press(Key.Key_Z, CONTROL)
        app.settle()
        assert app.session.contents.labels == expected
    for _ in range(2):
        app.press(Key.Key_Z, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    app.settle()
    assert app.session.contents.labels == {"all": COUNT - 1, "one": 1}


def test_neither_cancelling_nor_closing_loses_waiting_edits(app, held):
    path = app.session.library.path
    label_one_matrix(app, "one")
    app.qtbot.waitUntil(lambda: app.status.job.text.text().startswith("Saving labels"))
    QTest.mouseClick(app.status.job.cancel, LEFT)
    threading.Timer(0.2, held.set).start()
    app.window.close()
    with gdl.Library.open(path) as library:
        assert library.store.labels.counts() == {"all": COUNT - 1, "one": 1}


def test_an_edit_that_fails_while_closing_is_told(app, held):
    label_the_lasso(app, "refused")
    told = []

    def read_and_dismiss():
        told.append(QApplication.activeModalWidget().text())
        QTest.keyClick(QApplication.activeModalWidget(), Key.Key_Escape)

    threading.Timer(0.2, held.set).start()
    QTimer.singleShot(0, read_and_dismiss)
    app.window.close()
    assert told == ["Your last labels or marks could not be saved. The disk is full."]


def test_an_export_waits_for_edits(app, held, tmp_path):
    threading.Timer(1, held.set).start()
    app.export("All labelled", "Table", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").count(",all") == COUNT


def test_a_large_edit_that_fails_is_told_and_undoes_nothing(app, held):
    label_the_lasso(app, "refused")
    held.set()
    assert app.answer("OK") == "The disk is full."
    app.press(Key.Key_Z, CONTROL)
    app.settle()
    assert app.session.contents.labels == {"all": COUNT}


def test_moving_a_box_during_a_rename_cannot_bring_the_old_label_back(app, folder, monkeypatch):
    app.open(folder)
    label_a_new_box(app, BALLS["a.png"], "old")
    release, renaming = threading.Event(), Boxes.renaming
    monkeypatch.setattr(editing, "_MOST_AT_ONCE", 0)
    monkeypatch.setattr(Boxes, "renaming", lambda *given: release.wait(20) and renaming(*given))
    x, y, w, h = BALLS["a.png"]
    QTest.mouseClick(app.canvas, LEFT, pos=app.at(x + w / 2, y + h / 2))
    app.settle()
    app.press(Key.Key_F2)
    type_in_dialog(app, "new")
    app.drag((x + w / 2, y + h / 2), (x + w / 2 + 9, y + h / 2))
    assert "still being saved" in app.status.message.text()
    release.set()
    app.settle()
    assert app.session.contents.labels == {"new": 1}
