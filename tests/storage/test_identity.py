"""Labels stay with the picture that they were made on, whatever happens to its name."""

import shutil
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageEnhance

import gdl_gui as gdl
from gdl_gui.spd.factors import to_matrices
from tests.scenes import BALLS, TILES, ground, scene
from tests.storage.contents import factors_by_id, problems, write_coco

A, TILE = BALLS["a.png"], TILES["a.png"]


def where(library):
    """Each label's picture, or None if that is missing."""
    regions = library.index().regions(windows=False)
    return {one.label: None if one.image.missing else one.image.path for one in regions}


def replace(file, seed=9):
    Image.fromarray(ground(seed)).save(file)


@pytest.mark.parametrize("seen_missing", [False, True])
@pytest.mark.parametrize("returns_as", ["a.png", "more/back.png"])
def test_an_unrelated_picture_inherits_nothing(seen_missing, returns_as, quick, folder, tmp_path):
    write_coco(folder / "boxes.json", ("a.png", TILE, "annotated"))
    id = quick.index().draw("a.png", A, "drawn").id
    quick.check("a.png")
    original = (folder / "a.png").rename(tmp_path / "away.png")
    if seen_missing:
        quick.index()
    replace(folder / "a.png")
    assert (where(quick), quick.checked()) == ({"drawn": None, "annotated": None}, {})
    assert len(quick.regions(windows=False)) == 2 and "set aside" in problems(quick)["a.png"]
    if returns_as != "a.png":
        (folder / "a.png").unlink()
    shutil.copy(original, folder / returns_as)
    assert where(quick) == {"drawn": returns_as, "annotated": returns_as}
    assert quick.region(id).label == "drawn" and len(quick.checked()) == 1 and "a.png" not in problems(quick)


def test_a_lookalike_on_another_card_inherits_nothing(quick, folder):
    quick.draw("a.png", A, "ball")
    (folder / "a.png").unlink()
    quick.index()
    pixels = scene("a.png")
    pixels[170:215, 60:105] = 30
    Image.fromarray(pixels).save(folder / "a.png")
    assert where(quick) == {"ball": None}


def test_a_successor_gets_its_own_annotations(quick, folder):
    write_coco(folder / "boxes.json", ("a.png", A, "first"))
    quick.index()
    replace(folder / "a.png")
    write_coco(folder / "boxes.json", ("a.png", TILE, "second"))
    assert where(quick) == {"first": None, "second": "a.png"}


def test_annotations_follow_swapped_pictures_and_not_their_names(quick, folder):
    write_coco(folder / "boxes.json", ("a.png", A, "of a"), ("b.png", TILE, "of b"), ("c.png", A, "of c"))
    quick.index()
    for old, new in (("a.png", "t"), ("b.png", "a.png"), ("t", "b.png"), ("c.png", "z.png")):
        (folder / old).rename(folder / new)
    replace(folder / "c.png")
    assert where(quick) == {"of a": "b.png", "of b": "a.png", "of c": "z.png"}
    assert len(quick.regions(windows=False)) == 3


def test_no_page_of_another_stack_inherits_labels(quick, folder):
    def write(first):
        tifffile.imwrite(folder / "s.tif", np.array([ground(first + n)[:, :, 0] for n in range(5)]))

    write(10)
    quick.index().draw("s.tif", A, "deep", page=3)
    write(20)
    assert where(quick) == {"deep": None}
    write(10)
    assert where(quick) == {"deep": "s.tif"}


