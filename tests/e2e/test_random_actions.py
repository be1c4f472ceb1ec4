"""Seeded random actions, while jobs run, end with no crash or leak, and with the boxes that they asked for.

The whole script is drawn from the seed before the window opens, and the boxes to expect follow from it alone.
GDL_SEED chooses another script, and GDL_STEPS stops one early. A failure prints the steps.
"""

import os
import random
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QInputDialog

import gdl_gui as gdl
from tests.driving import LEFT, PATIENCE, PLAIN
from tests.scenes import BALLS
from tests.storage.contents import saved

Key, Modifier = Qt.Key, Qt.KeyboardModifier
SEED, STEPS = int(os.environ.get("GDL_SEED", "0")), int(os.environ.get("GDL_STEPS", "800"))
LABELS = ["<b>", "=1+1", "cell", "nucleus", ""]
# Each cell of a grid can hold a large box, and one inside it that overlaps it by more than half.
PLACES = [box for x in (10, 115, 220) for y in (15, 130) for box in ((x, y, 90, 90), (x + 8, y + 12, 66, 66))]
HARMLESS_KEYS = [
    *((key, PLAIN) for key in (Key.Key_S, Key.Key_W, Key.Key_H, Key.Key_F6)),
    *((key, PLAIN) for key in (Key.Key_BracketLeft, Key.Key_BracketRight)),
    *((key, Modifier.AltModifier) for key in (Key.Key_Left, Key.Key_Right)),
    (Key.Key_0, Modifier.ControlModifier),
]
JOBS = [
    *({"descriptor": name} for name in ("appearance", "texture", "objects")),
    *({"density": name} for name in ("sparse", "normal")),
]


def script(chance, count):
    """Each step, with the label of each picture's boxes after it. It knows nothing of the program."""
    steps, boxes, done, undone = [], {}, [], []
    while len(steps) < count:
        place, label = (chance.choice(list(BALLS)), chance.choice(PLACES)), chance.choice(LABELS)
        kind = chance.choices(
            ["draw", "label", "delete", "move", "rename", "undo", "redo", "key", "click", "job"],
            [8, 8, 2, 2, 1, 3, 2, 16, 12, 2],
        )[0]
        step, after = None, None
        if kind == "draw":
            step, after = place, None if place in boxes else boxes | {place: ""}
        elif kind in ("label", "delete", "move") and boxes:
            place = chance.choice(sorted(boxes))
            rest = {other: text for other, text in boxes.items() if other != place}
            target = chance.choice([box for box in PLACES if box[2:] == place[1][2:]])
            if kind == "label":
                step, after = (*place, label), boxes | {place: label}
            elif kind == "delete":
                step, after = place, rest
            elif (place[0], target) not in boxes:
                step, after = (*place, target), rest | {(place[0], target): boxes[place]}
        elif kind == "rename" and label and (olds := sorted(set(boxes.values()) - {"", label})):
            old = chance.choice(olds)
            step, after = (old, label), {one: label if text == old else text for one, text in boxes.items()}
        elif kind in ("undo", "redo") and (source := done if kind == "undo" else undone):
            (undone if kind == "undo" else done).append(boxes)
            step, boxes = (), source.pop()
        elif kind in ("key", "click", "job"):
            step = chance.random(), chance.random(), chance.random()
        if after is not None:
            done, undone, boxes = [*done, boxes], [], after
        if step is not None:
            steps.append(((kind, *step), sorted((*place, text) for place, text in boxes.items())))
    return steps


def one_of(choices, share):
    return choices[int(share * len(choices))]


