import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gdl_gui
from gdl_gui.formats import annotations
from gdl_gui.formats.annotations.table import FORMATS, READABLE, WRITABLE
from tests.formats.annotations.folders import BOX, HEADER, YOLO_ROW, boxes, read_folder

SOURCE = Path(gdl_gui.__file__).parent

MADE_UP_ROW = 'Format("spots", "spots", "Spot list", suffix=".spots", reads={".spots": 1, ".json": 1}),'
MADE_UP_MODULE = """
import json
import re

from gdl_gui.formats.annotations.document import Document, Shape, Sheet, edges_from_corner
from gdl_gui.formats.annotations.parsing import as_dict

TELLING_CONTENT = re.compile(b'"spots"')


def read(file):
    if spots := as_dict(file.json).get("spots"):
        return Document(
            [Sheet(name, shapes=[Shape(edges_from_corner(*box), label, "")]) for name, box, label in spots]
        )


def write(export):
    spots = [(region.image.path, region.box, region.label) for region in export.regions]
    return {export.out: json.dumps({"spots": spots}).encode()}
"""
USING_IT = """
from pathlib import Path

from gdl_gui.formats.annotations import *
from gdl_gui.formats.annotations.table import EXPORTS, FILE_SUFFIXES, PICTURE_EXPORTS

assert (EXPORTS["spots"], FILE_SUFFIXES["spots"]) == ("Spot list", ".spots")
assert "spots" in PICTURE_EXPORTS and ".spots" in SUFFIXES

root, box = Path("pictures"), (10, 20, 40, 40)
region = ExportRegion(ExportImage("a.jpg", 0, 200, 100, root / "a.jpg"), "r1", box, "cat")
for format, name in [("spots", "x.spots"), ("spots", "y.json"), ("coco", "z.json")]:
    write_annotations(format, root / name, [], [region], {}, Terms("mine"))
(root / "cut.spots").write_text('{"spots": [')
(root / "unrelated.spots").write_text("{")

reading = read_annotations(root, [file.name for file in root.iterdir()], [ImageInfo("a.jpg", 200, 100, 1)])
found = [one[:4] for one in reading.annotations]
assert found == [("a.jpg", box, "cat", file) for file in ("x.spots", "y.json", "z.json")]
assert [file for file, _ in reading.problems] == ["cut.spots"]
"""


def run(script, beside_package):
    environment = os.environ | {"PYTHONPATH": str(beside_package)}
    subprocess.run([sys.executable, "-c", script], cwd=beside_package, env=environment, check=True)


def test_a_new_format_is_one_module_and_one_row(tmp_path):
    shutil.copytree(SOURCE, tmp_path / "gdl_gui", ignore=shutil.ignore_patterns("__pycache__"))
    package = tmp_path / "gdl_gui/formats/annotations"
    (package / "spots.py").write_text(MADE_UP_MODULE)
    table = (package / "table.py").read_text("utf-8")
    (package / "table.py").write_text(table.replace("\nFORMATS = (", f"\nFORMATS = ({MADE_UP_ROW}"), "utf-8")
    run(USING_IT, tmp_path)


def test_the_table_is_read_without_numpy():
    run("import sys, gdl_gui.formats.annotations.table; assert 'numpy' not in sys.modules", SOURCE.parent)


def test_each_module_has_what_its_row_promises():
    assert len({row.name for row in FORMATS}) == len(FORMATS)
    assert all(hasattr(row.load(), "write") for row in WRITABLE.values())
    assert all(hasattr(row.load(), "read") != hasattr(row.load(), "make_reader") for row in READABLE.values())


def test_the_package_gives_its_names_and_no_others():
    assert all(hasattr(annotations, name) for name in annotations.__all__)
    assert not hasattr(annotations, "read_kitti")


@pytest.mark.parametrize(("yolo_rows", "label"), [(2, "0"), (1, "cat")])
def test_a_text_file_is_yolo_unless_that_is_doubtful(tmp_path, yolo_rows, label):
    text = YOLO_ROW * yolo_rows + HEADER + "a.jpg,10,20,50,60,cat\n"
    assert set(boxes(read_folder(tmp_path, {"a.txt": text}))) == {("a.jpg", BOX, label)}
