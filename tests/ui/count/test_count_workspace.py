"""Counting in the window, from the first box to the table."""

import csv
import shutil
import threading

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from gdl_gui.base.progress import Step
from gdl_gui.counting import teaching
from gdl_gui.finding.detector import settings
from gdl_gui.regions.boxes import Box, intersection_over_union
from tests.crowds import BLUE, DISC, PURPLE, RED, SQUARE, STAR, crowd, mistakes, write_crowds
from tests.driving import LEFT, PATIENCE, PLAIN, RIGHT

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
KINDS = [
    [(DISC, PURPLE, discs), (STAR, RED, stars), (SQUARE, BLUE, squares)]
    for discs, stars, squares in ((12, 3, 2), (11, 0, 4), (6, 4, 0))
]


@pytest.fixture(autouse=True)
def brief_teaching(monkeypatch):
    """These shapes are easy, and the tests teach many times."""
    for name, value in {"ADOPTED": settings.ADOPTED[:1], "CHECKED_EFFORT": 1, "PROPOSER_STEPS": 100}.items():
        monkeypatch.setattr(settings, name, value)


@pytest.fixture
def truth(app, tmp_path):
    """The boxes of the discs, the stars and the squares. The window has their pictures open."""
    boxes = write_crowds(tmp_path / "crowd", KINDS, spacing=1.4, size=(240, 180))
    app.open(tmp_path / "crowd")
    return boxes


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def drag(app, box):
    """It does not wait, so that what follows at once spares the test a teaching."""
    app.drag(box[:2], np.add(box[:2], box[2:]))


def shown(app, label=None):
    return {one.region.box for one in app.count_boxes.objects if label in (None, one.label)}


def is_shown(app, box, label=None):
    return any(intersection_over_union(box, one) > 0.5 for one in shown(app, label))


def column(app, number=2):
    return [app.count.table.row(row)[number] for row in range(app.count.table.count)]


def badges(app):
    return [app.browser.images.badge(image)[0] for image in app.session.contents.images]


def exported_table(app, path):
    app.export("The count", "Counts", path)
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_from_a_search_through_corrections_and_checks_to_the_table(app, truth, tmp_path):
    discs, stars, _ = (own["0.png"] for own in truth)
    app.draw(discs[0])
    QTest.mouseClick(app.results.count, LEFT)
    app.type_answer("disc")
    assert app.count.isVisible() and mistakes(app.tally.count, truth[0]) == (0, 0)
    assert column(app) == badges(app) == ["12", "11", "6"] and "cannot tell" in app.count.trust.text()
    assert app.canvas.objects.shapes.keys() == shown(app) and not app.canvas.frames

    # Each correction counts at once, and leaves the view, the threshold and the detector alone.
    app.type_number(app.count.rules.threshold, "0.437")
    app.canvas.zoom(1.02)
    view, taught, first = app.canvas.to_screen, app.tally.count.taught[0].digest, shown(app)
    app.click(*centre(stars[0]))
    assert is_shown(app, stars[0]) and column(app)[0] == str(len(shown(app)))
    app.click(*centre(discs[0]))
    assert is_shown(app, stars[0]) and not is_shown(app, discs[0])
    app.draw(wider := Box(*np.add(discs[1], (-1, -1, 2, 2)).tolist()))
    assert [box for box in shown(app) if intersection_over_union(box, wider) > 0.5] == [wider]
    assert (app.canvas.to_screen, app.tally.count.taught[0].digest) == (view, taught)
    assert app.count.rules.threshold.text() == "0.437" and app.tally.count.rules.threshold("disc") == 0.437
    for _ in range(3):
        app.press(Key.Key_Z, CONTROL)
    assert shown(app) == first

    # Hidden objects are not corrected.
    app.hover(-50, -50)
    app.settle()
    drawn = app.canvas.grab().toImage()
    app.press(Key.Key_O)
    assert app.canvas.grab().toImage() != drawn
    app.click(*centre(discs[2]))
    app.hover(-50, -50)
    assert shown(app) == first and app.canvas.grab().toImage() == drawn

    app.press(Key.Key_C)
    assert badges(app)[0] == "✓ 12" and app.session.image.path != "0.png"
    app.press(Key.Key_Z, CONTROL)
    assert badges(app)[0] == "12" and app.session.image.path == "0.png"
    assert app.session.library.boxes.label_counts() == {"disc": 1}
    app.settle()
    for _ in range(2):
        app.press(Key.Key_C)
        app.qtbot.waitUntil(lambda: app.session.picture is not None, timeout=PATIENCE)
    rows = exported_table(app, tmp_path / "counts.csv")
    assert [row["disc"] for row in rows] == column(app) == ["12", "11", "6"] and column(app, 0).count(
        "✓"
    ) == 2
    assert "recall 100%" in app.count.trust.text() and "in 2 checked pictures" in app.count.trust.text()


