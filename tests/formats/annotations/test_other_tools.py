"""Files as other tools write them: each is read rightly or reported, and unrelated ones are left alone."""

import base64
import io
import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi

from gdl_gui.formats.annotations import ImageInfo
from gdl_gui.formats.annotations.parsing import Fault
from gdl_gui.formats.annotations.yolo_rows import RowReader
from gdl_gui.regions.traits import Traits
from tests.formats.annotations.folders import (
    BOX,
    CAT,
    HEADER,
    PERCENT,
    RING,
    SIZE,
    archive,
    boxes,
    coco,
    cvat,
    feature,
    labelme,
    read_folder,
    roi,
    studio,
    table,
    voc,
)

STACK = ImageInfo("s.tif", 200, 100, 1, ((200, 100),) * 5)


def png(mask):
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


ROTATION = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes></object>"
DISC, WEDGE = np.pi * 400, 800


@pytest.mark.parametrize(
    ("file", "content", "area"),
    [
        ("x.xml", cvat('<box label="cat" xtl="10" ytl="20" xbr="50" ybr="60"/><tag label="day"/>'), None),
        (
            "x.xml",
            cvat('<polygon label="cat" points="10,20;50,20;10,60"/>', 'name="a.jpg" subset="x"'),
            WEDGE,
        ),
        (
            "x.xml",
            cvat('<box label="cat" xtl="15.86" ytl="25.86" xbr="44.14" ybr="54.14" rotation="45"/>'),
            800,
        ),
        ("x.xml", cvat('<ellipse label="cat" cx="30" cy="40" rx="20" ry="20"/>'), DISC),
        (
            "x.xml",
            cvat('<mask label="cat" rle="0, 45, 1554, 1" left="10" top="20" width="40" height="40"/>'),
            46,
        ),
        ("p.json", studio(PERCENT | CAT), None),
        ("p.json", studio(PERCENT, PERCENT | {"labels": ["cat"]}, image="s3://b/a.jpg?v=1"), None),
        ("p.json", studio(PERCENT | CAT | {"x": 25, "rotation": 90}), None),
        ("p.json", studio({"points": [[5, 20], [25, 20], [5, 60]], "polygonlabels": ["cat"]}), WEDGE),
        ("p.json", studio({"x": 15, "y": 40, "radiusX": 10, "radiusY": 20, "ellipselabels": ["cat"]}), DISC),
        ("p.json", json.dumps([{"image": "/data/local-files/?d=x%2Fa.jpg", "label": [PERCENT | CAT]}]), None),
        (
            "p.tsv",
            table(["image", "label"], ["a.jpg", json.dumps([PERCENT | CAT | SIZE])], delimiter="\t"),
            None,
        ),
        ("a.geojson", json.dumps(feature()), None),
        (
            "a.jpg.json",
            json.dumps([feature(coordinates=[RING, [[20, 30], [30, 30], [30, 40], [20, 40]]])]),
            1500,
        ),
        ("a - annotations.geojson", json.dumps(feature({"label": "cat"})), None),
        ("a.roi", roi(roitype=ROI_TYPE.OVAL, position=2), DISC),
        ("a_rois.zip", archive(roi("cat-1")), None),
        (
            "RoiSet.zip",
            archive(ImagejRoi.frompoints([[10.0, 20], [50, 20], [10, 60]], name="cat").tobytes()),
            WEDGE,
        ),
        ("labelTxt/a.txt", "imagesource:x\ngsd:0.1\n30 20 50 40 30 60 10 40 cat 0", 800),
        ("t.csv", "image,x1,y1,x2,y2,x3,y3,x4,y4,label\na.jpg,30,20,50,40,30,60,10,40,cat", 800),
        ("t.csv", "file,X,Y,BX,BY,Width,Height,Angle,class\na.jpg,30,40,10,20,40,40,17,cat", None),
        ("a.json", labelme(shape_type="circle", points=[[30, 40], [30, 60]]), DISC),
        ("a.json", labelme(shape_type="mask", mask=png(np.eye(40, dtype=bool))), 40),
        (
            "a.xml",
            voc().replace(
                "</object>",
                "<polygon><x1>10</x1><y1>20</y1><x2>50</x2><y2>20</y2><x3>10</x3>"
                "<y3>60</y3></polygon></object>",
            ),
            WEDGE,
        ),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_each_shape_gives_its_box_and_area(tmp_path, file, content, area):
    reading = read_folder(tmp_path, {file: content})
    assert (boxes(reading), reading.problems) == ([("a.jpg", BOX, "cat")], [])
    outline = reading.annotations[0].outline
    assert (outline and outline.mask.sum()) == (area and pytest.approx(area, rel=0.06))


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("c.json", coco("a.jpg", bbox=[0, 35, 60, 10], attributes={"rotation": 270.0})),
        (
            "c.json",
            coco(
                "a.jpg",
                bbox=[0, 35, 60, 10],
                segmentation=[[0, 35, 60, 35, 60, 45, 0, 45]],
                attributes={"rotation": 90},
            ),
        ),
        ("a.xml", voc(corners=(1, 36, 60, 45)).replace("</object>", ROTATION)),
    ],
)
def test_a_box_that_cvat_rotated(tmp_path, file, content):
    assert boxes(read_folder(tmp_path, {file: content})) == [("a.jpg", (25, 10, 10, 60), "cat")]


