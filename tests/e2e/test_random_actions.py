"""Thousands of seeded random actions, while jobs run, end with no crash, leak or lost edit."""

import random
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QInputDialog

import gdl_gui as gdl
from tests.driving import LEFT, PLAIN

Key, Modifier = Qt.Key, Qt.KeyboardModifier
KEYS = [
    *((key, PLAIN) for key in (Key.Key_Y, Key.Key_N, Key.Key_S, Key.Key_W, Key.Key_B, Key.Key_H, Key.Key_1)),
    *((key, PLAIN) for key in (Key.Key_Delete, Key.Key_Right, Key.Key_BracketLeft, Key.Key_BracketRight)),
    *((key, Modifier.ControlModifier) for key in (Key.Key_Z, Key.Key_Z, Key.Key_0)),
    *((key, Modifier.AltModifier) for key in (Key.Key_Left, Key.Key_Right)),
    (Key.Key_Z, Modifier.ControlModifier | Modifier.ShiftModifier),
    (Key.Key_F6, PLAIN),
    (Key.Key_L, PLAIN),
]


def test_two_thousand_random_actions(app, folder, qtbot):
    chance = random.Random(0)
    app.open(folder)
    session, path, expected = app.session, app.session.library.path, {}
    apply = session.library.store.labels.apply

    def apply_and_model(edits):
        for image, box, label, source in edits:
            expected[image, box] = label if source else None
        return apply(edits)

    session.library.store.labels.apply = apply_and_model

    def anywhere(widget):
        return QPoint(chance.randrange(widget.width()), chance.randrange(widget.height()))

    def click(widget):
        QTest.mouseClick(
            widget, LEFT, chance.choice([PLAIN, PLAIN, Modifier.ShiftModifier]), anywhere(widget)
        )

    def drag():
        app.drag(*((chance.uniform(-20, 340), chance.uniform(-20, 260)) for _ in range(2)))

    def start_a_job():
        chance.choice(
            [
                partial(session.index, descriptor=chance.choice(["appearance", "texture", "objects"])),
                partial(session.index, density=chance.choice(["sparse", "normal"])),
                partial(app.panels.training.train, n_atoms=chance.randrange(20, 60), n_iter=40),
                partial(app.finder.choose, method=chance.choice(["exact", "bucket", "multiprobe", "tree"])),
                app.status.job.cancel.click,
            ]
        )()

    widgets = [app.canvas, app.grid.viewport(), app.browser.images.viewport(), app.results.slider]
    actions = [
        drag,
        lambda: app.press(*chance.choice(KEYS)),
        lambda: click(chance.choice(widgets)),
        start_a_job,
    ]
    widgets_before = len(QApplication.allWidgets())
    for number in range(2000):
        chance.choices(actions, (3, 10, 8, 1))[0]()
        for dialog in (one for one in app.window.findChildren(QDialog) if one.isVisible()):
            if isinstance(dialog, QInputDialog):
                dialog.setTextValue(chance.choice(["<b>", "=1+1", "cell"]))
            dialog.accept()
        qtbot.wait(40 if number % 20 == 0 else 1)
    app.window.commands["rescan"].trigger()
    qtbot.wait(500)
    app.settle()
    for dialog in app.window.findChildren(QDialog):
        dialog.accept()
    qtbot.wait(20)
    assert len(QApplication.allWidgets()) < widgets_before + 50
    app.window.close_library()

    with gdl.Library.open(path) as library:
        stored = {(one.image.id, one.box): one.label for one in library.regions(windows=False)}
    assert stored == {place: label for place, label in expected.items() if label is not None}
    assert len(stored) > 30 and any(stored.values())
