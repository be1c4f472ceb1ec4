import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from roifile import ImagejRoi

from gdl_gui.formats.annotations import ExportImage, ExportRegion, ImageInfo, Terms, write_annotations
from gdl_gui.regions.boxes import Box
from tests.formats.annotations.folders import (
    CAT,
    HEADER,
    PERCENT,
    YOLO_ROW,
    archive,
    boxes,
    coco,
    cvat,
    feature,
    labelme,
    read_folder,
    roi,
    studio,
    voc,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)

SAMPLES = {
    "a.xml": voc(),
    "b.xml": "<annotation><filename>a.jpg</filename><object><name>cat</name><polygon>"
    "<pt><x>1</x><y>2</y></pt><pt><x>30</x><y>40</y></pt></polygon></object></annotation>",
    "a.json": labelme(shape_type="circle"),
    "c.json": coco("a.jpg"),
    "a.txt": YOLO_ROW * 2,
    "data.yaml": "names:\n  0: cat\n  1: [dog]\n",
    "p.txt": "0 0.1 0.1 0.5 0.2 0.3 0.8 0.9 2\n",
    "d.txt": "30 20 50 40 30 60 10 40 cat 0",
    "m.json": coco("a.jpg", bbox=None, segmentation={"size": [100, 200], "counts": [150, 20, 19830]}),
    "s.json": studio(PERCENT | CAT | {"rotation": 5}),
    "a.geojson": json.dumps(feature(plane={"z": 0})),
    "v.xml": cvat(
        '<mask rle="1, 3" left="1" top="2" width="2" height="2"/><ellipse cx="9" cy="9" rx="4" ry="2"/>'
    ),
    "a.roi": ImagejRoi.frompoints([[1.5, 2], [30, 2], [9, 40]], name="cat").tobytes(),
    "a.zip": archive(roi()),
    "t.csv": HEADER + 'a.jpg,10,20,50,60,"cat"\n',
}
pieces = st.binary(max_size=4) | st.sampled_from(
    [b"nan", b"1e999", b"-", b'"', b",", b";", b"\n", b"\0", b"<", b"[", b"../", b"9" * 5000, "²".encode()]
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=6,
)
any_text = st.text(
    st.characters(exclude_categories=["Cs"]) | st.sampled_from("\\u0a'=;,\" \n\udc80"), max_size=8
)


def assert_sound(files):
    with TemporaryDirectory() as folder:
        reading = read_folder(Path(folder), files)
    for _, (x, y, w, h), label in boxes(reading):
        assert 0 <= x < x + w <= 200 and 0 <= y < y + h <= 100 and isinstance(label, str)
    assert reading.unreadable <= set(dict(reading.problems))
    assert all(reason.isprintable() and len(reason) < 400 for _, reason in reading.problems)


@pytest.mark.parametrize("file", SAMPLES)
@seeded
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), pieces), min_size=1, max_size=3))
def test_damaged_bytes_give_sound_boxes_or_a_problem(file, edits):
    content = SAMPLES[file]
    content = content.encode() if isinstance(content, str) else content
    for position, length, piece in edits:
        start = position % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    assert_sound({"a.txt": YOLO_ROW, file.replace("p.", "a.").replace("d.", "a."): content})


@seeded
@given(label=st.text("aöé€ё猫²×\x1b", min_size=1))
def test_valid_utf8_is_never_taken_for_another_encoding(label):
    with TemporaryDirectory() as folder:
        assert read_folder(Path(folder), {"a.txt": YOLO_ROW, "classes.txt": label}).classes == {label: 0}


def slots(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


@pytest.mark.parametrize("file", ["a.json", "c.json", "m.json", "s.json", "a.geojson"])
@settings(seeded, max_examples=25)
@given(value=json_values)
def test_any_value_anywhere_in_json_gives_sound_boxes_or_a_problem(file, value):
    tree, files = json.loads(SAMPLES[file]), {}
    for position, (parent, key) in enumerate(list(slots(tree))):
        original, parent[key] = parent[key], value
        files[f"{position}.json"] = json.dumps(tree)
        parent[key] = original
    assert_sound(files)


@st.composite
def spans(draw):
    size = draw(st.integers(1, 200_000))
    start = draw(st.integers(0, size - 1))
    return size, start, draw(st.integers(1, size - start))


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "labelme", "csv"])
@seeded
@given(across=spans(), down=spans(), label=any_text, number=st.integers(0, 20), turn=st.integers(1, 8))
def test_any_box_label_and_class_number_come_back(format, across, down, label, number, turn):
    (width, x, w), (height, y, h) = across, down
    with TemporaryDirectory() as folder:
        root = Path(folder)
        region = ExportRegion(
            ExportImage("a.jpg", 0, width, height, root / "a.jpg"), "", Box(x, y, w, h), label
        )
        out = root / {"coco": "out.json", "csv": "out.csv"}.get(format, "out")
        write_annotations(format, out, [], [region], {label: number}, Terms("mine"))
        reading = read_folder(root, images=[ImageInfo("a.jpg", width, height, turn)])
    assert (boxes(reading), reading.problems) == ([("a.jpg", region.box, label)], [])
    assert reading.classes == ({label: number} if label else {})
