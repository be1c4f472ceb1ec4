"""Seeded random actions, while jobs run, end with no crash or leak, and with the boxes and marks asked for.

The whole script is drawn from the seed before the window opens, and what to expect follows from it alone.
GDL_SEED chooses another script, and GDL_STEPS stops one early. A failure prints the steps.
"""

import os
import random
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QInputDialog

import gdl_gui as gdl
from gdl_gui.finding.marked_searches import KEPT_SEARCHES
from tests.driving import LEFT, PATIENCE, PLAIN
from tests.scenes import BALLS
from tests.storage.contents import saved

Key, Modifier = Qt.Key, Qt.KeyboardModifier
SEED, STEPS = int(os.environ.get("GDL_SEED", "0")), int(os.environ.get("GDL_STEPS", "300"))
LABELS = ["<b>", "=1+1", "cell", "nucleus", ""]
# Each cell of a grid can hold a large box, and one inside it that overlaps it by more than half.
PLACES = [box for x in (10, 115, 220) for y in (15, 130) for box in ((x, y, 90, 90), (x + 8, y + 12, 66, 66))]
HARMLESS_KEYS = [
    *((key, PLAIN) for key in (Key.Key_S, Key.Key_W, Key.Key_H, Key.Key_F6)),
    *((key, PLAIN) for key in (Key.Key_BracketLeft, Key.Key_BracketRight)),
    *((key, Modifier.AltModifier) for key in (Key.Key_Left, Key.Key_Right)),
    (Key.Key_0, Modifier.ControlModifier),
]
KINDS = {"draw": 8, "label": 8, "delete": 2, "move": 2, "rename": 1, "undo": 3, "redo": 2}
KINDS |= {"key": 16, "click": 12, "job": 2, "search": 1}
JOBS = [
    *({"descriptor": name} for name in ("appearance", "texture", "objects")),
    *({"density": name} for name in ("sparse", "normal")),
]


class Work(NamedTuple):
    # The label of each picture and box.
    boxes: dict
    # Whether each mark is ✓, by the numbers of its search and of the step that made it.
    marks: dict


def edit(chance, kind, boxes):
    """A step's details and the boxes after it. Either is None if there is no such step, or no change."""
    place, label = (chance.choice(list(BALLS)), chance.choice(PLACES)), chance.choice(LABELS)
    if kind == "draw":
        return place, None if place in boxes else boxes | {place: ""}
    if kind == "rename":
        if not label or not (olds := sorted(set(boxes.values()) - {"", label})):
            return None, None
        old = chance.choice(olds)
        return (old, label), {one: label if text == old else text for one, text in boxes.items()}
    if not boxes:
        return None, None
    place = chance.choice(sorted(boxes))
    rest = {other: text for other, text in boxes.items() if other != place}
    target = chance.choice([box for box in PLACES if box[2:] == place[1][2:]])
    if kind == "label":
        return (*place, label), boxes | {place: label}
    if kind == "delete":
        return place, rest
    if (place[0], target) in boxes:
        return None, None
    return (*place, target), rest | {(place[0], target): boxes[place]}


def script(chance, count):
    """Each step, with the work that is saved after it. It knows nothing of the program."""
    steps, now, done, undone, queued = [], Work({}, {}), [], [], []
    # A mark can be undone only while Back can reach its search, so the script leaves older ones alone.
    search, reachable_until = -1, 0
    while len(steps) < count:
        kind = queued.pop() if queued else chance.choices(list(KINDS), list(KINDS.values()))[0]
        step, after = None, None
        if kind in ("draw", "label", "delete", "move", "rename"):
            step, boxes = edit(chance, kind, now.boxes)
            after = None if boxes is None else now._replace(boxes=boxes)
        elif kind == "search" and now.boxes and search + 1 < KEPT_SEARCHES:
            step, search, reachable_until = chance.choice(sorted(now.boxes)), search + 1, len(steps) + 30
            queued = [*chance.choices(["mark", "job", "undo", "redo"], [3, 2, 3, 2], k=6), "mark"]
        elif kind == "mark":
            card, relevant = (search, len(steps)), chance.random() < 0.5
            step, after = (*card, relevant), now._replace(marks=now.marks | {card: relevant})
        elif kind in ("undo", "redo") and (source := done if kind == "undo" else undone):
            changed = {number for (number, _), _ in source[-1].marks.items() ^ now.marks.items()}
            if not changed or (changed == {search} and len(steps) < reachable_until):
                (undone if kind == "undo" else done).append(now)
                step, now = (), source.pop()
        elif kind in ("key", "click", "job"):
            step = chance.random(), chance.random(), chance.random()
            if kind == "key" and one_of(HARMLESS_KEYS, step[0])[0] == Key.Key_Left:
                reachable_until = 0
        if after is not None:
            done, undone, now = [*done, now], [], after
        if step is not None:
            steps.append(((kind, *step), now))
    return steps


