"""An edit changes the box that it names, and no other."""

import tracemalloc

import pytest
from PIL import Image

import gdl_gui as gdl
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from tests.scenes import ground
from tests.storage.contents import saved, write_coco

CELL, NUCLEUS, NEARLY_CELL = (40, 40, 100, 100), (52, 52, 76, 76), (42, 42, 100, 100)


def hit(library, box):
    return Region(library.images()[0], Box(*box), "", "refined")


def labels(library):
    return {box: label for _, box, label in saved(library)}


@pytest.mark.parametrize(
    ("had", "box", "given", "expected"),
    [
        ("cell", NUCLEUS, "nucleus", {CELL: "cell", NUCLEUS: "nucleus"}),
        ("cell", NEARLY_CELL, "nucleus", {CELL: "cell", NEARLY_CELL: "nucleus"}),
        ("cell", NUCLEUS, "", {CELL: "cell", NUCLEUS: ""}),
        ("", NUCLEUS, "nucleus", {CELL: "", NUCLEUS: "nucleus"}),
        ("", NEARLY_CELL, "cell", {CELL: "cell"}),
        ("cell", NUCLEUS, "cell", {CELL: "cell"}),
        ("cell", CELL, "debris", {CELL: "debris"}),
    ],
)
def test_labelling_a_hit_that_overlaps_a_saved_box(had, box, given, expected, quick):
    quick.draw("a.png", CELL, had)
    quick.label([hit(quick, box)], given)
    assert labels(quick) == expected


def test_drawing_a_box_again_keeps_its_label_unless_another_is_given(quick, folder):
    write_coco(folder / "boxes.json", ("a.png", NUCLEUS, "nucleus"))
    quick.index().draw("a.png", CELL, "cell")
    assert [quick.draw("a.png", box).label for box in (CELL, NUCLEUS)] == ["cell", "nucleus"]
    assert labels(quick) == {CELL: "cell", NUCLEUS: "nucleus"}
    assert quick.draw("a.png", CELL, "debris").label == "debris"


def test_a_box_moved_onto_another_erases_no_label(quick):
    cell, nucleus = quick.draw("a.png", CELL, "cell"), quick.draw("a.png", NUCLEUS, "nucleus")
    with pytest.raises(gdl.InputError, match="'cell' is in exactly that place"):
        quick.boxes.moving(nucleus, cell.box)
    quick.boxes.apply(quick.boxes.moving(quick.draw("a.png", NEARLY_CELL), cell.box))
    assert labels(quick) == {CELL: "cell", NUCLEUS: "nucleus"}


def test_renaming_does_not_drop_a_second_label_of_one_box(quick, folder):
    write_coco(folder / "boxes.json", ("a.png", CELL, "cell"), ("a.png", CELL, "infected"))
    with pytest.raises(gdl.InputError, match="both 'cell' and 'infected'"):
        quick.index().boxes.renaming("cell", "red cell")


def test_an_edit_follows_its_own_box_when_a_file_adjusts_two_that_overlap(quick, folder):
    write_coco(folder / "boxes.json", ("a.png", CELL, "x"), ("a.png", NUCLEUS, "x"))
    cell, nucleus = quick.index().regions(windows=False)
    quick.label([cell], "cell"), quick.label([nucleus], "nucleus")
    write_coco(folder / "boxes.json", ("a.png", (53, 53, 76, 76), "x"))
    assert labels(quick.index()) == {CELL: "cell", (53, 53, 76, 76): "nucleus"}


def test_memory_is_not_quadratic_in_one_pictures_boxes(tmp_path):
    (folder := tmp_path / "crowded").mkdir()
    Image.fromarray(ground(0, 500, 500)).save(folder / "a.png")
    write_coco(folder / "a.json", *(("a.png", (n % 50 * 10, n // 50 * 10, 9, 9), "x") for n in range(2500)))
    with gdl.Library(tmp_path / "library") as library:
        boxes = library.index(folder, regions="whole", descriptor="texture").regions(windows=False)
        shifted = [one._replace(box=one.box._replace(x=one.box.x + 1)) for one in boxes]
        library.search(boxes[0], refine=False)
        tracemalloc.start()
        library.label(boxes, "y"), library.label(shifted, "y")
        found = library.search(boxes[0], unlabelled=True, refine=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert library.boxes.label_counts() == {"y": 2500} and not any(one.region.label for one in found)
    # One table of all pairs would take 50 MB.
    assert peak < 30e6


def test_a_record_of_images_stands_for_its_path(quick):
    image = next(one for one in quick.images() if one.path == "a.png")
    assert quick.draw(image, CELL, "cell") == quick.draw("a.png", CELL)
    assert quick.query(image, CELL).origins == quick.query("a.png", CELL).origins
    with pytest.raises(gdl.InputError, match="not one of this library's"):
        quick.query(image._replace(key="0" * 12), CELL)
