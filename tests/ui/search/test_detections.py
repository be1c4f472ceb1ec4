"""Detections in the window, on crowded pictures."""

import csv
import threading

import cv2
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gdl_gui.base.progress import Pace, Step
from gdl_gui.finding import pipeline
from gdl_gui.finding.results import Stage
from gdl_gui.indexing import describing
from gdl_gui.regions.boxes import intersection_over_union
from gdl_gui.ui.canvas import canvas
from gdl_gui.ui.shell import preferences
from tests.driving import LEFT, PATIENCE, PLAIN
from tests.scenes import TILES, ground, scene

COUNTS = {"a.png": 40, "b.png": 4, "more/c.png": 24}
SIDE = 28


def places(name):
    chance = np.random.default_rng(COUNTS[name])
    cells = [(12 + 38 * (n % 8), 10 + 38 * (n // 8)) for n in chance.permutation(48)[: COUNTS[name]]]
    return [(*(cell + chance.integers(-4, 5, 2)).tolist(), SIDE, SIDE) for cell in cells]


class Gate:
    """Lets the stages of `find` through one at a time, and counts how often a detector is fully trained."""

    def __init__(self, app, monkeypatch):
        self.app, self.trainings, self.is_open, self._passes = app, 0, False, threading.Semaphore(0)
        find, train = app.session.library.find_in_stages, pipeline.train_classes

        def gated(*arguments, progress, **options):
            for results in find(*arguments, progress=progress, **options):
                while not self.is_open and not self._passes.acquire(timeout=0.01):
                    progress(Step("Waiting"))
                yield results

        def counted(*arguments, is_draft=False):
            self.trainings += not is_draft
            return train(*arguments, is_draft=is_draft)

        monkeypatch.setattr(app.session.library, "find_in_stages", gated)
        monkeypatch.setattr(pipeline, "train_classes", counted)
        monkeypatch.setattr(Pace, "is_due", True)

    def let_one(self):
        before = self.app.finder.stages.newest
        self._passes.release()
        self.app.qtbot.waitUntil(lambda: self.app.finder.stages.newest is not before, timeout=PATIENCE)

    def let_all(self):
        self.is_open = True
        self.app.settle()


@pytest.fixture
def app(app, tmp_path):
    for name in COUNTS:
        pixels = ground(COUNTS[name])
        for x, y, _, _ in places(name):
            for radius, colour in ((12, (170, 40, 70)), (5, (240, 200, 210))):
                cv2.circle(pixels, (x + SIDE // 2, y + SIDE // 2), radius, colour, -1, cv2.LINE_AA)
        (file := tmp_path / "crowd" / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(file)
    preferences.settings().remove("results")
    app.open(tmp_path / "crowd")
    yield app
    app.point_at(app.window.statusBar())


@pytest.fixture
def gate(app, monkeypatch):
    return Gate(app, monkeypatch)


def box_one(app, name="a.png"):
    """Until the ranking is on show."""
    app.show(name)
    x, y, w, h = places(name)[0]
    app.drag((x, y), (x + w, y + h))
    app.qtbot.waitUntil(lambda: bool(app.grid.hits), timeout=PATIENCE)


def cards(app):
    return [hit.region.id for hit in app.grid.hits]


def counts(app):
    return {image.path: count for image, count in app.finder.results.counts().items()}


def test_the_ranking_comes_first_and_then_every_detection(app, gate, monkeypatch):
    box_one(app, "b.png")
    ranking = cards(app)
    assert app.finder.results.stage is Stage.INDEXED and "Nearest regions" in app.results.caption.text()
    assert app.results.caption.is_whole
    for _ in range(2):
        gate.let_one()
        drawn = [outline.box for outline in app.canvas.frames]
        assert intersection_over_union(np.array(places("b.png"))[:, None], drawn).max(axis=1).min() > 0.6
        assert cards(app) == ranking and "so far" in app.results.caption.text()
    gate.let_all()
    assert counts(app) == COUNTS and "68 in 3 pictures, with the query" in app.results.caption.text()
    assert app.grid.cards[0].heading == "100% · d 0.000" and all(hit.sct for hit in app.grid.hits)
    assert sorted(app.browser.images.counts.values()) == sorted(COUNTS.values())
    app.enter("Inspect")
    app.panels.setCurrentWidget(app.panels.why)
    app.settle()
    assert "best result is nearer to the query" in app.panels.why.summary.text()

    app.show("a.png")
    app.grid.selectAll()
    app.press(Qt.Key.Key_L)
    app.type_answer("cell")
    tags = []
    monkeypatch.setattr(canvas, "paint_tag", lambda _, corner, text, *rest: tags.append(text))
    app.canvas.grab()
    assert len(app.canvas.frames) == 40 and not tags and gate.trainings == 1


def test_cards_wait_for_the_pointer_and_keep_the_selection(app, gate):
    box_one(app)
    app.point_at(app.grid)
    app.click_card(
        app.grid, next(n for n, hit in enumerate(app.grid.hits) if hit.region.image.path != "a.png")
    )
    ranking, selected, place = cards(app), app.finder.selected, app.grid.geometry()
    gate.let_one()
    assert cards(app) == ranking and app.grid.geometry() == place
    assert app.results.views.prompt.isVisible() and "newer results" in app.results.views.prompt.text()
    QTest.mouseClick(app.results.views.prompt, LEFT)
    assert app.finder.results.stage is Stage.DRAFTED and app.finder.selected == selected
    gate.let_all()
    assert app.finder.results.stage is Stage.DRAFTED
    app.point_at(app.canvas)
    assert counts(app) == COUNTS and not app.results.views.prompt.isVisible()
    assert app.finder.selected == selected and app.session.image.id == selected.image.id


def test_a_selection_outlasts_stages_that_lack_some_of_it(app, gate):
    box_one(app)
    gate.let_all()
    app.grid.selectAll()
    gate.is_open = False
    QTest.keyClick(app.results.confidence.slider, Qt.Key.Key_Left)
    gate.let_one()
    app.press(Qt.Key.Key_R)
    assert len(app.grid.hits) == 40
    gate.let_all()
    app.press(Qt.Key.Key_R)
    assert len(app.grid.selected_rows()) == 68


def test_marks_from_the_keyboard_teach_without_moving_the_cards(app, gate):
    box_one(app)
    gate.let_all()
    before = cards(app)
    app.click_card(app.grid, 66)
    app.press(Qt.Key.Key_N)
    app.settle()
    assert cards(app) == before and app.grid.selected_rows() == [67] and gate.trainings == 2
    app.press(Qt.Key.Key_R)
    assert before[66] not in cards(app) and app.finder.selected.id == before[67]
    app.press(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    app.settle()
    assert cards(app) == before and gate.trainings == 2


def test_cancel_keeps_what_was_found_and_an_export_finishes_the_count(app, gate, tmp_path):
    box_one(app)
    for _ in range(2):
        gate.let_one()
    QTest.mouseClick(app.status.job.cancel, LEFT)
    app.window.commands["rescan"].trigger()
    gate.let_all()
    assert counts(app) == {"a.png": 40} and "not a full count" in app.results.caption.text()
    assert app.results.views.prompt.text() == "Look through the rest"
    app.point_at(app.grid)
    app.export("The results", "Counts", tmp_path / "counts.csv")
    with (tmp_path / "counts.csv").open(encoding="utf-8-sig") as file:
        assert {row["image"]: int(row["count"]) for row in csv.DictReader(file)} == COUNTS == counts(app)
    assert gate.trainings == 1


def test_the_detector_is_trained_once_whatever_else_changes(app, gate, tmp_path):
    box_one(app)
    gate.let_one()
    app.window.commands["rescan"].trigger()
    app.qtbot.waitUntil(
        lambda: bool(gate.trainings) and not app.session.jobs.active("index"), timeout=PATIENCE
    )
    app.qtbot.waitUntil(lambda: not app.session.jobs.active("refresh"), timeout=PATIENCE)
    gate.let_all()
    (tmp_path / "crowd" / "b.png").unlink()
    app.window.commands["rescan"].trigger()
    app.settle()
    assert counts(app) == {"a.png": 40, "more/c.png": 24}
    QTest.keyClick(app.results.confidence.slider, Qt.Key.Key_Right)
    app.settle()
    assert app.finder.results.min_confidence == 0.55
    app.point_at(app.grid)
    app.choose(app.results.filters.menu(), "Folder", "more")
    app.settle()
    assert set(counts(app)) == {"more/c.png"}
    app.press(Qt.Key.Key_W)
    app.settle()
    assert not app.finder.results.are_detections and not app.results.views.detections.isEnabled()
    app.press(Qt.Key.Key_Left, Qt.KeyboardModifier.AltModifier)
    app.settle()
    assert counts(app) == {"more/c.png": 24} and gate.trainings == 1


def test_a_detector_from_half_an_index_is_trained_again_at_its_end(app, gate, tmp_path, monkeypatch):
    finish, describe = threading.Event(), describing.describe_file
    monkeypatch.setattr(describing, "describe_file", lambda *task: finish.wait(90) and describe(*task))
    Image.fromarray(ground(0)).save(tmp_path / "crowd" / "late.png")
    app.window.commands["rescan"].trigger()
    app.qtbot.waitUntil(lambda: len(app.session.contents.searchable.snapshot.images) == 4, timeout=PATIENCE)
    gate.is_open, (x, y, w, h) = True, places("a.png")[0]
    app.drag((x, y), (x + w, y + h))
    app.qtbot.waitUntil(lambda: bool(gate.trainings) and not app.finder.scheduler.is_busy, timeout=PATIENCE)
    finish.set()
    app.settle()
    assert gate.trainings == 2 and counts(app) == COUNTS


def test_the_switch_shows_only_the_controls_that_apply_and_is_remembered(app, gate, tmp_path):
    def in_sight():
        controls = app.results.slider, app.results.confidence
        return [control.isVisible() for control in controls]

    box_one(app)
    assert in_sight() == [False, True]
    QTest.mouseClick(app.results.views.ranking, LEFT, PLAIN)
    app.settle()
    assert in_sight() == [True, False] and "then fitted" in app.status.message.text()
    app.open(tmp_path / "crowd")
    assert app.results.views.ranking.isChecked()


def test_a_lone_thing_offers_the_less_sure_detections(app, tmp_path):
    Image.fromarray(scene("a.png")).save(tmp_path / "crowd" / "tile.png")
    app.window.commands["rescan"].trigger()
    app.settle()
    app.show("tile.png")
    app.draw(TILES["a.png"])
    assert len(app.grid.hits) == 1 and "less sure" in app.results.views.prompt.text()
    QTest.mouseClick(app.results.views.prompt, LEFT)
    app.settle()
    assert app.finder.results.min_confidence == 0.2
