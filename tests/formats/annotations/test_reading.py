import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from gdl_gui.base.errors import Cancelled
from gdl_gui.formats.annotations import ImageInfo, read_annotations
from tests.formats.annotations.folders import BOX, HEADER, YOLO_ROW, boxes, coco, labelme, read_folder, voc

ROW = "a.jpg,10,20,50,60,cat\n"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("t.csv", "Boxes, second try\n\n" + HEADER + ",,,,,\n" + ROW + "\n" + HEADER),
        ("t.csv", "sep=;\r\nFile Name;X min (px);Y min;X max;Y max;Class\r\na.jpg;10,2;20;49,75;60;cat"),
        ("t.csv", "image | x | y | width | height | label\ra.jpg | 10 | 20 | 40 | 40 | cat"),
        ("t.csv", "image,x0,y0,x1,y1,label\n" + ROW + "empty.jpg,,,,,\n# checked\n"),
        ("t.csv", "image,x1,y1,x2,y2,label\na.jpg,50,60,10,20,cat"),
        ("t.csv", "image,cx,cy,w,h,label\na.jpg,30,40,40,40,cat"),
        ("t.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,0.05,0.25,0.2,0.6"),
        ("t.txt", (HEADER + ROW).replace(",", "\t").encode("utf-16")),
        ("a.txt", "# by hand\n0\t0,15\t0,4\t0,2\t0,4"),
        ("a.txt", "0.0,0.15,0.4,0.2,4e-1"),
        ("a.txt", "0 0.05 0.2 0.25 0.2 0.25 0.6 0.93"),
        ("a.txt", "0 0.15 0.4 0.2 0.4 0.1 0.3 2 0 0 0"),
        ("a.xml", "\n<?xml version='1.0'?>" + voc().replace("<annotation>", "<annotation xmlns='urn:x'>")),
        ("a.xml", voc(corners=("50,0", 60, 11, 21)).replace("bndbox", "BndBox").encode("utf-16")),
        (
            "a.xml",
            "<annotation><object><name>cat</name><segm><box><xmin>10</xmin><ymin>20</ymin>"
            "<xmax>50</xmax><ymax>60</ymax></box></segm></object></annotation>",
        ),
        ("c.json", coco("a.jpg", image_id="0", category_id=3.0, bbox=["10", "20", "40", "40"])),
        ("c.json", coco("a.jpg", bbox=[], segmentation=[[10, 20, 30, 25, 12, 30], [50, 60, 40, 50, 45, 45]])),
        ("a.json", labelme(label=" cat\u00a0", points=[["１０．０", 20], [50, 60]])),
        ("a.json", labelme().encode("utf-16")),
    ],
)
def test_other_spellings_give_the_same_box(tmp_path, file, content):
    reading = read_folder(tmp_path, {file: content, "classes.txt": "cat\n"})
    assert (boxes(reading), reading.problems) == ([("a.jpg", BOX, "cat")], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_each_encoding(tmp_path, encoding):
    reading = read_folder(tmp_path, {"a.txt": YOLO_ROW, "classes.txt": "écrou\n".encode(encoding)})
    assert reading.classes == {"écrou": 0}


@pytest.mark.parametrize(("label", "encoding"), [("кот", "cp1251"), ("细胞", "gbk"), ("écrou", "cp1252")])
def test_what_is_not_unicode_is_read_as_windows_1252_and_reported(tmp_path, label, encoding):
    reading = read_folder(tmp_path, {"boxes.csv": f"{HEADER}a.jpg,10,20,50,60,{label}\n".encode(encoding)})
    assert boxes(reading) == [("a.jpg", BOX, label.encode(encoding).decode("cp1252"))]
    assert all(words in dict(reading.problems)["boxes.csv"] for words in ("Windows-1252", "UTF-8"))


@pytest.mark.parametrize(
    ("file", "text", "is_reported"),
    [
        ("classes.txt", "écrou", True),
        ("data.yaml", "names: [écrou]", True),
        ("a.json", labelme().replace("cat", "écrou"), True),
        ("t.csv", HEADER + "é.jpg,10,20,50,60,cat", True),
        ("t.csv", HEADER.replace("label", "label,unit") + "a.jpg,10,20,50,60,cat,µm", False),
        ("notes.txt", "Café", False),
        ("a.xml", "<?xml version='1.0' encoding='windows-1252'?>" + voc(label="écrou"), False),
    ],
)
def test_only_accented_labels_and_names_of_no_declared_encoding_are_reported(
    tmp_path, file, text, is_reported
):
    reading = read_folder(tmp_path, {"a.txt": YOLO_ROW, file: text.encode("cp1252")}, ["a.jpg", "é.jpg"])
    assert [name for name, reason in reading.problems if "Windows-1252" in reason] == [file] * is_reported


@pytest.mark.parametrize(
    ("row", "right"),
    [("1.234;60,5", 1234), ("1,234;60,5", 1), ("1,234;60.5", 1234), ("1 234;60", 1234), ("1.234,2;60", 1234)],
)
def test_the_table_itself_settles_thousands(tmp_path, row, right):
    table = HEADER.replace(",", ";") + f"a.jpg;0;20;{row};cat"
    reading = read_folder(tmp_path, {"t.csv": table}, [ImageInfo("a.jpg", 2000, 100, 1)])
    assert [found.box.w for found in reading.annotations] == [right]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("t.csv", HEADER + ROW + "a.jpg,1,x,5,6,cat", "Line 3 has 'x' where a number belongs."),
        ("t.csv", HEADER + ROW + "a.jpg,1,nan,5,6,cat\na.jpg,1", "(and 1 more problem)."),
        ("t.csv", HEADER + ROW + "a.jpg,1,2,5,6,cat, black", "more cells than the header"),
        ("t.csv", HEADER + ROW + 'a.jpg,1,2,5,6,"cat\n' + ROW, "Line 3 is not valid CSV"),
        ("t.csv", (HEADER + ROW).replace(",", ";") + "a.jpg;1;2;1.234;6;cat", "thousands or decimals"),
        ("a.txt", YOLO_ROW + "0 30 40 40 40", "not fractions"),
        ("a.txt", YOLO_ROW + "0 0.5 0.5", "fewer than four"),
        ("a.xml", voc(size=(400, 300)), "annotated at 400×300, so its boxes may be misplaced"),
        ("a.xml", voc(size=(40, 20)), "may be misplaced"),
        ("a.xml", voc(corners=(21, 41, 100, 120), size=(400, 200)), "were scaled"),
        ("c.json", coco("a.jpg", category_id=5), "category id 5, which has no name"),
    ],
)
def test_a_fault_is_named_and_the_rest_is_used(tmp_path, file, content, cause):
    reading = read_folder(tmp_path, {file: content})
    assert ([found.box for found in reading.annotations], reading.unreadable) == ([BOX], set())
    assert cause in dict(reading.problems)[file]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("c.json", coco("a.jpg")[:-9], "not valid JSON"),
        ("b.json", "", "is empty"),
        ("t.csv", "", "is empty"),
        ("classes.txt", "\n", "is empty"),
        ("b.xml", voc()[:-9], "not valid XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]>' + voc(label="&e;"), "entities"),
        ("a.xml", "<a>" * 100_000, "nested deeper than the limit of 64"),
        ("a.json", "[" * 100_000, "nested deeper than the limit of 64"),
        ("data.yaml", "names: " + "[" * 100_000, "nested deeper than the limit of 64"),
        ("data.yaml", "names: [a]\n" + "#" * 4_000_000, "larger than the limit of 4 MB"),
        ("t.csv", ROW, "no header row"),
        ("t.csv", "filename,xmin,ymin,xmax,label\na.jpg,1,2,3,cat", "needs the columns"),
        ("t.csv", HEADER.strip() + ",xmin\n" + ROW, "two columns called 'xmin'"),
    ],
    ids=lambda value: value[:20],
)
def test_unparsable_files_are_unreadable(tmp_path, file, content, cause):
    reading = read_folder(tmp_path, {file: content})
    assert (reading.annotations, reading.unreadable) == ([], {file})
    assert cause in dict(reading.problems)[file]