class Player:
    """Sends each step as mouse and key events. It waits for what a user would, and never for a job."""

    def __init__(self, app):
        self.app, self.wait_until = app, partial(app.qtbot.waitUntil, timeout=PATIENCE)

    def show(self, path):
        app, session = self.app, self.app.session
        self.wait_until(lambda: not session.editor.is_saving)
        app.click_card(app.browser.images, list(BALLS).index(path))
        self.wait_until(lambda: session.image.path == path and app.canvas.picture is not None)
        app.press(Key.Key_0, Modifier.ControlModifier)

    def draw(self, path, box):
        self.show(path)
        x, y, w, h = box
        # With Shift, a drag never takes hold of another box.
        self.app.drag((x, y), (x + w, y + h), Modifier.ShiftModifier)

    def select(self, path, box):
        """Drawing a box again selects it, and must leave its label alone."""
        self.draw(path, box)
        self.app.grid.clearSelection()
        self.app.finder.select(None)
        self.app.canvas.setFocus()

    def answer(self, text):
        dialog = self.app.dialog(QInputDialog)
        dialog.setTextValue(text)
        dialog.accept()

    def label(self, path, box, label):
        self.select(path, box)
        self.app.press(Key.Key_L)
        self.answer(label)

    def delete(self, path, box):
        self.select(path, box)
        self.app.press(Key.Key_Delete)

    def move(self, path, box, target):
        self.select(path, box)
        self.app.drag(*((x + w / 2, y + h / 2) for x, y, w, h in (box, target)))

    def rename(self, old, new):
        app = self.app
        app.activate()
        app.session.refresh()
        self.wait_until(
            lambda: set(app.browser.label_names) == app.session.library.boxes.label_counts().keys()
        )
        app.browser.labels.setCurrentRow(app.browser.label_names.index(old))
        app.press(Key.Key_F2)
        self.answer(new)

    def undo(self):
        self.app.press(Key.Key_Z, Modifier.ControlModifier)

    def redo(self):
        self.app.press(Key.Key_Z, Modifier.ControlModifier | Modifier.ShiftModifier)

    def key(self, share, *_):
        self.app.press(*one_of(HARMLESS_KEYS, share))

    def click(self, share, across, down):
        app = self.app
        widget = one_of(
            [app.canvas, app.grid.viewport(), app.browser.images.viewport(), app.results.slider], share
        )
        point = QPoint(int(across * widget.width()), int(down * widget.height()))
        if widget is not app.grid.viewport():
            QTest.mouseClick(widget, LEFT, PLAIN, point)
        # A card's corner would mark it, and Undo would take that back in place of an edit.
        elif app.grid.hits:
            app.click_card(app.grid, int(down * len(app.grid.hits)))

    def job(self, share, choice, _):
        app = self.app
        jobs = [
            partial(app.session.index, **one_of(JOBS, choice)),
            partial(app.session.index, **one_of(JOBS, choice)),
            partial(app.panels.training.train, n_atoms=one_of(range(20, 60), choice), n_iter=40),
            partial(app.finder.choose, method=one_of(["exact", "bucket", "multiprobe", "tree"], choice)),
            app.status.job.cancel.click,
        ]
        one_of(jobs, share)()


def test_random_actions_leave_the_boxes_that_they_asked_for(app, folder, qtbot):
    steps = script(random.Random(SEED), STEPS)
    app.open(folder)
    player, path = Player(app), app.session.library.path
    widgets_before = len(QApplication.allWidgets())
    for number, ((kind, *details), expected) in enumerate(steps):
        print(f"seed {SEED}, step {number + 1}:", kind, *details)
        getattr(player, kind)(*details)
        qtbot.wait(40 if number % 20 == 0 else 1)
        for dialog in (one for one in app.window.findChildren(QDialog) if one.isVisible()):
            dialog.reject()
        player.wait_until(lambda: not app.session.editor.is_saving)
        assert saved(app.session.library) == expected
    app.window.commands["rescan"].trigger()
    app.settle()
    for dialog in app.window.findChildren(QDialog):
        dialog.reject()
    qtbot.wait(20)
    assert len(QApplication.allWidgets()) < widgets_before + 50
    app.window.close_library()

    with gdl.Library.open(path) as library:
        assert saved(library) == steps[-1][1]
