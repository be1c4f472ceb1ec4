"""Each kind of user's job, from opening their data to an export."""

import csv

import numpy as np
import pytest
import tifffile
from pycocotools.coco import COCO
from pyriemann.geometry.distance import distance_riemann
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from scipy.io import savemat

from gdl_gui.regions.boxes import intersection_over_union
from tests.driving import LEFT, PLAIN
from tests.matrices import clustered_spd
from tests.scenes import BALLS, TILES, scene


@pytest.mark.parametrize("by_detections", [True, False], ids=["detections", "cut-off"])
def test_a_scientist_counts_things_in_12_bit_pictures(app, tmp_path, by_detections):
    (tmp_path / "slides").mkdir()
    for name in ("a", "b", "c"):
        tifffile.imwrite(
            tmp_path / "slides" / f"{name}.tif",
            np.tile(scene(f"{name}.png"), (1, "abc".index(name) + 1, 1)).astype(np.uint16) * 16,
        )
    app.open(tmp_path / "slides")
    assert app.canvas.grab().toImage().pixelColor(app.at(150, 20)).green() > 100
    app.draw(BALLS["a.png"])
    if by_detections:
        QTest.mouseClick(app.results.views.detections, LEFT)
    else:
        QTest.mouseClick(app.results.slider, LEFT, PLAIN, QPoint(app.results.slider.width() // 5, 10))
    app.export("The results" if by_detections else "Everything within", "Counts", tmp_path / "counts.csv")
    app.settle()
    with (tmp_path / "counts.csv").open(encoding="utf-8-sig") as file:
        assert {row["image"]: row["count"] for row in csv.DictReader(file)} == {
            "a.tif": "1",
            "b.tif": "2",
            "c.tif": "3",
        }


def test_a_curator_labels_from_the_keyboard_and_exports_coco_and_yolo(app, folder, tmp_path):
    app.open(folder)
    app.draw(TILES["a.png"])
    app.press(Qt.Key.Key_L)
    app.type_answer("tile")
    app.click_card(app.grid, 0)
    for _ in range(5):
        app.press(Qt.Key.Key_1)
    app.export("All labelled", "COCO", tmp_path / "out.json")
    coco = COCO(str(tmp_path / "out.json"))
    boxes = {coco.imgs[one["image_id"]]["file_name"]: one["bbox"] for one in coco.anns.values()}
    assert len(coco.anns) == 6 and all(
        intersection_over_union(boxes[name], box) > 0.75 for name, box in TILES.items()
    )
    (tmp_path / "yolo").mkdir()
    app.export("All labelled", "YOLO", tmp_path / "yolo")
    assert len(list((tmp_path / "yolo" / "labels").rglob("*.txt"))) == 6
    app.export("All labelled", "YOLO", tmp_path / "yolo")
    assert "exists" in app.answer("Cancel")


def test_a_researcher_inspects_their_own_matrices(app, tmp_path):
    matrices = clustered_spd(np.random.default_rng(0), 300, 6)
    savemat(
        tmp_path / "trials.mat",
        {"covs": np.moveaxis(matrices, 0, 2), "names": [f"t{n:03}" for n in range(300)]},
    )
    app.open(tmp_path / "trials.mat")
    app.show("t007")
    truth = distance_riemann(matrices, matrices[7])
    assert [hit.region.image.page for hit in app.grid.hits] == np.argsort(truth)[1:51].tolist()
    np.testing.assert_allclose([hit.distance for hit in app.grid.hits], np.sort(truth)[1:51], rtol=1e-10)
    app.results.bucket.click()
    app.settle()
    members = [card.region.image.path for card in app.panels.bucket.members.cards]
    assert members and "t007" not in members
    app.export("The results", "Matrices", tmp_path / "near.npz")
    with np.load(tmp_path / "near.npz") as stored:
        np.testing.assert_allclose(stored["matrices"], matrices[np.argsort(truth)[1:51]], atol=1e-12)
        assert stored["codes"].shape == (50, stored["dictionary"].shape[1])