def test_a_cvat_track_is_on_the_frames_where_it_is_seen(tmp_path):
    box = '<box frame="{}" outside="{}" xtl="10" ytl="20" xbr="50" ybr="60"/>'
    text = f'<annotations><track label="cat">{box.format(1, 0)}{box.format(2, 1)}</track></annotations>'
    reading = read_folder(tmp_path, {"x.xml": text}, [f"images/frame_00000{frame}.PNG" for frame in range(3)])
    assert boxes(reading) == [("images/frame_000001.PNG", BOX, "cat")]


def test_both_spellings_of_an_accent_are_one_label(tmp_path):
    reading = read_folder(tmp_path, {"t.csv": HEADER + "a.jpg,1,1,9,9,caf\xe9\na.jpg,2,2,8,8,cafe\u0301"})
    assert [one.label for one in reading.annotations] == ["caf\xe9"] * 2


def test_names_of_rois_that_are_not_classes(tmp_path):
    files = {
        "a.zip": archive(roi("0040-0030"), roi("0041-0030", group=2)),
        "b.zip": archive(*[roi("type_1")] * 2, roi("b")),
        "a.roi": roi("a"),
    }
    reading = read_folder(tmp_path, files, ["a.jpg", "b.jpg"])
    assert [one.label for one in reading.annotations] == ["", "", "group 2", "type_1", "type_1", "b"]


@pytest.mark.parametrize(
    ("file", "content", "outcome"),
    [
        ("t.csv", HEADER.replace("label", "page") + "s.tif,10,20,50,60,4", [4]),
        ("t.csv", HEADER.replace("label", "page") + "s.tif,10,20,50,60,6", "has no page 6"),
        ("t.csv", HEADER.replace("label", "frame") + "s.tif,10,20,50,60,0\ns.tif,10,20,50,60,3", [0, 3]),
        ("t.csv", HEADER.replace("label", "slice") + "s.tif,10,20,50,60,3", "a column called page"),
        ("t.csv", HEADER.replace("label", "frame") + "a.jpg,10,20,50,60,3", [0]),
        ("t.csv", "file,BX,BY,Width,Height,Slice\ns.tif,10,20,40,40,3", [2]),
        ("s.zip", archive(roi(position=3), roi(z_position=2, t_position=2)), [2, 4]),
        ("s.geojson", json.dumps([feature(plane={"z": 2, "t": 1}), feature()]), [0, 5]),
        ("s.geojson", json.dumps(feature(plane={"z": 3})), "has no slice 3"),
    ],
    ids=lambda value: ascii(value)[:8],
)
def test_shapes_go_to_their_page(tmp_path, file, content, outcome):
    tifffile.imwrite(
        tmp_path / "s.tif", np.zeros((2, 3, 8, 8), np.uint8), imagej=True, metadata={"axes": "TZYX"}
    )
    reading = read_folder(tmp_path, {file: content}, [STACK, "a.jpg"])
    if isinstance(outcome, str):
        assert not reading.annotations and outcome in dict(reading.problems)[file]
    else:
        assert (sorted(one.page for one in reading.annotations), reading.problems) == (outcome, [])