def test_three_classes_from_first_boxes_and_their_recipe_on_another_folder(app, truth, tmp_path):
    discs, stars, squares = (own["0.png"] for own in truth)
    app.enter("Count")
    drag(app, discs[0])
    app.type_answer("disc", waits=False)
    for key, name, box in ((Key.Key_2, "star", stars[0]), (Key.Key_3, "<b>square", squares[0])):
        app.press(key)
        app.type_answer(name, waits=False)
        drag(app, box)
    app.settle()
    table = [["12", "11", "6"], ["3", "0", "4"], ["2", "4", "0"]]
    assert [column(app, number) for number in (2, 3, 4)] == table

    app.hover(*centre(discs[3]))
    app.press(Key.Key_2)
    assert is_shown(app, discs[3], "star") and not is_shown(app, discs[3], "disc")
    app.press(Key.Key_Z, CONTROL)
    app.window.commands["save_recipe"].trigger()
    app.choose_path(tmp_path / "shapes.recipe")
    objects = [(one.region.image.path, one.region.box, one.label) for one in app.tally.count]

    (shutil.copytree(tmp_path / "crowd", tmp_path / "other") / "0.png").unlink()
    app.open(tmp_path / "other")
    app.window.commands["use_recipe"].trigger()
    app.choose_path(tmp_path / "shapes.recipe")
    again = [(one.region.image.path, one.region.box, one.label) for one in app.tally.count]
    assert again == [one for one in objects if one[0] != "0.png"]
    rows = exported_table(app, tmp_path / "counts.csv")
    assert [[row[name] for row in rows] for name in app.tally.classes] == [own[1:] for own in table]
    app.press(Key.Key_Z, CONTROL)
    app.settle()
    assert not app.tally.classes and not shown(app) and app.session.library.counter.recipe() is None


def test_limits_outlines_and_a_teaching_that_is_slow_or_stopped(app, truth, tmp_path, monkeypatch):
    discs = truth[0]["0.png"]
    app.enter("Count")
    app.draw(discs[0])
    app.type_answer("disc")
    rules = app.count.rules
    QTest.mousePress(rules.slider, LEFT, PLAIN, QPoint(rules.slider.width() - 1, 9))
    assert column(app) == ["1", "0", "0"] and rules.threshold.text() == "1"
    QTest.mouseRelease(rules.slider, LEFT, PLAIN, QPoint(rules.slider.width() - 1, 9))
    app.press(Key.Key_Z, CONTROL)
    app.type_number(rules.min_size, "40")
    assert column(app) == ["0", "0", "0"]
    app.type_number(rules.max_size, "30")
    assert "from 40 to 30" in app.answer("OK") and rules.max_size.text() == ""
    app.type_number(rules.min_size, "")
    assert column(app) == ["12", "11", "6"]

    x, y, _, _ = discs[1]
    app.lasso([(x, y), (x + 20, y), (x + 20, y + 10), (x + 10, y + 10), (x + 10, y + 20), (x, y + 20)])
    app.click(x + 5, y + 5, RIGHT)
    app.settle()
    facts = dict(map(app.count.measurements.row, range(app.count.measurements.count)))
    assert facts["Area"] == "300 px²" and column(app)[0] == "12"

    # Leaving a corrected picture teaches. Its result waits while the next picture is being corrected.
    may_teach, train = threading.Event(), teaching.train_class

    def slowly(*arguments):
        while not may_teach.wait(0.01):
            arguments[-1](Step("Waiting"))
        return train(*arguments)

    monkeypatch.setattr(teaching, "train_class", slowly)
    app.press(Key.Key_BracketRight)
    app.qtbot.waitUntil(lambda: app.canvas.picture is not None and app.status.job.isVisible())
    assert column(app) == ["12", "11", "6"] and "Learning" in app.count.state.text()
    QTest.mouseClick(app.status.job.cancel, LEFT)
    assert "not a full count" in app.count.state.text()
    app.press(Key.Key_R)
    app.click(*centre(truth[0]["1.png"][0]))
    before, taught = app.count_boxes.objects, app.tally.count.taught[0].digest
    may_teach.set()
    rows = exported_table(app, tmp_path / "counts.csv")
    assert app.tally.count.taught[0].digest != taught and app.count_boxes.objects == before
    assert [row["disc"] for row in rows] == column(app)


