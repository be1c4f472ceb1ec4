import pytest

from tests.formats.annotations.folders import HEADER, YOLO_ROW, coco, labelme, read_folder, voc


@pytest.mark.parametrize(
    ("file", "content", "images"),
    [
        ("a.xml", voc("b.jpg"), ["a.jpg", "b.jpg"]),
        ("a.xml", voc("a.png"), ["a.png", "a.jpg"]),
        ("A.XML", voc("A.JPG"), ["a.jpg"]),
        ("a.txt", YOLO_ROW, ["a.jpg", "A.jpg"]),
        ("a.png.txt", YOLO_ROW, ["a.png", "a.jpg"]),
        ("a.1.txt", YOLO_ROW, ["a.1.jpg", "a.jpg"]),
        ("notes/7.xml", voc("a.jpg"), ["photos/a.jpg"]),
        ("Annotations/x/a.xml", voc(), ["JPEGImages/x/a.jpg", "JPEGImages/y/a.jpg"]),
        ("val/labels/a.txt", YOLO_ROW, ["val/images/a.jpg", "train/images/a.jpg"]),
        ("marks/val/a.txt", YOLO_ROW, ["photos/val/a.jpg", "photos/train/a.jpg"]),
        ("a.json", labelme("../outside/a.jpg"), ["a.jpg"]),
        ("c.json", coco("C:\\old\\x\\a.jpg"), ["x/a.jpg", "y/a.jpg"]),
        ("c.json", coco("https://example.org/x/a%20b.jpg?size=2"), ["a b.jpg"]),
        ("c.json", coco("e\u0301.jpg"), ["\u00e9.jpg"]),
        ("c.json", coco("a.png"), ["a.jpg"]),
        ("annotations/instances_val2017.json", coco("a.jpg"), ["val2017/a.jpg", "train2017/a.jpg"]),
        ("one/boxes/c.json", coco("a.jpg"), ["one/photos/a.jpg", "two/photos/a.jpg"]),
        ("t.csv", HEADER + "a,10,20,50,60,cat", ["x/a.jpg"]),
    ],
)
def test_annotation_finds_the_first_image(tmp_path, file, content, images):
    reading = read_folder(tmp_path, {file: content}, images)
    assert ([found.image for found in reading.annotations], reading.problems) == ([images[0]], [])


@pytest.mark.parametrize(
    ("file", "content", "images", "cause"),
    [
        ("a.txt", YOLO_ROW, ["a.jpg", "a.png"], "could be 'a.jpg' or 'a.png'"),
        ("c.json", coco("a.jpg"), ["x/a.jpg", "y/a.jpg"], "could be"),
        ("c.json", coco("x/a.jpg", "y/a.jpg"), ["a.jpg"], "may belong to other"),
        ("c.json", coco("north/a.jpg"), ["north/b.jpg", "south/a.jpg"], "is missing"),
        ("val/c.json", coco("a.jpg"), ["val/b.jpg", "train/a.jpg"], "is missing"),
        ("labels/val/a.txt", YOLO_ROW, ["images/val/b.jpg", "images/train/a.jpg"], "is missing"),
        ("b.json", labelme("../../b.jpg"), ["a.jpg"], "is missing"),
    ],
)
def test_doubt_is_a_problem_not_a_guess(tmp_path, file, content, images, cause):
    reading = read_folder(tmp_path, {file: content}, images)
    assert (reading.annotations, reading.unreadable) == ([], set())
    assert cause in dict(reading.problems)[file]


def test_labels_of_a_removed_folder_do_not_land_on_its_namesakes(tmp_path):
    files = {"labels/train/a.txt": YOLO_ROW, "labels/val/a.txt": YOLO_ROW}
    reading = read_folder(tmp_path, files, ["images/train/a.jpg"])
    assert [found.file for found in reading.annotations] == ["labels/train/a.txt"]
    assert [file for file, _ in reading.problems] == ["labels/val/a.txt"]


def test_two_people_may_annotate_one_image(tmp_path):
    reading = read_folder(tmp_path, {"eva/a.xml": voc(), "bob/a.xml": voc()}, ["photos/a.jpg"])
    assert (len(reading.annotations), reading.problems) == (2, [])


def test_thousands_of_namesakes_each_find_their_own(tmp_path):
    names = [f"{index}/frame.png" for index in range(5000)]
    reading = read_folder(tmp_path, {"c.json": coco(*names)}, [f"takes/{name}" for name in names])
    assert [found.image for found in reading.annotations] == [f"takes/{name}" for name in names]