def yolo_rows(kind, count, seed):
    """Rows of one kind, and the edges that they mean."""
    random = np.random.default_rng(seed)
    for id in range(1, count + 1):
        size = random.uniform(0.1, 0.4, 2)
        centre = random.uniform(size / 2, 1 - size / 2)
        edges, values = [*(centre - size / 2), *(centre + size / 2)], [*centre, *size]
        if "polygon" in kind:
            angles = (np.arange(8) + random.random()) * np.pi / 4
            ring = centre + np.column_stack([np.cos(angles), np.sin(angles)]) * size / 2
            edges, values = [*ring.min(axis=0), *ring.max(axis=0)], [*ring.ravel()]
        for point in centre + random.uniform(-0.5, 0.5, (17 * ("points" in kind), 2)) * size:
            values += [
                *point,
                *[random.integers(3)] * ("flags" in kind),
                *[random.random()] * ("sure" in kind),
            ]
        values = [*[id] * ("first" in kind), *values, *[0.87] * ("score" in kind), *[id] * ("track" in kind)]
        yield " ".join(f"{value:g}" for value in (0, *values)), np.multiply(edges, [200, 100] * 2)


@pytest.mark.parametrize("tail", ["", "score", "track", "score track"])
@pytest.mark.parametrize("kind", ["box", "polygon", "points", "points flags", "points sure"])
def test_yolo_rows_of_every_layout(tmp_path, kind, tail):
    rows = {f"{seed:02}": list(yolo_rows(f"{kind} {tail}", seed % 3 + 1, seed)) for seed in range(12)}
    files = {f"{name}.txt": "\n".join(row for row, _ in some) for name, some in rows.items()}
    reading = read_folder(tmp_path, files, [f"{name}.jpg" for name in rows])
    assert not reading.problems
    found = [(x, y, x + w, y + h) for x, y, w, h in (one.box for one in reading.annotations)]
    np.testing.assert_allclose(found, [edges for some in rows.values() for _, edges in some], atol=0.51)


@pytest.mark.parametrize(
    ("row", "box"),
    [("0 0.15 0.4 0.2 0.4 0.9 1", BOX), ("0 0.5 0.5 0.7 0.5 0.7 0.9 0.5 1", (100, 50, 40, 50))],
)
def test_one_tracked_object_is_told_from_a_polygon_on_the_edge(tmp_path, row, box):
    reading = read_folder(tmp_path, {f"{name}.txt": row for name in "abc"}, ["a.jpg", "b.jpg", "c.jpg"])
    assert ([one.box for one in reading.annotations], reading.problems) == ([box] * 3, [])


def test_a_track_id_before_the_box(tmp_path):
    reading = read_folder(tmp_path, {"a.txt": "0 1 0.15 0.4 0.2 0.4"})
    assert boxes(reading) == [("a.jpg", BOX, "0")]


@pytest.mark.parametrize(
    ("row", "key", "box"),
    [
        ("0 0.7 0.7 0.2 0.2 0.75 0.7", "kpt_shape: [1, 2]", (120, 60, 40, 20)),
        ("0 0.7 0.7 0.2 0.2 0.75 0.7", "task: segment", (40, 20, 110, 50)),
        ("0 0.4 0.4 0.4 0.4 0.5 0.3", "kpt_shape: [1, 2]", (40, 20, 80, 40)),
        ("0 0.5 0.5 0.2 0.2 0.9 1", "task: segment", (40, 20, 140, 80)),
    ],
)
def test_an_ambiguous_yolo_row_waits_for_the_remedy_that_is_named(tmp_path, row, key, box):
    reading = read_folder(tmp_path, {"a.txt": row})
    assert not reading.annotations and key.partition(":")[0] in dict(reading.problems)["a.txt"]
    assert boxes(read_folder(tmp_path, {"data.yaml": f"names: [cat]\n{key}"})) == [("a.jpg", box, "cat")]


