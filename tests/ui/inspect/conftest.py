import pytest
from PySide6.QtTest import QTest

from tests.driving import LEFT, PLAIN
from tests.scenes import BALLS


@pytest.fixture
def searched(app, folder):
    """The window, after a search for the first ball."""
    app.open(folder)
    app.show("a.png")
    app.draw(BALLS["a.png"])
    return app


@pytest.fixture
def tab(app):
    """Clicks a view's tab and the button of one of its pages, and returns that page."""

    def click(title, page=None):
        if not app.panels.isVisible():
            app.enter("Inspect")
        bar = app.panels.tabBar()
        number = [bar.tabText(n) for n in range(bar.count())].index(title)
        QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(number).center())
        if page:
            buttons = app.panels.currentWidget().buttons.buttons()
            QTest.mouseClick(next(one for one in buttons if one.text() == page), LEFT)
        app.settle()
        return app.panels.page

    return click
