"""Drives the real window with mouse and key events."""

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QCursor, QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QInputDialog, QLineEdit, QMessageBox

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
NONE, RIGHT = Qt.MouseButton.NoButton, Qt.MouseButton.RightButton
# Long enough to compile the kernels on a fresh clone.
PATIENCE = 90_000


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    def __getattr__(self, name):
        return getattr(self.window.workspace, name)

    @property
    def canvas(self):
        return self.picture.canvas

    @property
    def grid(self):
        return self.results.grid

    def open(self, path):
        self.window.open_path(path)
        self.settle()

    def settle(self):
        """Until no job runs, and none has been started for longer than the window's timers take."""
        quiet = 0
        while quiet < 7:
            self.qtbot.wait(20)
            quiet = 0 if self._is_busy() else quiet + 1
            self.qtbot.waitUntil(lambda: not self._is_busy(), timeout=PATIENCE)

    def _is_busy(self):
        return bool(self.window.jobs.active() or (self.window.workspace and not self.session.is_idle))

    def enter(self, title):
        """Clicks a workspace's button."""
        QTest.mouseClick(next(one for one in self.toolbar.modes.values() if one.text() == title), LEFT)
        self.settle()

    def show(self, path):
        cards = self.browser.images
        row = [card.region.image.path for card in cards.cards].index(path)
        self.click_card(cards, row)
        self.settle()

    def click_card(self, view, row, modifier=PLAIN):
        index = view.model().index(row, 0)
        view.scrollTo(index)
        QTest.mouseClick(view.viewport(), LEFT, modifier, view.visualRect(index).center())

    def point_at(self, widget):
        """Through the window, since only that tells widgets that the pointer has entered or left them."""
        # Qt asks where the cursor is whenever a widget is shown or hidden.
        QCursor.setPos(widget.mapToGlobal(widget.rect().center()))
        QTest.mouseMove(self.window.windowHandle(), widget.mapTo(self.window, widget.rect().center()))

    def at(self, x, y):
        return self.canvas.to_screen.map(QPointF(x, y)).toPoint()

    def drag(self, start, end, modifier=PLAIN, button=LEFT):
        """Between two points of the picture."""
        first, last = self.at(*start), self.at(*end)
        QTest.mousePress(self.canvas, button, modifier, first)
        for share in (0.5, 1):
            QTest.mouseMove(self.canvas, first + QPoint(last - first) * share)
        QTest.mouseRelease(self.canvas, button, modifier, last)

    def click(self, x, y, button=LEFT):
        """On a point of the picture."""
        self.hover(x, y)
        QTest.mouseClick(self.canvas, button, PLAIN, self.at(x, y))

    def hover(self, x, y):
        place = QPointF(self.at(x, y))
        move = QMouseEvent(QEvent.Type.MouseMove, place, self.canvas.mapToGlobal(place), NONE, NONE, PLAIN)
        QApplication.sendEvent(self.canvas, move)

    def lasso(self, points):
        control, places = Qt.KeyboardModifier.ControlModifier, [self.at(*point) for point in points]
        QTest.mousePress(self.canvas, LEFT, control, places[0])
        for place in places[1:]:
            QTest.mouseMove(self.canvas, place)
        QTest.mouseRelease(self.canvas, LEFT, control, places[-1])

    def type_number(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def draw(self, box, modifier=PLAIN):
        x, y, w, h = box
        self.drag((x, y), (x + w, y + h), modifier)
        self.settle()

    def press(self, key, modifier=PLAIN):
        self.activate()
        QTest.keyClick(self.window.focusWidget() or self.window, key, modifier)

    def activate(self):
        """Shortcuts reach only the active window, and no window manager restores it after a dialog."""
        self.window.activateWindow()
        self.qtbot.waitUntil(lambda: QApplication.activeWindow() is self.window)

    def dialog(self, kind=QDialog):
        def shown():
            return [one for one in self.window.findChildren(kind) if one.isVisible()]

        self.qtbot.waitUntil(lambda: bool(shown()), timeout=PATIENCE)
        return shown()[-1]

    def type_answer(self, text, waits=True):
        dialog = self.dialog(QInputDialog)
        dialog.setTextValue(text)
        QTest.keyClick(dialog, Qt.Key.Key_Return)
        if waits:
            self.settle()

    def choose_path(self, path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.settle()

    def answer(self, button):
        """Presses a message's button, and returns the message."""
        box = self.dialog(QMessageBox)
        text = box.text()
        QTest.mouseClick(next(one for one in box.buttons() if one.text().replace("&", "") == button), LEFT)
        self.settle()
        return text

    def choose(self, menu, *texts):
        """Goes down a menu that is filled as it opens."""
        for text in texts:
            menu.aboutToShow.emit()
            action = next(action for action in menu.actions() if action.text().startswith(text))
            menu = action.menu()
        action.trigger()

    def export(self, what, format, path):
        self.choose(self.window.commands.menus["/export"], what, format)
        self.choose_path(path)

    def drop(self, path):
        data, copy = QMimeData(), Qt.DropAction.CopyAction
        data.setUrls([QUrl.fromLocalFile(path)])
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(self.window, kind(QPointF(300, 300), copy, data, LEFT, PLAIN))
        self.settle()