def test_brackets_in_json_strings_are_not_nesting(tmp_path):
    label = '\\"' + "[" * 100
    assert boxes(read_folder(tmp_path, {"a.json": labelme(label=label)})) == [("a.jpg", BOX, label)]


def test_unrelated_files_are_ignored(tmp_path):
    files = {
        "README.txt": "Columns:\nclass, xmin, ymin, xmax, ymax\n",
        "HOWTO.txt": "For example:\n" + HEADER + "example.jpg,1,2,3,4,dog\n",
        "a.txt": "A cat on a wall.",
        "a.json": '{"camera": "x", "images": 3}',
        "a.xml": "<metadata><object/></metadata>",
        "losses.txt": "1 30.5 12.1 9.0 4.4\n2 20.5 11.0 8.0 3.3\n",
        "sizes.csv": "filename,width,height,bytes\na.jpg,200,100,5000\n",
        "settings.json": "{ // with comments\n}",
        "captions.json": '{"images": [], "annotations": [{"image_id": 1, "caption": "A cat."}]}',
        "blank.yaml": "",
        "people.yaml": "names: [Eva, Bob]",
        "deploy.yml": "a: 1\n---\nb: 2",
    }
    reading = read_folder(tmp_path, files)
    assert (reading.annotations, reading.problems, reading.classes, reading.unreadable) == ([], [], {}, set())