@pytest.mark.parametrize("points", [2, 5])
def test_a_lone_pose_is_not_taken_for_a_polygon(points):
    random = np.random.default_rng(points)
    for _ in range(100):
        size = random.uniform(0.05, 0.5, 2)
        centre = random.uniform(size / 2, 1 - size / 2)
        row = np.ravel([centre, size, *(centre + random.uniform(-0.5, 0.5, (points, 2)) * size)]).tolist()
        try:
            assert RowReader([row], list, "").shape(row, "cat", "line 1").traits == Traits.POINTS
        except Fault as fault:
            assert "kpt_shape" in str(fault)


@pytest.mark.parametrize(
    "corners", ["0.4 0.4 0.5 0.45 0.45 0.55 0.35 0.5", "0.4 0.4 0.5 0.4 0.5 0.45 0.45 0.45 0.45 0.5 0.4 0.5"]
)
def test_a_lone_turned_box_or_plain_polygon_is_still_read(tmp_path, corners):
    reading = read_folder(tmp_path, {"a.txt": f"0 {corners}"})
    assert reading.annotations[0].outline and not reading.problems


def biff(*texts):
    """An old Excel file's signature and shared strings."""
    return b"\xd0\xcf\x11\xe0" + b"".join(bytes([len(text), 0, 0]) + text.encode() for text in texts)


