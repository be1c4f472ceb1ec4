"""A cut-off in the window: what is shown is what is used, and it stays."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.driving import LEFT, PLAIN
from tests.scenes import BALLS


def test_a_cutoff_is_the_number_shown_and_outlasts_marks_history_and_saving(app, folder):
    def found():
        app.settle()
        return [hit.region.id for hit in app.grid.hits]

    app.open(folder)
    app.draw(BALLS["a.png"])
    slider, field = app.results.slider, app.results.field
    QTest.mouseClick(slider, LEFT, PLAIN, QPoint(slider.width() // 4, 10))
    within, cutoff = found(), float(field.text())
    assert len(within) > 2 and app.finder.results.cutoff == cutoff and len(field.text()) < 7

    app.click_card(app.grid, 1)
    app.press(Qt.Key.Key_N)
    del within[1]
    assert found() == within and app.finder.results.cutoff == cutoff

    app.press(Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    app.type_answer("balls")
    assert [
        hit.region.id for hit in app.session.library.search(app.session.library.saved_search("balls"))
    ] == within
    app.draw((5, 5, 40, 40))
    assert field.text() == ""
    app.press(Qt.Key.Key_Left, Qt.KeyboardModifier.AltModifier)
    assert found() == within and float(field.text()) == cutoff

    for typed in ("0.123456", "far"):
        field.selectAll()
        QTest.keyClicks(field, typed)
        QTest.keyClick(field, Qt.Key.Key_Return)
        assert not found() and field.text() == "0.123456" and app.finder.results.cutoff == 0.123456
