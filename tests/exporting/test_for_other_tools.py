"""Each export, read as the tool that it is meant for reads it."""

import json
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image
from pycocotools.coco import COCO

import gdl_gui as gdl
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from tests.scenes import BALLS, TILES, ground, scene
from tests.storage.contents import class_numbers, saved, write_coco

A, TILE = BALLS["a.png"], TILES["a.png"]


def label_balls(library):
    return [library.draw(name, box, "ball") for name, box in BALLS.items()]


def data_set(out):
    """For each split, each picture's file and the rows of its label file."""
    config = yaml.safe_load((out / "data.yaml").read_bytes())
    return {
        split: {
            file: np.array(labels.read_text().split(), float).reshape(-1, 5)
            for file in (out / config[split]).rglob("*.*")
            for labels in [(out / "labels" / file.relative_to(out / "images")).with_suffix(".txt")]
        }
        for split in ("train", "val")
    }


def names_by_split(out):
    return {split: {file.name for file in files} for split, files in data_set(out).items()}


def test_a_class_keeps_its_number_through_new_labels_renaming_and_new_files(quick, folder, tmp_path):
    def numbers():
        quick.export(tmp_path / "out.json", "coco", overwrite=True)
        quick.export(tmp_path / "yolo", "yolo", overwrite=True)
        coco = class_numbers(tmp_path / "out.json")
        names = yaml.safe_load((tmp_path / "yolo/data.yaml").read_bytes())["names"]
        assert names == {number - 1: name for name, number in coco.items()}
        return coco

    quick.draw("a.png", A, "dog")
    assert numbers() == {"dog": 1}
    cat = quick.draw("a.png", TILE, "cat")
    assert numbers() == {"dog": 1, "cat": 2}
    undoing = quick.boxes.apply(quick.boxes.renaming("dog", "wolf"))
    assert numbers() == {"wolf": 1, "cat": 2}
    quick.boxes.apply(undoing)
    quick.delete([cat])
    quick.draw("b.png", A, "ant")
    assert numbers() == {"dog": 1, "cat": 2, "ant": 3}
    (folder / "boxes.csv").write_text(
        "filename,x,y,w,h,label,class_id\nc.png,1,1,9,9,bee,1\nc.png,2,2,9,9,dog,9"
    )
    quick.index()
    assert numbers() == {"dog": 1, "cat": 2, "ant": 3, "bee": 4}


@pytest.mark.parametrize("where", ["here", "in the file"])
def test_a_renamed_class_keeps_the_number_that_its_file_gave(where, quick, folder, tmp_path):
    write_coco(folder / "boxes.json", ("a.png", A, "ball"))
    quick.index()
    if where == "here":
        quick.boxes.apply(quick.boxes.renaming("ball", "sphere"))
    else:
        quick.export(tmp_path / "first.json", "coco")
        write_coco(folder / "boxes.json", ("a.png", A, "sphere"))
    quick.index().export(tmp_path / "out.json", "coco")
    assert class_numbers(tmp_path / "out.json") == {"sphere": 7}


def test_yolo_is_a_data_set_whose_boxes_lie_on_the_things_in_any_kind_of_picture(tmp_path):
    (folder := tmp_path / "pictures/images").mkdir(parents=True)
    pixels, turned = scene("a.png"), Image.Exif()
    turned[274] = 6
    for name in ("plain.png", "plain.jpg", "other.ppm"):
        Image.fromarray(pixels).save(folder / name)
    Image.fromarray(np.rot90(pixels)).save(folder / "turned.jpg", exif=turned)
    Image.fromarray(np.rot90(pixels)).save(folder / "turned.webp", exif=turned)
    tifffile.imwrite(folder / "deep.tif", np.array([ground(7), pixels], np.uint16) * 16, photometric="rgb")
    with gdl.Library(tmp_path / "library") as library:
        for image in library.index(folder.parent, regions="whole").images()[1:]:
            library.draw(image.file, A, "ball", image.page)
        assert library.export(tmp_path / "out", "yolo") == 6
    splits = data_set(shutil.move(tmp_path / "out", tmp_path / "moved") and tmp_path / "moved")
    assert splits["train"] and splits["val"] and len(splits["train"] | splits["val"]) == 6
    for file, rows in (splits["train"] | splits["val"]).items():
        read = cv2.imread(str(file))[:, :, ::-1]
        assert np.abs(read - pixels.astype(float)).mean() < 8 and file.parts.count("images") == 1
        assert rows[0] * (1, 320, 240, 320, 240) == pytest.approx([0, 70, 80, 60, 60], abs=1e-3)
    with gdl.Library(tmp_path / "second") as second:
        boxes = saved(second.index(tmp_path / "moved", regions="whole"))
    assert [one[1:] for one in boxes] == [(A, "ball")] * 6


