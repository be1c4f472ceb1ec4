"""A library of matrices has no pictures and no boxes, and the window never says that it has."""

import re

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QWidget

from gdl_gui.ui.widgets.table import Table
from tests.matrices import clustered_spd

PICTURE_WORDS = re.compile(
    r"\b(box|boxes|images?|pictures?|regions?|crops?|places?|detections)\b", re.IGNORECASE
)


@pytest.fixture
def matrices(app, tmp_path):
    np.savez(tmp_path / "m.npz", covs=clustered_spd(np.random.default_rng(0), 40, 4), labels=["a", "b"] * 20)
    app.open(tmp_path / "m.npz")
    app.click_card(app.browser.images, 0)
    app.settle()
    return app


def entries(menu):
    if hasattr(menu, "aboutToShow"):
        menu.aboutToShow.emit()
    for action in menu.actions():
        if action.isVisible():
            yield action.text().replace("&", "")
            if action.menu() and action.isEnabled():
                yield from entries(action.menu())


def test_menus_buttons_and_tooltips_speak_of_matrices_until_the_library_is_closed(matrices):
    app = matrices
    texts = [*entries(app.window.menuBar()), *entries(app.results.filters.menu()), *app.grid.details(0)]
    for workspace in ("Search", "Count", "Inspect"):
        app.enter(workspace)
        for widget in filter(QWidget.isVisible, app.window.findChildren(QWidget)):
            texts += [widget.toolTip(), widget.text() if isinstance(widget, QAbstractButton) else ""]
    app.press(Qt.Key.Key_F1)
    sheet = app.dialog().findChild(Table)
    rows = [tuple(sheet.row(number)) for number in range(sheet.count)]
    app.dialog().close()
    assert {("Mouse", "Click a matrix", "Find its nearest"), ("View", "]", "Next matrix")} <= set(rows)
    texts += map(" ".join, rows)
    assert "All labelled matrices" in texts and "COCO…" not in texts
    # That page explains with mosaics.
    assert set(filter(PICTURE_WORDS.search, texts)) == {"In pictures"}
    app.window.close_library()
    assert {"Delete the box", "Fit the picture"} <= set(entries(app.window.menuBar()))


def test_deleting_takes_a_label_away_and_keeps_the_matrix(matrices):
    app = matrices
    app.crops.open("b")
    app.settle()
    assert app.crops.title.text() == "b: 20 matrices"
    app.click_card(app.crops.cards, 0)
    app.press(Qt.Key.Key_Delete)
    app.settle()
    assert app.session.contents.labels == {"a": 20, "b": 19}
    app.window.commands["delete_label"].trigger()
    app.answer("Delete")
    assert app.session.contents.labels == {"a": 20}
    app.finder.select(app.session.library.boxes.labelled("a")[3])
    app.window.commands["delete"].trigger()
    app.settle()
    assert app.session.contents.labels == {"a": 19}
    assert app.session.contents.searchable.snapshot.live.sum() == 40
