import csv
import json
import sys

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from gdl_gui.base.errors import InputError
from gdl_gui.formats.annotations import (
    ExportImage,
    ExportRegion,
    ImageInfo,
    Terms,
    WouldOverwrite,
    write_annotations,
    write_crops,
)
from gdl_gui.formats.annotations.table import WRITABLE
from gdl_gui.regions.boxes import Box
from tests.formats.annotations.folders import BOX, YOLO_ROW, boxes, read_folder

READABLE = [format for format, row in WRITABLE.items() if row.reads]
LABELS = ["=1+1", "<b>", "../x", "a\0\x1b\r\nb", " cat ", "'x", "a;=1", "\\u0041", "\udcff", "no", "猫", ""]


def region(root, path="a.jpg", label="cat", page=0, box=BOX, size=(200, 100)):
    return ExportRegion(ExportImage(path, page, *size, root / path), "r1", Box(*box), label, 0.25)


def export(format, root, regions, classes=None, name="out", **options):
    out = root / (name + {"coco": ".json", "csv": ".csv"}.get(format, ""))
    return write_annotations(format, out, [], regions, classes or {}, Terms("mine", **options))


def summary(regions):
    return sorted((r.image.path, r.box, r.label) for r in regions)


@pytest.mark.parametrize("format", READABLE)
def test_awkward_labels_and_names_come_back(tmp_path, format):
    paths = ["=a.jpg", "a.jpg", "a.png", "A.jpg", "a.jpg.png", "classes.jpg", "images/a.jpg", "labels/a.jpg"]
    if sys.platform == "linux":
        paths += ["caf\udce9.jpg", "back\\slash.jpg", " new\nline.jpg"]
    regions = [region(tmp_path, path, label) for path in paths for label in LABELS]
    export(format, tmp_path, regions)
    reading = read_folder(tmp_path, images=paths)
    assert (boxes(reading), reading.problems) == (summary(regions), [])


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize("name", ["sub", "labels", "images", "Annotations", "sub/deeper"])
def test_an_export_among_the_images_is_known_wherever_it_lies(tmp_path, format, name):
    paths = ["a.jpg", "sub/a.jpg", "images/a.jpg", "sub/labels/a.jpg"]
    regions = [region(tmp_path / "set", path, path) for path in paths]
    export(format, tmp_path / "set", regions, name=name)

    own = read_folder(tmp_path / "set", images=paths, library_id="mine")
    assert (own.annotations, own.problems, own.classes) == ([], [], {})
    assert own.own_exports
    assert boxes(read_folder(tmp_path / "set", images=paths, library_id="other")) == summary(regions)
    from_above = read_folder(tmp_path, images=[*paths, *(f"set/{path}" for path in paths)])
    assert boxes(from_above) == [(f"set/{path}", box, label) for path, box, label in summary(regions)]


@pytest.mark.parametrize("format", READABLE)
def test_pages_keep_their_own_boxes_and_sizes(tmp_path, format):
    second = region(tmp_path, "a.tif", page=1, box=(300, 300, 1, 1), size=(400, 400))
    export(format, tmp_path, [region(tmp_path, "a.tif"), second])
    reading = read_folder(tmp_path, images=[ImageInfo("a.tif", 200, 100, 1, ((400, 400),))])
    assert sorted((found.page, found.box) for found in reading.annotations) == [(0, BOX), (1, second.box)]


@pytest.mark.parametrize("format", sorted({*READABLE} - {"geojson", "imagej"}))
def test_class_numbers_are_kept_and_new_labels_follow(tmp_path, format):
    regions = [region(tmp_path, label=label) for label in ("new", "cat", "rival")]
    export(format, tmp_path, regions, {"cat": 3, "rival": 3, "unused": 7})
    unused = {"unused": 7} if format in ("coco", "yolo") else {}
    assert read_folder(tmp_path).classes == {"cat": 3, "new": 8, "rival": 9} | unused


def test_yolo_has_the_layout_and_gapless_names_that_trainers_need(tmp_path):
    export(
        "yolo",
        tmp_path,
        [region(tmp_path, f"images/{split}/a.jpg") for split in ("train", "val")],
        {"cat": 2},
    )
    assert (
        tmp_path / "out/labels/val/a.txt"
    ).read_text() == "2 0.15000000 0.40000000 0.20000000 0.40000000\n"
    assert list(yaml.safe_load((tmp_path / "out/data.yaml").read_bytes())["names"]) == [0, 1, 2]