def test_a_picture_stays_on_its_side_of_the_split_as_the_set_grows(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for seed in range(60):
        Image.fromarray(ground(seed, 32, 32)).save(folder / f"{seed}.png")
    with gdl.Library(tmp_path / "library") as library:
        images, splits = library.index(folder, regions="whole").images(), []
        for some in (images[:30], images[30:]):
            library.label([Region(image, Box(1, 1, 20, 20)) for image in some], "x")
            library.export(tmp_path / "out", "yolo", overwrite=True)
            splits.append(names_by_split(tmp_path / "out"))
    assert all(splits[0][side] < splits[1][side] for side in ("train", "val"))
    assert 5 <= len(splits[1]["val"]) <= 20 and len(splits[1]["val"]) + len(splits[1]["train"]) == 60


def test_no_class_is_left_out_of_training(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for seed in range(40):
        Image.fromarray(ground(seed, 32, 32)).save(folder / f"{seed}.png")
    with gdl.Library(tmp_path / "library") as library:
        for number, image in enumerate(library.index(folder, regions="whole").images()):
            library.draw(image, (1, 1, 20, 20), f"class {min(number, 25)}")
        library.export(tmp_path / "out", "yolo")
    splits = data_set(tmp_path / "out")
    assert len({rows[0][0] for rows in splits["train"].values()}) == 26
    assert splits["val"] and not splits["val"].keys() & splits["train"].keys()


def test_a_data_set_keeps_its_own_split_and_can_be_written_back_in_place(tmp_path):
    root = tmp_path / "set"
    for seed, path in enumerate(["train/a.png", "val/b.png", "val/c.png"]):
        (file := root / "images" / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(ground(seed)).save(file)
    with gdl.Library(tmp_path / "library") as library:
        for image in library.index(root, regions="whole").images():
            library.draw(image.file, A, "x")
        library.export(root, "yolo")
        assert names_by_split(root) == {"train": {"a.png"}, "val": {"b.png", "c.png"}}
        library.delete(library.regions(windows=False)[-1:])
        library.export(root, "yolo", overwrite=True)
        assert len(library.index().images()) == 3


@pytest.mark.parametrize("format", ["yolo", "coco", "voc", "labelme"])
def test_only_a_picture_known_to_be_empty_is_a_negative(format, quick, folder, tmp_path):
    (folder / "more/d.txt").touch()
    write_coco(folder / "boxes.json", ("more/e.png", A, "ball"))
    quick.index().delete(quick.regions(windows=False))
    # It is checked for no label at all, so there may be balls in it.
    quick.check("c.png")
    quick.draw("a.png", A, "ball")
    quick.check("b.png")
    quick.export(out := tmp_path / "out", format)
    if format == "coco":
        names = [image["file_name"] for image in json.loads(out.read_bytes())["images"]]
    else:
        names = [file.name for file in out.rglob("?.*")]
    assert {name[name.rfind(".") - 1] for name in names} == set("abde")


@pytest.fixture
def stack(tmp_path):
    """Two time points of three slices in two channels, with a box on the second slice of the second."""
    (folder := tmp_path / "stacks").mkdir()
    planes = np.array([ground(seed)[:, :, 0] for seed in range(6)])
    tifffile.imwrite(folder / "plain.tif", planes)
    hyperstack = np.stack([planes, planes], axis=1).reshape(2, 3, 2, *planes.shape[1:])
    tifffile.imwrite(folder / "imagej.tif", hyperstack, imagej=True, metadata={"axes": "TZCYX"})
    tifffile.imwrite(folder / "a.ome.tif", hyperstack, photometric="minisblack", metadata={"axes": "ZTCYX"})
    with gdl.Library(tmp_path / "library") as library:
        yield library.index(folder, regions="whole"), folder, planes


@pytest.mark.parametrize("format", ["coco", "labelme", "voc"])
def test_a_later_page_is_a_picture_of_its_own(format, stack):
    library, folder, planes = stack
    library.draw("plain.tif", A, "deep", page=4)
    library.export(out := folder / ("out.json" if format == "coco" else "out"), format)
    if format == "coco":
        file = folder / json.loads(out.read_bytes())["images"][0]["file_name"]
    elif format == "labelme":
        file = out / json.loads((out / "plain.page4.json").read_bytes())["imagePath"]
    else:
        file = out / ElementTree.parse(out / "plain.page4.xml").findtext("filename")
    assert np.array_equal(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), planes[4])
    assert (len(library.index().images()), library.problems()) == (18, [])


@pytest.mark.parametrize(("name", "z", "t"), [("plain", 0, 5), ("imagej", 2, 1), ("a.ome", 1, 2)])
def test_qupath_is_told_the_slice_and_time_point(name, z, t, stack, tmp_path):
    stack[0].draw(f"{name}.tif", A, "deep", page=5)
    stack[0].export(tmp_path / "out", "geojson")
    (feature,) = json.loads((tmp_path / f"out/{name}.page5.geojson").read_bytes())["features"]
    assert feature["geometry"]["plane"] == {"c": -1, "z": z, "t": t}


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_a_crowd_stays_one_and_what_is_lost_is_said(quick, folder, tmp_path, caplog):
    write_coco(file := folder / "boxes.json", ("a.png", A, "crowd"), ("a.png", TILE, "outlined"))
    tree = json.loads(file.read_bytes())
    tree["annotations"][0]["iscrowd"] = 1
    tree["annotations"][1]["segmentation"] = [[210, 140, 260, 140, 210, 190]]
    file.write_text(json.dumps(tree))
    crowd = quick.index().regions(windows=False)[0]
    quick.label([crowd], "flock")
    quick.boxes.apply(quick.boxes.moving(crowd, Box(5, 6, 70, 80)))
    assert not quick.export(tmp_path / "out.json", "coco").notes
    coco = COCO(str(tmp_path / "out.json"))
    flock, outlined = coco.anns.values()
    assert (flock["iscrowd"], outlined["iscrowd"]) == (1, 0)
    mask = coco.annToMask(flock)
    assert mask.sum() == mask[6:86, 5:75].sum() == 70 * 80
    of_crowds, of_outlines = quick.export(tmp_path / "voc", "voc").notes
    assert "iscrowd" in of_crowds and "no outlines" in of_outlines and of_outlines in caplog.text


def test_a_difficult_object_stays_difficult(quick, folder, tmp_path):
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>30</xmax><ymax>30</ymax>"
    thing = f"<object><name>x</name><difficult>1</difficult><bndbox>{corners}</bndbox></object>"
    (folder / "a.xml").write_text(f"<annotation>{thing}</annotation>")
    assert quick.index().export(tmp_path / "out", "voc").notes == ()
    assert ElementTree.parse(tmp_path / "out/a.xml").findtext("object/difficult") == "1"


def test_no_box_is_exported_past_the_edge_of_a_shrunken_picture(quick, folder, tmp_path):
    quick.draw("a.png", A, "cut"), quick.draw("a.png", TILE, "outside")
    Image.fromarray(scene("a.png")[:100, :200]).save(folder / "a.png")
    exported = quick.index().export(tmp_path / "out.json", "coco")
    boxes = [one["bbox"] for one in json.loads((tmp_path / "out.json").read_bytes())["annotations"]]
    assert (exported, boxes, len(exported.notes)) == (1, [[40, 50, 60, 50]], 2)


@pytest.mark.parametrize("format", ["yolo", "crops"])
@pytest.mark.parametrize("rescanned", [False, True])
@pytest.mark.parametrize("fate", ["emptied", "deleted", "replaced"])
def test_one_bad_picture_is_named_and_the_rest_is_written(format, rescanned, fate, quick, folder, tmp_path):
    label_balls(quick)
    (folder / "c.png").unlink()
    if fate == "emptied":
        (folder / "c.png").touch()
    elif fate == "replaced":
        Image.fromarray(ground(9)).save(folder / "c.png")
    exported = (quick.index() if rescanned else quick).export(tmp_path / "out", format)
    assert exported == len(list((tmp_path / "out").rglob("*.png"))) == 5
    assert [note[0] for note in exported.notes] == ["c"]
    assert format == "crops" or sum(map(len, data_set(tmp_path / "out").values())) == 5


@pytest.mark.parametrize("format", ["yolo", "labelme", "geojson"])
def test_an_overlong_name_is_shortened_and_named(format, quick, folder, tmp_path):
    name = "é" * 125 + "x.png"
    (folder / "a.png").rename(folder / name)
    quick.index().draw(name, A, "ball"), quick.draw("b.png", A, "ball")
    exported = quick.export(tmp_path / "out", format)
    assert exported == 2 and name in exported.notes[0]