def test_a_vanished_file_is_unreadable(tmp_path):
    assert read_annotations(tmp_path, ["gone.xml"], []).unreadable == {"gone.xml"}


def test_each_data_set_goes_by_its_own_class_list(tmp_path):
    files = {
        "x/a.txt": YOLO_ROW,
        "x/data.yaml": "names: [no, 007]",
        "y/a.txt": YOLO_ROW,
        "y/obj.names": "dog",
    }
    reading = read_folder(tmp_path, files, ["x/a.jpg", "y/a.jpg"])
    assert boxes(reading) == [("x/a.jpg", BOX, "no"), ("y/a.jpg", BOX, "dog")]
    assert reading.classes == {"no": 0, "007": 1, "dog": 0}


def test_class_lists_that_disagree_are_not_chosen_between(tmp_path):
    reading = read_folder(tmp_path, {"a.txt": YOLO_ROW, "classes.txt": "cat", "data.yaml": "names: [dog]"})
    assert boxes(reading) == [("a.jpg", BOX, "0")]
    assert "disagree on class 0" in dict(reading.problems)["a.txt"]


def test_coco_keeps_unused_classes_and_boxes_thinner_than_a_pixel(tmp_path):
    reading = read_folder(tmp_path, {"c.json": coco("a.jpg", bbox=[199.7, 5, 0.2, 10])})
    assert (boxes(reading), reading.classes) == ([("a.jpg", (199, 5, 1, 10), "cat")], {"cat": 3, "unused": 9})


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_on_the_stored_image_turn_with_its_pixels(tmp_path, orientation):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[20:60, 10:50] = 255
    stored = Image.fromarray(pixels)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    left, top, right, bottom = ImageOps.exif_transpose(stored).getbbox()
    reading = read_folder(tmp_path, {"a.xml": voc()}, [ImageInfo("a.jpg", 100, 200, orientation)])
    assert boxes(reading) == [("a.jpg", (left, top, right - left, bottom - top), "cat")]


def test_reading_can_be_cancelled(tmp_path):
    def cancel(step):
        raise Cancelled

    (tmp_path / "a.xml").write_text(voc())
    with pytest.raises(Cancelled):
        read_annotations(tmp_path, ["a.xml"], [], progress=cancel)
