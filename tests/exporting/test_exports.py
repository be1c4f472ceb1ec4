import csv
import json
import shutil

import numpy as np
import pytest
from pycocotools.coco import COCO

import gdl_gui as gdl
from gdl_gui.formats.annotations.table import EXPORTS
from tests.scenes import BALLS, TILES
from tests.storage.contents import file_contents, saved, write_coco

LABELS = ["=1+1", "<b>&amp;", "../x", 'a,"b"', "細胞 é", "null"]
BOXES = [(name, box, label) for (name, box), label in zip(BALLS.items(), LABELS, strict=True)]
NAMES = {"coco": "out.json", "csv": "out.csv", "html": "out.html", "npz": "out.npz", "counts": "out.csv"}


@pytest.fixture
def labelled(folder, tmp_path):
    write_coco(folder / "boxes.json", *BOXES)
    with gdl.Library(tmp_path / "library") as library:
        yield library.index(folder, regions="annotations")


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "labelme", "csv"])
def test_another_library_reads_an_export_and_its_own_skips_it(format, labelled, folder, cli, tmp_path):
    drawn = labelled.draw("a.png", TILES["a.png"], "tile")
    expected = sorted([*BOXES, ("a.png", TILES["a.png"], "tile")])
    assert cli("export", folder / NAMES.get(format, "out"), "-l", labelled.path, "--format", format)[0] == 0
    copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("boxes.json"))
    with gdl.Library(tmp_path / "second") as second:
        assert (saved(second.index(copy, regions="annotations")), second.problems()) == (expected, [])
        if format in ("coco", "yolo"):
            assert (
                labelled.store.labels.classes.given().items() <= second.store.labels.classes.given().items()
            )
    labelled.delete([drawn])
    assert saved(labelled.index()) == sorted(BOXES)


@pytest.mark.parametrize(
    "format", ["coco", "yolo", "voc", "labelme", "csv", "geojson", "html", "npz", "crops"]
)
def test_nothing_is_overwritten_unasked_or_written_elsewhere(format, labelled, cli, tmp_path):
    (exports := tmp_path / "exports").mkdir()
    out = exports / NAMES.get(format, "out")
    command = "export", out, "-l", labelled.path, "--format", format
    assert cli(*command)[0] == 0
    assert list(exports.iterdir()) == [out]
    written = file_contents(exports)
    labelled.draw("b.png", TILES["b.png"], "tile")
    code, _, error = cli(*command)
    assert (code, file_contents(exports)) == (1, written)
    assert "--overwrite" in error
    assert cli(*command, "--overwrite")[0] == 0
    assert file_contents(exports) != written


def test_labels_stay_text(labelled, tmp_path):
    for format in ("coco", "csv", "html", "geojson"):
        labelled.export(tmp_path / NAMES.get(format, "out"), format)
    coco = COCO(str(tmp_path / "out.json"))
    assert sorted(
        (coco.imgs[one["image_id"]]["file_name"], tuple(one["bbox"]), coco.cats[one["category_id"]]["name"])
        for one in coco.anns.values()
    ) == sorted(BOXES)
    rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert "&lt;b&gt;&amp;amp;" in (tmp_path / "out.html").read_text("utf-8")
    feature = json.loads((tmp_path / "out" / "a.geojson").read_bytes())["features"][0]
    assert feature["properties"]["classification"]["name"] == "=1+1"


def test_crops_among_the_images_are_not_indexed_and_missing_images_are_left_out(labelled, folder):
    (folder / "a.png").unlink()
    assert labelled.index().export(folder / "crops", "crops") == 5
    assert len(labelled.index().images()) == 5


def test_an_export_over_the_original_annotations_loses_nothing(labelled, folder):
    labelled.export(folder / "boxes.json", "coco", overwrite=True)
    assert saved(labelled.index()) == sorted(BOXES)


def test_boxes_of_a_replaced_image_are_not_exported_onto_its_successor(library, folder, tmp_path):
    library.draw("a.png", BALLS["a.png"], "old")
    library.draw("b.png", BALLS["b.png"], "new")
    (folder / "b.png").replace(folder / "a.png")
    library.index().export(tmp_path / "out.json", "coco")
    coco = COCO(str(tmp_path / "out.json"))
    on_a = [one["bbox"] for one in coco.anns.values() if coco.imgs[one["image_id"]]["file_name"] == "a.png"]
    assert (on_a, len(coco.anns)) == ([list(BALLS["b.png"])], 2)


def test_npz_holds_what_describe_gives(library, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("gdl_gui.exporting.arrays._ENTRIES_AT_ONCE", 20_000)
    count = library.export(tmp_path / "out.npz", "npz")
    with np.load(tmp_path / "out.npz") as stored:
        assert stored["ids"].tolist() == [region.id for region in library.regions()]
        assert stored["codes"].shape == (count, stored["dictionary"].shape[1])
        own = stored["images"] == "more/d.png"
        described = gdl.describe(folder / "more/d.png", stored["boxes"][own])
        assert gdl.geodesic_distance(stored["matrices"][own], described).max() < 1e-2


@pytest.mark.parametrize("cutoff", [None, 0.0])
def test_results_are_exported_in_every_format(cutoff, library, tmp_path):
    results = library.search("a.png", BALLS["a.png"], k=4, cutoff=cutoff)
    for format in EXPORTS:
        # The query's own box is among them.
        expected = 5 if cutoff is None else 1
        assert library.export(tmp_path / format, format, results) == expected
    with np.load(tmp_path / "npz") as stored:
        assert stored["distances"].tolist() == pytest.approx(
            [0, *(hit.distance for hit in results)], abs=1e-4
        )
        assert len(stored["matrices"]) == len(stored["codes"]) == len(results) + 1
    boxes = [one["bbox"] for one in json.loads((tmp_path / "coco").read_bytes())["annotations"]]
    assert sorted(boxes) == sorted(list(region.box) for region in results.counted())
    assert library.export(tmp_path / "hits.csv", "csv", list(results)) == len(results)