def one_of(choices, share):
    return choices[int(share * len(choices))]


class Player:
    """Sends each step as mouse and key events. It waits for what a user would, and never for a job."""

    def __init__(self, app):
        self.app, self.wait_until = app, partial(app.qtbot.waitUntil, timeout=PATIENCE)
        # The id of the region on the card that each mark was aimed at.
        self.regions = {}

    def show(self, path):
        app, session = self.app, self.app.session
        self.wait_until(lambda: not session.editor.is_saving)
        app.click_card(app.browser.images, list(BALLS).index(path))
        self.wait_until(lambda: session.image.path == path and app.canvas.picture is not None)
        app.press(Key.Key_0, Modifier.ControlModifier)
        assert app.canvas.scale >= 1, "The mouse cannot reach every pixel."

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
        # Rounding both ends to the screen's pixels could put the box one of the picture's pixels off.
        x, y, w, h = box
        grip = self.app.canvas.to_picture(QPointF(self.app.at(x + w / 2, y + h / 2)))
        self.app.drag(grip.toTuple(), (grip + QPointF(target[0] - x, target[1] - y)).toTuple())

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

    def search(self, path, box):
        self.draw(path, box)
        self.wait_until(lambda: not self.app.finder.scheduler.is_busy)

    def mark(self, search, step, relevant):
        app, finder = self.app, self.app.finder
        app.activate()
        taken = {region for (number, _), region in self.regions.items() if number == search}

        def free_rows():
            is_shown = finder.results is not None and finder.results.query.id == finder.query.id
            return [row for row, hit in enumerate(app.grid.hits) if is_shown and hit.region.id not in taken]

        # A bucket, or a cut-off, may leave no cards.
        finder.choose(method="exact")
        if finder.scheduler.cutoff is not None:
            finder.set_cutoff(None)
        self.wait_until(lambda: bool(free_rows()))
        row = free_rows()[0]
        self.regions[search, step] = app.grid.hits[row].region.id
        app.click_card(app.grid, row)
        QTest.keyClick(app.grid, Key.Key_Y if relevant else Key.Key_N)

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
        # A card's corner would make a mark that the script does not know of.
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


def assert_saved(library, work, regions):
    found, wanted = saved(library), sorted((*place, text) for place, text in work.boxes.items())
    assert found == wanted, f"missing {set(wanted) - set(found)}, unasked for {set(found) - set(wanted)}"
    if regions is not None:
        by_search = {}
        for mark, relevant in work.marks.items():
            by_search.setdefault(mark[0], []).append((regions[mark], relevant))
        queries = (library.marked_searches.read(one.query_id) for one in library.marked_searches.all())
        kept = [[(mark.region.id, mark.relevant) for mark in query.marks] for query in queries]
        assert sorted(map(sorted, kept)) == sorted(map(sorted, by_search.values()))


def test_random_actions_leave_the_work_that_they_asked_for(app, folder, qtbot):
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
        if checks_marks := kind in ("mark", "undo", "redo"):
            player.wait_until(lambda: not app.session.jobs.active("marks"))
        assert_saved(app.session.library, expected, player.regions if checks_marks else None)
    app.window.commands["rescan"].trigger()
    app.settle()
    for dialog in app.window.findChildren(QDialog):
        dialog.reject()
    qtbot.wait(20)
    assert len(QApplication.allWidgets()) < widgets_before + 50
    app.window.close_library()

    with gdl.Library.open(path) as library:
        assert_saved(library, steps[-1][1], player.regions)
