"""Exports that lie among the pictures, are changed by other tools, or are made a second time."""

import shutil

import pytest
from PIL import Image

import gdl_gui as gdl
from gdl_gui.base.files import clear_partial_files, replacing
from tests.scenes import BALLS, TILES, ground
from tests.storage.contents import problems, saved, write_coco

A, TILE = BALLS["a.png"], TILES["a.png"]


def files_in(folder):
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("[!.]*") if file.is_file())


def paths(library):
    return {image.path for image in library.index().images()}


@pytest.mark.parametrize(
    ("format", "pattern", "old", "new"),
    [
        ("coco", "out.json", '"bbox": [40', '"bbox": [45'),
        ("labelme", "out/a.json", '"ball"', '"egg"'),
        ("voc", "out/a.xml", "<xmin>41", "<xmin>45"),
        ("yolo", "out/labels/*/a.txt", "\n", "\n0 0.5 0.5 0.1 0.1\n"),
        ("csv", "out.csv", ",ball,", ",egg,"),
    ],
)
def test_a_change_to_an_export_is_reported(format, pattern, old, new, quick, folder):
    drawn = [quick.draw(name, BALLS[name], "ball") for name in ("a.png", "b.png")]
    quick.export(folder / pattern.partition("/")[0], format)
    quick.label(drawn[:1], "changed here")
    assert problems(quick.index()) == {}
    (file,) = folder.glob(pattern)
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode(), 1))
    assert "another program" in problems(quick.index())[file.relative_to(folder).as_posix()]


def test_a_row_added_to_an_export_over_the_originals_is_taken_in_and_loses_nothing(quick, folder):
    (file := folder / "boxes.csv").write_text("filename,x,y,w,h,label\na.png,40,50,60,60,ball\n")
    quick.index().export(file, "csv", overwrite=True)
    file.write_bytes(file.read_bytes() + b"b.png,320,240,added,1,1,9,9\n")
    assert saved(quick.index()) == [("a.png", A, "ball"), ("b.png", (1, 1, 8, 8), "added")]


def test_crops_leave_the_class_that_they_have_left_and_nothing_else_goes(quick, tmp_path):
    relabelled, deleted, retouched = (quick.draw(name, A, "cat") for name in ("a.png", "b.png", "c.png"))
    quick.export(out := tmp_path / "out", "crops")
    (out / "cat/mine.png").write_bytes(b"mine")
    (out / "cat/c_40_50_60_60.png").write_bytes(b"retouched")
    quick.label([relabelled], "dog"), quick.delete([deleted, retouched])
    with pytest.raises(gdl.InputError, match="already exists"):
        quick.export(out, "crops")
    quick.export(out, "crops", overwrite=True)
    assert files_in(out) == ["cat/c_40_50_60_60.png", "cat/mine.png", "dog/a_40_50_60_60.png"]


def test_crops_of_several_searches_add_up(library, tmp_path):
    for label, box in (("ball", A), ("tile", TILE)):
        library.export(tmp_path / "out", "crops", library.search("a.png", box, 3), label=label)
    assert len(files_in(tmp_path / "out")) == 2 * (1 + 3)


@pytest.mark.parametrize("format", ["yolo", "voc", "labelme", "geojson"])
def test_a_picture_that_lost_its_boxes_leaves_the_export(format, quick, tmp_path):
    drawn = [quick.draw(name, A, "ball") for name in BALLS]
    quick.export(tmp_path / "again", format)
    quick.delete(drawn[2:])
    quick.export(tmp_path / "again", format, overwrite=True), quick.export(tmp_path / "afresh", format)
    assert files_in(tmp_path / "again") == files_in(tmp_path / "afresh")


@pytest.mark.parametrize("format", ["crops", "yolo"])
@pytest.mark.parametrize("into", [".", "new", "more"])
def test_an_export_is_not_indexed_and_hides_no_picture(format, into, quick, folder):
    quick.draw("a.png", A, "more"), quick.draw("b.png", A, "ball")
    quick.export(folder / into, format)
    beside = next((folder / into).rglob("b_*.png" if format == "crops" else "train/*.png")).with_name(
        "mine.png"
    )
    Image.fromarray(ground(9)).save(beside)
    assert (paths(quick), problems(quick)) == ({*BALLS, beside.relative_to(folder).as_posix()}, {})


def test_a_crop_that_was_sorted_by_hand_is_reported(quick, folder):
    quick.draw("a.png", A, "cat"), quick.draw("b.png", A, "dog")
    quick.export(folder / "out", "crops")
    shutil.move(folder / "out/cat/a_40_50_60_60.png", folder / "out/dog")
    assert (paths(quick), list(problems(quick))) == (set(BALLS), ["out/dog/a_40_50_60_60.png"])


def test_crops_in_folders_that_the_last_release_marked_are_still_known(quick, folder):
    (old := folder / "out/cat").mkdir(parents=True)
    (old / ".gdl-gui-crops").write_text(quick.store.database.setting("id") + "\n")
    for name in ("a_40_50_60_60.png", "mine.png"):
        Image.fromarray(ground(9)).save(old / name)
    assert paths(quick) == {*BALLS, "out/cat/mine.png"}
    quick.draw("a.png", A, "dog")
    quick.export(folder / "out", "crops", overwrite=True)
    assert files_in(folder / "out") == ["cat/mine.png", "dog/a_40_50_60_60.png"]


def test_no_export_is_written_over_one_of_the_pictures(quick, folder):
    (folder / "ball").mkdir()
    mine = shutil.copy(folder / "b.png", folder / "ball/a_40_50_60_60.png")
    write_coco(folder / "boxes.json", ("a.png", A, "ball"))
    with pytest.raises(gdl.InputError, match="own pictures"):
        quick.index().export(folder, "crops", overwrite=True)
    assert mine.read_bytes() == (folder / "b.png").read_bytes()


@pytest.mark.parametrize(("format", "left_in"), [("csv", "."), ("voc", "out/more"), ("crops", "out/ball")])
def test_half_written_files_are_cleared_away(format, left_in, quick, tmp_path):
    quick.draw("more/d.png", A, "ball")
    (tmp_path / left_in).mkdir(parents=True, exist_ok=True)
    for name in (".0123456789ab.partial", "mine.partial"):
        (tmp_path / left_in / name).write_bytes(b"half")
    quick.export(tmp_path / "out", format)
    assert [file.name for file in (tmp_path / left_in).glob("*.partial")] == ["mine.partial"]


def test_a_file_that_is_being_written_is_not_cleared_away(tmp_path):
    with replacing(tmp_path / "out") as file:
        file.write(b"whole")
        clear_partial_files(tmp_path)
    assert (tmp_path / "out").read_bytes() == b"whole"