UNREAD = {
    "train.record": b"\x99\x01\0\0\0\0\0\0\n\x16image/object/bbox/xmin\x12\x08",
    "set.tfrecords": b"\x99\x01\0\0\0\0\0\0\n\x16image/object/bbox/xmin\x12\x08",
    "boxes.xls": biff("file", "xmin", "ymin", "a.jpg", "a label that is rather longer than most are"),
    "CollectedData_Me.csv": "scorer,Me,Me\nbodyparts,nose,nose\ncoords,x,y\nlabeled-data/v/a.jpg,10.5,20.5",
    "CollectedData_Us.csv": "scorer,,,Us,Us\nbodyparts,,,nose,nose\ncoords,,,x,y\nlabeled-data,v,a.jpg,,",
    "bbox.csv": 'image_id,bbox,label\na,"[10, 20, 40, 40]",cat',
    "wkt.csv": 'image_path,label,geometry\na.jpg,cat,"POLYGON ((1 1, 9 1, 9 9, 1 1))"',
    "Results.csv": " ,Label,Area,BX,BY,Width,Height\n1,a.jpg:0040-0030,9,10,20,40,40",
    "props.csv": "filename;label;bbox-0;bbox-1;bbox-2;bbox-3\na.jpg;1;20;10;60;50",
    "points.csv": "image,x,y\na.jpg,1,2\na.jpg,5,6",
    "a.csv": "xmin,ymin,xmax,ymax\n10,20,50,60",
    "turned.csv": "image,cx,cy,w,h,angle\na.jpg,30,40,40,20,30",
    "via.json": json.dumps({"a.jpg9": {"filename": "a.jpg", "regions": [{"shape_attributes": {"x": 1}}]}}),
    "createml.json": json.dumps([{"image": "a.jpg", "annotations": [{"coordinates": PERCENT}]}]),
    "a.jpg.json": json.dumps({"objects": [{"points": {"exterior": RING}}]}),
    "out.jsonl": json.dumps({"source-ref": "s3://x/a.jpg", "job": [{"left": 1, "top": 2, "width": 3}]}),
    "dlib.xml": '<dataset><image file="a.jpg"><box top="1" left="2" width="3" height="4"/></image></dataset>',
    "a.xml": '<Annotations><Region><Vertices><Vertex X="1" Y="2"/></Vertices></Region></Annotations>',
    "train.txt": "x/a.jpg 10,20,50,60,0",
    "label_2/a.txt": "Car 0.00 0 -1.58 10.0 20.0 50.0 60.0 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59",
    "a_cp_outlines.txt": "10,20,11,20,12,21,12,22",
    "gt/gt.txt": "1,1,10,20,40,40,1,1,1",
    "a_seg.npy": b"\x93NUMPY",
    "boxes.xlsx": archive("<t>file</t><t>xmin</t><t>ymin</t><t>a.jpg</t>", name="xl/sharedStrings.xml"),
    "a.geojson": json.dumps(feature({"id": 1}, coordinates=[[[8.51, 47.31], [8.52, 47.31], [8.52, 47.32]]])),
    "brush.json": studio({"rle": [0, 1], "brushlabels": ["cat"]}),
    "cut.csv": table(["image", "label"], ["a.jpg", json.dumps([PERCENT | CAT])[:-2]]),
    "a.zip": archive(b"Iout"),
    "b_rois.zip": archive(roi()),
    "a.roi": roi(roitype=ROI_TYPE.LINE),
    "faces.txt": "1\nimage_id x_1 y_1 width height\na.jpg 10 20 40 40",
    "automl.csv": "TRAIN,gs://b/a.jpg,cat,0.1,0.1,,,0.3,0.3,,",
    "by_name.json": json.dumps({"a.jpg": [BOX]}),
    "datumaro.json": json.dumps({"items": [{"id": "a", "annotations": [{"bbox": BOX}]}]}),
    "objects.yaml": "- image: a.jpg\n  bbox: [1, 2, 3, 4]",
    "task.zip": archive(cvat("<box/>"), name="annotations.xml"),
    "latin.xml": voc(label="café").encode("cp1252"),
}
UNRELATED = {
    "labels.tfrecord": b"\x99\x01\0\0\0\0\0\0\n\x11image/class/label",
    "survey.xls": biff("file", "depth", "a.jpg"),
    "survey.csv": "image,site,depth,count,mean\na.jpg,north,3,14,0.5",
    "stage.csv": "file,x,y,z\na.jpg,100.5,200.5,3\nc.jpg,300.5,200.5,3",
    "a.csv": "time,intensity\n1,0.5",
    "elsewhere.csv": 'image,bbox\nother.jpg,"[1, 2, 3, 4]"',
    "a.json": json.dumps({"file": "a.jpg", "width": 200, "height": 100, "resolution": {"x": 72, "y": 72}}),
    "list.json": json.dumps(["a.jpg"]),
    "number.json": "3",
    "train.txt": "a.jpg 3\nc.jpg 1",
    "roads.geojson": json.dumps(feature({"name": "High Street"})),
    "photos.geojson": json.dumps(feature({"photo": "a.jpg"}, type="Point", coordinates=[8.5, 47.3])),
    "backup.zip": archive("x", name="notes.txt"),
    "download.zip": b"PK\x03\x04",
    "a.npy": b"\x93NUMPY",
    "budget.xlsx": b"not a workbook",
    "c.json": json.dumps({"exposure": 5, "crop": {"x": 1, "y": 2, "width": 3, "height": 4}}),
    "gps.csv": "a.jpg,47.3,8.5,400.2,12.0\nc.jpg,47.4,8.5,400.2,12.0",
    "pose/a.txt": "1 0 0 0.5\n0 1 0 0.5\n0 0 1 0.5\n0 0 0 1\n",
    "calib/a.txt": "P0: 7.0 0.0 6.0 0.0 0.0",
    "endless.yaml": "&a [*a, *a]",
}


@pytest.mark.parametrize("file", UNREAD)
def test_what_plainly_annotates_a_picture_and_is_not_read_is_listed(tmp_path, file):
    reading = read_folder(tmp_path, {file: UNREAD[file]})
    assert (reading.annotations, reading.backgrounds) == ([], set())
    assert [name for name, _ in reading.problems] == [file]


@pytest.mark.parametrize("file", UNRELATED)
def test_unrelated_files_are_not(tmp_path, file):
    reading = read_folder(tmp_path, {file: UNRELATED[file]}, ["a.jpg", "c.jpg"])
    assert (reading.annotations, reading.problems) == ([], [])
