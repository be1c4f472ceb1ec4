import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gdl_gui.regions.boxes import intersection_over_union
from gdl_gui.ui.widgets.thumbnails import to_image
from tests.driving import LEFT, PLAIN
from tests.scenes import BALLS, TILES, scene

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def app(app, folder):
    app.open(folder)
    app.draw(BALLS["a.png"])
    return app


def labelled(app):
    return [(one.image.path, one.label) for one in app.session.library.regions(windows=False) if one.label]


def finds(app, things, count):
    return all(
        intersection_over_union(hit.region.box, things[hit.region.image.path]) > 0.5
        for hit in app.grid.hits[:count]
    )


def test_marks_by_mouse_and_key_rerank_and_undo(app):
    first = [hit.region.id for hit in app.grid.hits]
    QTest.mouseClick(app.grid.viewport(), LEFT, PLAIN, app.grid.button_area(1, True).center().toPoint())
    app.settle()
    assert [mark.region.id for mark in app.finder.query.marked(True)] == [first[1]]
    assert (
        all(hit.score is not None for hit in app.grid.hits)
        and "re-ranked by your marks" in app.status.message.text()
    )
    app.click_card(app.grid, 6)
    rejected = app.grid.hits[6].region.id
    app.press(Qt.Key.Key_N)
    app.settle()
    assert (
        rejected not in [hit.region.id for hit in app.grid.hits] and "1 ✓  1 ✗" in app.results.caption.text()
    )
    app.press(Qt.Key.Key_Z, CONTROL)
    app.press(Qt.Key.Key_Z, CONTROL)
    app.settle()
    assert [hit.region.id for hit in app.grid.hits][:10] == first[:10] and app.grid.hits[0].score is None


def test_many_results_are_labelled_at_once_renamed_and_kept(app, folder):
    app.click_card(app.grid, 0)
    app.click_card(app.grid, 3, SHIFT)
    app.press(Qt.Key.Key_L)
    app.type_answer("<b>ball")
    app.click_card(app.grid, 4)
    app.press(Qt.Key.Key_1)
    app.settle()
    expected = sorted(set(BALLS) - {"a.png"})
    assert (
        labelled(app) == [(name, "<b>ball") for name in expected]
        and "<b>ball  (5)" in app.browser.labels.item(0).text()
    )
    assert app.grid.selected_rows() == [5]
    app.press(Qt.Key.Key_F2)
    app.type_answer("ball")
    key = app.session.contents.dictionary.key
    app.window.close_library()
    app.click_card(app.window.welcome.recent, 0)
    app.settle()
    assert (
        labelled(app) == [(name, "ball") for name in expected] and app.session.contents.dictionary.key == key
    )
    assert app.grid.hits and app.finder.query.origins[0].box == BALLS["a.png"]


def test_a_hit_is_adjusted_in_place_without_losing_the_search(app):
    query = app.finder.query
    app.click_card(app.grid, 0)
    app.settle()
    x, y, w, h = app.canvas.active
    app.drag((x + w, y + h), (x + w + 6, y + h + 6))
    app.settle()
    (hit,) = app.grid.selected_hits()
    assert (
        app.finder.query.examples is query.examples
        and hit.region.source == "drawn"
        and hit.region.box == pytest.approx((x, y, w + 6, h + 6), abs=1)
    )


def test_searching_from_a_result(app):
    app.click_card(app.grid, 2)
    chosen = app.grid.hits[2].region
    app.press(Qt.Key.Key_S)
    app.settle()
    assert app.finder.results.query.origins == [chosen] and finds(app, BALLS, 5)


def test_scrolling_pages_on_and_the_slider_makes_a_set(app):
    app.grid.scrollToBottom()
    app.settle()
    assert len(app.grid.hits) > 50
    slider = app.results.slider
    QTest.mouseClick(slider, LEFT, PLAIN, QPoint(slider.width() // 5, 10))
    app.settle()
    assert (
        len(app.grid.hits) == 5
        and finds(app, BALLS, 5)
        and "6 in 6 pictures, with the query" in app.results.caption.text()
    )
    QTest.mouseClick(app.results.limit, LEFT, PLAIN, QPoint(8, app.results.limit.height() // 2))
    app.settle()
    assert len(app.grid.hits) == 50


def test_filters_and_methods(app):
    app.choose(app.results.filters.menu(), "Folder", "more")
    app.settle()
    assert {hit.region.image.path[:5] for hit in app.grid.hits} == {"more/"}
    QTest.keyClick(app.ranking.method, Qt.Key.Key_Down)
    app.settle()
    assert "nested: a shortlist" in app.status.message.text() and finds(app, BALLS, 3)


def test_switching_the_descriptor_keeps_the_query_the_boxes_and_the_old_arrays(app):
    searchable = app.session.contents.searchable
    for key, side in ((Qt.Key.Key_End, 40), (Qt.Key.Key_Home, 16)):
        QTest.keyClick(app.toolbar.descriptor, key)
        app.settle()
        assert app.finder.results.searchable.searcher.collection.side == side and app.finder.results.sct
    assert app.session.contents.searchable.snapshot.file_name == searchable.snapshot.file_name and finds(
        app, BALLS, 5
    )


def test_a_picture_from_outside_by_paste_and_by_drop(app, tmp_path):
    x, y, w, h = TILES["c.png"]
    QApplication.clipboard().setImage(to_image(scene("c.png")[y : y + h, x : x + w]))
    app.canvas.setFocus()
    app.press(Qt.Key.Key_V, CONTROL)
    app.settle()
    QApplication.clipboard().clear()
    assert app.session.image is None and finds(app, TILES, 6)
    Image.fromarray(scene("b.png")).save(tmp_path / "outside.png")
    app.drop(tmp_path / "outside.png")
    app.draw(BALLS["b.png"])
    assert finds(app, BALLS, 6) and len(app.session.library.regions(windows=False)) == 1


def test_a_search_is_saved_and_run_again(app):
    app.press(Qt.Key.Key_S, CONTROL)
    app.type_answer("a & b")
    app.draw(TILES["a.png"])
    app.choose(app.window.commands.menus["/saved"], "a && b")
    app.settle()
    assert finds(app, BALLS, 5)


def test_undoing_a_mark_returns_to_its_search_and_keeps_the_later_one(app):
    app.click_card(app.grid, 0)
    app.press(Qt.Key.Key_Y)
    app.settle()
    app.click_card(app.grid, 20)
    later = app.grid.hits[20].region
    app.press(Qt.Key.Key_S)
    app.settle()
    app.press(Qt.Key.Key_Z, CONTROL)
    app.settle()
    assert finds(app, BALLS, 5) and not app.finder.query.marks
    app.press(Qt.Key.Key_Right, Qt.KeyboardModifier.AltModifier)
    app.settle()
    assert app.finder.results.query.origins == [later]


def test_a_result_that_has_left_the_list_cannot_be_labelled_unseen(app):
    row = next(row for row, hit in enumerate(app.grid.hits) if hit.region.image.path == "b.png")
    app.click_card(app.grid, row)
    app.settle()
    app.choose(app.results.filters.menu(), "Folder", "more")
    app.settle()
    app.press(Qt.Key.Key_1)
    assert app.finder.selected is None and app.canvas.active is None and "first" in app.status.message.text()