def test_an_excluded_picture_has_no_count_and_no_longer_teaches(app, truth):
    app.enter("Count")
    app.draw(truth[0]["0.png"][0])
    app.type_answer("disc")
    assert column(app) == ["12", "11", "6"]
    app.press(Key.Key_E)
    app.settle()
    assert app.count.classes.topLevelItem(0).text(1) == "excluded"
    assert column(app) == ["0", "0"] and app.count.state.text().startswith("No example yet")
    app.press(Key.Key_C)
    assert "E includes it again" in app.status.message.text()
    app.press(Key.Key_E)
    app.settle()
    assert column(app) == ["12", "11", "6"] and app.count.classes.topLevelItem(0).text(1) == "12"


def test_a_marker_is_measured_in_nuclei_found_in_one_channel_of_an_ome_tiff(app, tmp_path):
    pixels, (nuclei,) = crowd(0, [(DISC, (0, 0, 0), 8)], spacing=1.4, size=(200, 150))
    planes = np.random.default_rng(0).integers(90, 110, (4, 150, 200)).astype(np.uint16)
    planes[0] += (200 - pixels[:, :, 0].clip(0, 200).astype(np.uint16)) * 100
    for number, (x, y, w, h) in enumerate(nuclei):
        planes[2, y : y + h, x : x + w] = 5000 * (number + 1)
    names = {"Name": ["DAPI", "actin", "Ki-67", "CD3"]}
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Channel": names}
    (tmp_path / "stained").mkdir()
    tifffile.imwrite(tmp_path / "stained/a.ome.tif", planes, photometric="minisblack", metadata=metadata)
    app.open(tmp_path / "stained")
    app.enter("Count")
    app.draw(nuclei[0])
    app.type_answer("nucleus", waits=False)
    app.choose(app.count.rules.channels.menu(), "DAPI")
    app.settle()
    assert app.tally.count.taught[0].trained.view.channels == (0,)
    app.click(*centre(nuclei[7]), RIGHT)
    app.settle()
    facts = dict(map(app.count.measurements.row, range(app.count.measurements.count)))
    assert facts["Ki-67"].startswith("mean 40,000") and facts["Area"].endswith(" µm²")

    app.export("The count", "Table of objects", tmp_path / "objects.csv")
    with (tmp_path / "objects.csv").open(encoding="utf-8-sig") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row["mean_Ki-67"]))
    assert [float(row["mean_Ki-67"]) for row in rows] == pytest.approx(5000 * np.arange(1, 9), rel=0.03)
    assert [float(row["area_um2"]) for row in rows] == pytest.approx([np.pi * 5.5**2] * 8, rel=0.15)
    assert float(facts["Area"].split()[0]) == pytest.approx(float(rows[7]["area_um2"]), abs=0.06)
