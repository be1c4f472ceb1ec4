import shutil

import pytest
from PIL import Image, ImageOps
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.widgets.shortening import shortened
from tests.driving import LEFT, PATIENCE
from tests.scenes import BALLS, TILES
from tests.storage.contents import saved

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def listed(app, kind):
    app.browser.kind.setCurrentText(kind)
    return [card.region.image.path for card in app.browser.images.cards]


def press(app, *keys):
    for key in keys:
        app.press(*key) if isinstance(key, tuple) else app.press(key)
        app.settle()


def test_a_labels_crops_are_relabelled_and_deleted_from_the_keyboard(app, quick):
    for name in ("a.png", "b.png", "c.png"):
        quick.draw(name, BALLS[name], "ball")
    quick.draw("a.png", TILES["a.png"], "tile")
    quick.check("b.png")
    app.open(quick.path)
    assert listed(app, "Labelled") == ["a.png", "b.png", "c.png"] and listed(app, "Checked") == ["b.png"]
    labels = app.browser.labels
    QTest.mouseClick(labels.viewport(), LEFT, pos=labels.visualItemRect(labels.item(0)).center())
    app.settle()
    assert len(app.crops.cards.cards) == 3 and not app.results.isVisible()

    app.click_card(app.crops.cards, 0)
    press(app, Key.Key_2, Key.Key_Delete)
    assert [(path, label) for path, _, label in saved(quick)] == [("a.png", "tile")] * 2 + [("c.png", "ball")]
    assert "b.png" in listed(app, "Not labelled")
    app.window.commands["delete_label"].trigger()
    assert "ball" in app.answer("Delete")
    assert app.session.contents.labels == {"tile": 2} and app.results.isVisible()
    press(app, *3 * [(Key.Key_Z, CONTROL)])
    assert app.session.contents.labels == {"ball": 3, "tile": 1}


@pytest.mark.parametrize("selects_all", [False, True])
def test_keys_act_on_a_box_just_drawn_and_not_on_crops_selected_before(app, quick, selects_all):
    ball = quick.draw("a.png", BALLS["a.png"], "ball")
    app.open(quick.path)
    app.browser.label_opened.emit("ball")
    app.settle()
    press(app, (Key.Key_A, CONTROL)) if selects_all else app.click_card(app.crops.cards, 0)
    press(app, Key.Key_A)
    app.draw(TILES["a.png"])
    press(app, Key.Key_Delete)
    assert saved(quick) == [("a.png", ball.box, "ball")]


def test_keys_act_on_a_box_just_drawn_and_not_on_all_the_results(app, library):
    app.open(library.path)
    app.draw(BALLS["a.png"])
    press(app, (Key.Key_A, CONTROL), Key.Key_A)
    app.draw(TILES["a.png"])
    app.press(Key.Key_L)
    app.type_answer("tile")
    assert app.session.contents.labels == {"tile": 1}


def test_review_excludes_a_copy_deletes_a_double_and_takes_a_dismissal_back(app, quick, folder):
    with Image.open(folder / "a.png") as picture:
        ImageOps.mirror(picture).save(folder / "mirror.png")
    quick.index().draw("b.png", (202, 132, 56, 56), "ball")
    quick.draw("b.png", BALLS["b.png"], "ball")
    app.open(quick.path)
    app.enter("Count")
    app.count.setCurrentWidget(panel := app.count.review)
    panel.kind.setCurrentText("Copied pictures")
    app.settle()
    assert panel.table.row(0) == ("mirrored", "mirror.png", "a.png")
    assert app.session.image.path == "mirror.png"
    press(app, Key.Key_X)
    assert not panel.findings and not quick.near_duplicates()
    QTest.mouseClick(panel.dismissed, LEFT)
    QTest.mouseClick(panel.dismiss, LEFT)
    QTest.mouseClick(panel.dismissed, LEFT)
    press(app, Key.Key_Return)
    assert listed(app, "Excluded") == ["mirror.png"] and not panel.findings
    press(app, (Key.Key_Z, CONTROL))
    assert not quick.excluded() and len(panel.findings) == 1

    panel.kind.setCurrentText("Doubled boxes")
    app.settle()
    app.click_card(panel.evidence, 1)
    QTest.mouseClick(panel.mend, LEFT)
    assert saved(quick) == [("b.png", (202, 132, 56, 56), "ball")]


def test_drawing_only_excluding_new_files_and_reopening(app, folder):
    def found():
        return {hit.region.image.path for hit in app.grid.hits}

    app.open(folder)
    assert app.results.offer.isVisible() and "88 MB" in app.results.offer.accept.text()
    QTest.mouseClick(app.results.offer.decline, LEFT)
    app.draw(BALLS["a.png"])
    query = app.finder.query
    app.show("b.png")
    press(app, Key.Key_A)
    app.draw(TILES["b.png"])
    app.press(Key.Key_L)
    app.type_answer("tile")
    assert app.finder.query.id == query.id and app.session.contents.labels == {"tile": 1}
    assert "b.png" in found()
    press(app, Key.Key_E)
    assert "b.png" not in found() and "Excluded" in app.canvas.hint

    shutil.copy(folder / "c.png", folder / "more/new.png")
    app.qtbot.waitUntil(lambda: "more/new.png" in found(), timeout=PATIENCE)
    app.finder.mark(app.grid.hits[:1], True)
    app.enter("Inspect")
    assert app.ranking.measure.closed_text == "your marks"

    app.window.close_library()
    app.open(folder)
    assert (app.session.mode, app.session.image.path) == (Mode.INSPECT, "b.png")
    assert app.finder.query.id == query.id and len(app.finder.query.marks) == 1
    app.enter("Search")
    assert app.grid.hits and not app.results.offer.isVisible()


def test_a_shortened_name_keeps_what_differs():
    for pattern in (
        "plate_{}_stained_with_dapi_at_20x.tif",
        "{}_of_a_long_series.png",
        "a_long_series_of_{}.png",
    ):
        names = [pattern.format(well) for well in ("A01", "A02", "B01", "B110")]
        short = [shortened(name, set(names) - {name}, lambda text: len(text) <= 10) for name in names]
        assert max(map(len, short)) <= 10
        assert all(well in text for well, text in zip(("A01", "A02", "B01", "B110"), short, strict=True))


def test_a_neighbour_with_quite_another_name_does_not_hide_what_differs():
    names = ["000000000575.jpg", "000000000581.jpg", "cropped.jpg", "mirrored_one.jpg"]
    short = [shortened(name, set(names) - {name}, lambda text: len(text) <= 10) for name in names[:2]]
    assert "575" in short[0] and "581" in short[1]
    names = [
        f"{group}_day1_{number}.tif" for group in ("control_group", "treated_mouse") for number in (1, 2)
    ]
    assert len({shortened(name, set(names) - {name}, lambda text: len(text) <= 10) for name in names}) == 4


def test_an_ellipsis_never_stands_for_the_first_character_alone():
    assert shortened("5bb8508ff8ec.png", ["5d2c98fd6fda.png"], lambda text: len(text) <= 10) == "5bb8508ff…"
