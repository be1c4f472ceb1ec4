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
    """Clicks the tab with a title, and returns its panel."""

    def click(title):
        app.enter("Inspect")
        bar = app.panels.tabBar()
        number = [bar.tabText(n) for n in range(bar.count())].index(title)
        QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(number).center())
        app.settle()
        assert app.panels.currentWidget().title == title
        return app.panels.currentWidget()

    return click