def test_yolo_exports_leave_other_labels_alone(tmp_path):
    export("yolo", tmp_path, [region(tmp_path, "b.jpg")], name="labels")
    export("yolo", tmp_path, [region(tmp_path, "c.jpg")], name="labels", overwrite=True)
    files = {"labels/a.txt": YOLO_ROW, "classes.txt": "dog"}
    reading = read_folder(tmp_path, files, ["a.jpg", "b.jpg", "c.jpg"], "mine")
    assert boxes(reading) == [("a.jpg", BOX, "dog")]


def test_pycocotools_reads_our_coco(tmp_path):
    [file] = export("coco", tmp_path, [region(tmp_path, box=np.array(BOX))])
    dataset = COCO(file)
    [found] = dataset.loadAnns(dataset.getAnnIds(catIds=dataset.getCatIds(catNms=["cat"]), iscrowd=False))
    assert (found["bbox"], found["area"], found["category_id"]) == (list(BOX), 1600, 1)
    assert dataset.loadImgs(found["image_id"])[0]["file_name"] == "a.jpg"


def test_geojson_is_a_closed_ring_with_a_qupath_class(tmp_path):
    [file] = export("geojson", tmp_path, [region(tmp_path, "x/a.jpg")])
    [feature] = json.loads(file.read_bytes())["features"]
    assert file == tmp_path / "out/x/a.geojson"
    assert feature["geometry"]["coordinates"] == [[[10, 20], [50, 20], [50, 60], [10, 60], [10, 20]]]
    assert feature["properties"]["classification"] == {"name": "cat"}
    assert feature["properties"]["measurements"] == {"distance": 0.25}


@pytest.mark.parametrize("separator", ",;")
def test_no_csv_cell_is_a_formula(tmp_path, separator):
    [file] = export("csv", tmp_path, [region(tmp_path, "@a.jpg", label) for label in LABELS])
    rows = list(csv.reader(file.read_text("utf-8-sig").splitlines(), delimiter=separator))
    assert len(rows) == 1 + len(LABELS)
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r"))]


@pytest.mark.parametrize("format", WRITABLE)
def test_nothing_is_written_if_anything_is_in_the_way(tmp_path, format):
    regions = [region(tmp_path), region(tmp_path, "../b.jpg")]
    *others, last = export(format, tmp_path, regions)
    assert last.resolve().relative_to(tmp_path.resolve()).parts[0].startswith("out")
    for file in others:
        file.unlink()
    last.write_text("precious")
    with pytest.raises(WouldOverwrite, match=last.name):
        export(format, tmp_path, regions)
    assert [file.read_text() for file in tmp_path.rglob("[!.]*") if file.is_file()] == ["precious"]
    export(format, tmp_path, regions, overwrite=True)
    assert last.read_bytes() != b"precious"


def test_mistakes_are_input_errors(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="Cannot write"):
        export("voc", tmp_path, [region(tmp_path)])
    with pytest.raises(InputError, match="choose from coco"):
        export("kitti", tmp_path, [])


def encode(region):
    return ascii(region.label).encode()


def crops(out, regions, **terms):
    return write_crops(out, regions, lambda _: ".png", encode, Terms("mine", **terms))


def test_crops_get_one_safe_folder_for_each_label(tmp_path):
    labels = [*LABELS, "Cat", "cat", "CON", "nul.txt", "..", "unlabelled", "é" * 300]
    regions = [region(tmp_path, path, label) for label in labels for path in ("a.jpg", "x/a.jpg")]
    files = crops(tmp_path / "crops", regions)
    assert [file.read_bytes() for file in files] == [encode(each) for each in regions]
    assert len({str(file).lower() for file in files}) == len(regions)
    assert {file.parent.parent for file in files} == {tmp_path / "crops"}
    names = {file.parent.name.lower() for file in files}
    assert len(names) == len(labels)
    assert not names & {"con", "nul.txt"}
    assert all(name.isprintable() and name == name.strip(". ") and "<" not in name for name in names)


def test_crops_are_not_overwritten_unasked(tmp_path):
    first = crops(tmp_path, [region(tmp_path)])
    with pytest.raises(WouldOverwrite):
        crops(tmp_path, [region(tmp_path, label="ant"), region(tmp_path)])
    assert list(tmp_path.rglob("*.png")) == first
    assert crops(tmp_path, [region(tmp_path)], overwrite=True) == first