EDITS = {
    "brightened": lambda picture: ImageEnhance.Brightness(picture).enhance(1.15),
    "made grey": lambda picture: picture.convert("L"),
    "posterised": lambda picture: picture.quantize(64),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_picture_keeps_its_labels_without_a_word(edit, quick, folder):
    quick.draw("a.png", A, "ball")
    EDITS[edit](Image.fromarray(scene("a.png"))).save(folder / "a.png")
    assert (where(quick), problems(quick)) == ({"ball": "a.png"}, {})


def test_boxes_that_were_set_aside_come_back_on_request(quick, folder, cli):
    ids = [quick.draw(name, A, name).id for name in ("a.png", "b.png")]
    replace(folder / "a.png"), replace(folder / "b.png", 10)
    quick.index().draw("b.png", TILE, "later")
    assert cli("keep-boxes", "a.png", "-l", quick.path)[0] == 0
    assert where(quick) == {"a.png": "a.png", "b.png": None, "later": "b.png"}
    assert quick.keep_boxes() == 1
    assert where(quick) == {"a.png": "a.png", "b.png": "b.png", "later": "b.png"}
    assert (problems(quick), quick.region(ids[0]).label) == ({}, "a.png")
    stored = to_matrices(quick.state.factor(quick.region(ids[0]))[None])
    assert gdl.geodesic_distance(stored, gdl.describe(folder / "a.png", [A])) < 1e-2


def test_a_picture_is_known_again_after_being_damaged_and_replaced(quick, folder):
    quick.draw("a.png", A, "ball")
    original = (folder / "a.png").read_bytes()
    (folder / "a.png").write_bytes(b"")
    assert where(quick) == {"ball": "a.png"}
    replace(folder / "a.png")
    assert where(quick) == {"ball": None}
    (folder / "z.png").write_bytes(original)
    assert where(quick) == {"ball": "z.png"}


def test_boxes_are_kept_for_a_record_as_for_its_path(quick, folder):
    for name in ("a.png", "b.png"):
        quick.draw(name, A, name)
    replace(folder / "a.png"), replace(folder / "b.png", 10)
    records = {image.path: image for image in quick.index().images()}
    assert quick.keep_boxes(records["a.png"]) == 1
    assert where(quick) == {"a.png": "a.png", "b.png": None}
    assert quick.keep_boxes([records["b.png"]]) == 1


@pytest.mark.parametrize("how", ["cropped", "resized"])
def test_a_box_outside_a_shrunken_picture_is_a_problem_and_can_be_deleted(how, quick, folder):
    quick.draw("a.png", A, "inside")
    outside = quick.draw("a.png", TILE, "outside")
    picture = Image.fromarray(scene("a.png"))
    (picture.crop((0, 0, 160, 120)) if how == "cropped" else picture.resize((160, 120))).save(
        folder / "a.png"
    )
    assert where(quick) == {"inside": "a.png", "outside": "a.png"}
    assert "past its edge" in problems(quick)["a.png"] and "was 320×240" in problems(quick)["a.png"]
    quick.delete([outside])
    quick.keep_boxes("a.png")
    assert (where(quick), problems(quick)) == ({"inside": "a.png"}, {})


@pytest.mark.parametrize("copy_is_edited", [False, True])
def test_labels_follow_a_move_by_copy_rescan_and_delete(copy_is_edited, quick, folder):
    write_coco(folder / "boxes.json", ("a.png", TILE, "annotated"))
    kept = quick.index().draw("a.png", A, "drawn")
    quick.check("a.png")
    shutil.copy(folder / "a.png", folder / "more/z.png")
    quick.index()
    if copy_is_edited:
        kept = quick.draw("more/z.png", (1, 1, 30, 30), "drawn")
    (folder / "a.png").unlink()
    assert where(quick) == {"drawn": "more/z.png", "annotated": "more/z.png"}
    assert len(quick.regions(windows=False)) == 2 + copy_is_edited and quick.images(missing=True) == []
    assert [image.path for image in quick.checked()] == ["more/z.png"]
    assert kept.id in factors_by_id(quick)


def test_a_copy_that_is_labelled_otherwise_takes_nothing_over(quick, folder):
    shutil.copy(folder / "a.png", folder / "z.png")
    quick.index().draw("a.png", A, "one"), quick.draw("z.png", A, "other")
    (folder / "a.png").unlink()
    assert where(quick) == {"one": None, "other": "z.png"}


def test_forgetting_missing_pictures_keeps_their_checks(quick, folder):
    quick.check("a.png")
    (folder / "a.png").unlink(), (folder / "b.png").unlink()
    assert quick.index().forget_missing() == 1


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
@pytest.mark.parametrize("kind", ["linked folder", "linked file", "mount point"])
def test_annotations_on_an_unplugged_drive_are_kept_and_deleted_ones_go(kind, quick, folder, tmp_path):
    (drive := folder / "notes" if kind == "mount point" else tmp_path / "drive").mkdir()
    write_coco(drive / "boxes.json", ("a.png", A, "ball"))
    if kind != "mount point":
        name = "notes" if kind == "linked folder" else "boxes.json"
        (folder / name).symlink_to(drive if kind == "linked folder" else drive / name)
    quick.index()
    away = drive.rename(tmp_path / "away")
    if kind == "mount point":
        drive.mkdir()
    assert where(quick) == {"ball": "a.png"} and "unplugged" in quick.problems()[0].reason
    away.replace(drive)
    assert (where(quick), problems(quick)) == ({"ball": "a.png"}, {})
    ((folder if kind == "linked file" else drive) / "boxes.json").unlink()
    assert (where(quick), problems(quick)) == ({}, {})
