import json
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from gdl_gui.formats.annotations import (
    SUFFIXES,
    ExportImage,
    ExportRegion,
    ImageInfo,
    Terms,
    write_annotations,
)
from tests.formats.annotations.folders import boxes, read_folder

CASES = sorted(path.parent for path in (Path(__file__).parents[2] / "input-cases").glob("*/expected.json"))


def load(case):
    expected = json.loads((case / "expected.json").read_bytes())
    images = []
    for path, size in expected["images"].items():
        orientation = 1
        if path.endswith(".jpg"):
            with Image.open(case / "folder" / path) as image:
                orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        later_pages = (tuple(size),) * (expected.get("pages", {}).get(path, 1) - 1)
        images.append(ImageInfo(path, *size, orientation, later_pages))
    return expected, images, read_folder(case / "folder", images=images)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_gives_its_regions_and_problems(case):
    expected, _, reading = load(case)
    assert boxes(reading) == sorted(
        (r["image"], tuple(r["box"]), r["label"]) for r in expected["regions"] or ()
    )
    assert [file for file, _ in reading.problems] == [
        file for file in expected["problems"] if Path(file).suffix in SUFFIXES
    ]
    assert not reading.unreadable


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "labelme", "csv"])
def test_every_case_survives_export(format, tmp_path):
    assert CASES
    for case in CASES:
        _, infos, before = load(case)
        root = tmp_path / case.name
        images = {i.path: ExportImage(i.path, 0, i.width, i.height, root / i.path) for i in infos}
        regions = [ExportRegion(images[a.image], "id", a.box, a.label) for a in before.annotations]
        out = root / {"coco": "out.json", "csv": "out.csv"}.get(format, "out")
        write_annotations(format, out, list(images.values()), regions, before.classes, Terms("first"))
        after = read_folder(root, images=infos, library_id="second")
        assert (boxes(after), after.problems) == (boxes(before), []), case.name
        assert before.classes.items() <= after.classes.items(), case.name
