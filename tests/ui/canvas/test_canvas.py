import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.driving import LEFT, PLAIN
from tests.scenes import BALLS, TILES

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def app(app, folder):
    app.open(folder)
    return app


def saved(app):
    return [region.box for region in app.session.library.regions(windows=False)]


def near(box):
    return pytest.approx(box, abs=1)


def colour_at(app, x, y):
    return app.canvas.grab().toImage().pixelColor(app.at(x, y))


def test_a_box_is_drawn_moved_resized_deleted_and_undone(app):
    app.drag((100, 110), (40, 50))
    app.settle()
    assert saved(app) == [near((40, 50, 60, 60))]
    app.drag((70, 80), (90, 70))
    app.settle()
    assert saved(app) == [near((60, 40, 60, 60))]
    app.drag((120, 100), (400, 130))
    app.settle()
    assert saved(app) == [near((60, 40, 260, 90))] and [one.box for one in app.finder.query.origins] == saved(
        app
    )
    app.press(Qt.Key.Key_Delete)
    assert not saved(app)
    for expected in ((60, 40, 260, 90), (60, 40, 60, 60), (40, 50, 60, 60)):
        app.press(Qt.Key.Key_Z, CONTROL)
        assert saved(app) == [near(expected)]
    app.press(Qt.Key.Key_Z, CONTROL | SHIFT)
    assert saved(app) == [near((60, 40, 60, 60))]


def test_clicking_a_saved_box_searches_and_shift_adds_to_the_query(app):
    app.draw(BALLS["a.png"])
    app.draw(TILES["a.png"], SHIFT)
    assert len(app.finder.query.examples) == 2
    QTest.mouseClick(app.canvas, LEFT, PLAIN, app.at(70, 80))
    app.settle()
    assert [one.box for one in app.finder.query.origins] == [near(BALLS["a.png"])] and len(saved(app)) == 2
    app.press(Qt.Key.Key_Left, Qt.KeyboardModifier.AltModifier)
    app.settle()
    assert len(app.finder.results.query.examples) == 2


def test_boxes_land_on_the_right_pixels_after_zoom_and_pan(app):
    point, scale = QPointF(app.at(70, 80)), app.canvas.scale
    wheel = QWheelEvent(
        point,
        point,
        QPoint(),
        QPoint(0, 360),
        Qt.MouseButton.NoButton,
        PLAIN,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(app.canvas, wheel)
    assert app.canvas.scale > 1.9 * scale and (app.at(70, 80) - point.toPoint()).manhattanLength() <= 2
    app.drag((70, 80), (80, 90), button=Qt.MouseButton.RightButton)
    assert (app.at(70, 80) - point.toPoint()).manhattanLength() > 40 and not saved(app)
    assert colour_at(app, 70.5, 83.5).red() > 200
    app.draw(BALLS["a.png"])
    assert saved(app) == [BALLS["a.png"]]


def test_a_box_by_keyboard_alone(app, qtbot):
    app.press(Qt.Key.Key_B)
    app.settle()
    (first,) = saved(app)
    app.press(Qt.Key.Key_Left)
    app.press(Qt.Key.Key_Down, SHIFT)
    qtbot.waitUntil(lambda: saved(app) != [first])
    app.settle()
    (moved,) = saved(app)
    assert moved.x < first.x and moved.h > first.h and app.finder.query.origins[0].box == moved


def test_escape_abandons_a_drag(app):
    QTest.mousePress(app.canvas, LEFT, PLAIN, app.at(10, 10))
    QTest.mouseMove(app.canvas, app.at(90, 90))
    QTest.keyClick(app.canvas, Qt.Key.Key_Escape)
    QTest.mouseRelease(app.canvas, LEFT, PLAIN, app.at(90, 90))
    assert not saved(app) and app.finder.query is None


def test_the_heat_map_lights_up_the_like_thing(app):
    app.draw(BALLS["a.png"])
    app.show("b.png")
    app.press(Qt.Key.Key_H)
    app.settle()
    app.picture.opacity.setValue(100)
    assert colour_at(app, 230, 160).lightness() > colour_at(app, 120, 100).lightness() + 40
