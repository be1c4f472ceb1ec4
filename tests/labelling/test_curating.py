import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage.color import rgb2lab

import gdl_gui as gdl
from gdl_gui.base.colours import class_colour
from gdl_gui.counting.count import Count
from gdl_gui.counting.rules import Rules
from gdl_gui.regions.boxes import share_inside
from tests.scenes import BALLS, TILES
from tests.storage.contents import class_numbers, saved, write_coco


def paths(hits):
    return [hit.region.image.path for hit in hits]


def test_an_excluded_picture_is_in_no_search_or_export_and_comes_back_whole(library, folder, tmp_path):
    for name in BALLS:
        library.draw(name, BALLS[name], "ball")
    earlier = library.search(folder / "a.png", BALLS["a.png"])
    library.export(out := tmp_path / "set", "yolo")
    library.exclude("b.png")
    (folder / "b.png").rename(folder / "renamed.png")
    library.index().draw("renamed.png", TILES["b.png"], "tile")

    assert [image.path for image in library.excluded()] == ["renamed.png"] and len(library.images()) == 5
    assert "b.png" in paths(earlier) and "renamed.png" not in paths(library.search(earlier.query, k=99))
    library.counter.set_rules(rules := Rules(classes=("ball",)))
    assert library.counter.refreshed(Count(rules, (), {}, 0)).totals() == {"ball": 5}
    assert library.export(out, "yolo", overwrite=True) == 5
    assert {file.stem for file in out.rglob("*.png")} == set("acdef")
    library.export(tmp_path / "stale.csv", "counts", earlier)
    assert "c.png" in (table := (tmp_path / "stale.csv").read_text()) and "renamed" not in table

    library.exclude(library.excluded(), False)
    assert library.export(tmp_path / "all.json", "coco") == 7
    assert "renamed.png" in paths(library.search(earlier.query, k=5))


def test_deleting_the_file_of_an_excluded_copy_leaves_its_original_in(quick, folder):
    shutil.copy(folder / "a.png", folder / "copy.png")
    quick.index().draw("copy.png", BALLS["a.png"], "ball")
    quick.exclude(folder / "copy.png")
    (folder / "copy.png").unlink()
    assert "a.png" in [image.path for image in quick.index().images()] and not quick.excluded()


def test_a_deleted_label_stays_deleted_and_no_other_changes(quick, folder, tmp_path):
    ball, tile = (list(boxes["a.png"]) for boxes in (BALLS, TILES))
    boxes = [("a.png", ball, "ball"), ("a.png", tile, "ball"), ("a.png", tile, "tile")]
    write_coco(folder / "boxes.json", *boxes)
    quick.index().draw("b.png", BALLS["b.png"], "ball")
    assert quick.delete_label("ball") == 3
    write_coco(folder / "boxes.json", *boxes, ("c.png", ball, "tile"))
    assert saved(quick.index()) == [("a.png", TILES["a.png"], "tile"), ("c.png", BALLS["a.png"], "tile")]
    quick.export(tmp_path / "out.json", "coco")
    assert class_numbers(tmp_path / "out.json")["tile"] == 9
    with pytest.raises(gdl.InputError, match="No box has the label 'ball'"):
        quick.delete_label("ball")


def test_doubled_boxes_are_listed_until_dismissed_whatever_the_file_is_called(quick, folder):
    big, small = quick.draw("a.png", (40, 50, 60, 60), "ball"), quick.draw("a.png", (42, 52, 56, 56), "orb")
    quick.draw("a.png", (70, 50, 60, 60), "ball")
    for box in ((10, 10, 50, 50), (11, 11, 50, 50)):
        quick.draw("b.png", box)
    (found,) = quick.doubled_boxes()
    assert (found.region, found.other, found.overlap) == (small, big, pytest.approx(56**2 / 60**2))
    quick.dismiss(found)
    (folder / "a.png").rename(folder / "z.png")
    assert quick.index().doubled_boxes() == []
    quick.dismiss(quick.doubled_boxes(dismissed=True), False)
    assert paths(quick.doubled_boxes()) == ["z.png"]
    for wrong in ("ball", "copy:" + 12 * "0" + "+" + 12 * "1", 7):
        with pytest.raises(gdl.InputError, match="not the id"):
            quick.dismiss(wrong)


def test_mirrored_and_cropped_copies_are_found_but_not_overlapping_tiles(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for number in range(3):
        blocks = np.random.default_rng(number).integers(0, 255, (15, 20, 3), np.uint8)
        Image.fromarray(blocks).resize((400, 300), Image.NEAREST).save(folder / f"{number}.png")
    with (
        Image.open(folder / "0.png") as a,
        Image.open(folder / "1.png") as b,
        Image.open(folder / "2.png") as c,
    ):
        ImageOps.mirror(a).save(folder / "mirrored.jpg")
        b.crop((70, 30, 350, 250)).resize((350, 275)).save(folder / "0 cut.jpg")
        tiles = c.crop((0, 0, 300, 300)), c.crop((100, 0, 400, 300))
    for name, tile in zip(("2.png", "tile.png"), tiles, strict=True):
        tile.save(folder / name)
    with gdl.Library(tmp_path / "library") as library:
        found = library.index(folder, regions="whole").near_duplicates()
    assert sorted((one.image.path, one.kind, one.original.path) for one in found) == [
        ("0 cut.jpg", "cropped copy", "1.png"),
        ("mirrored.jpg", "mirrored copy", "0.png"),
    ]


def test_one_hit_for_each_picture_is_its_best(library, folder):
    everything = library.search(folder / "a.png", BALLS["a.png"], k=400)
    best = {hit.region.image.path: hit.region.box for hit in reversed(everything)}
    found = library.search(folder / "a.png", BALLS["a.png"], k=20, one_per_image=True)
    assert sorted(paths(found)) == sorted(BALLS) and not found.has_more
    assert all(hit.region.box == best[hit.region.image.path] for hit in found[:5])


def test_not_yet_labelled_leaves_out_pieces_of_the_class_sought_and_of_no_other(library):
    query = library.draw("a.png", BALLS["a.png"], "ball")
    around = {name: np.add(BALLS[name], (-20, -20, 60, 60)) for name in ("b.png", "c.png")}
    library.draw("b.png", around["b.png"], "ball")
    library.draw("c.png", around["c.png"], "basket")
    hits = library.search(query, k=60, unlabelled=True)
    inside = {
        name
        for name, hit in zip(paths(hits), hits, strict=True)
        if name in around and share_inside(hit.region.box, around[name]) > 0.5
    }
    assert inside == {"c.png"}


def test_the_only_label_is_sure_only_of_what_looks_like_it(library):
    for name in ("b.png", "c.png"):
        library.draw(name, BALLS[name], "ball")
    ball, tile = (library.suggest_label(library.draw("a.png", one["a.png"])) for one in (BALLS, TILES))
    assert tile.share < 0.5 < ball.share < 1


def test_new_and_half_written_files_are_noticed_without_asking_after_each_picture(quick, folder, monkeypatch):
    (folder / "late.png").write_bytes((content := (folder / "a.png").read_bytes())[:100])
    assert list(quick.state.changes_on_disk()) == [folder]
    assert not quick.index().state.changes_on_disk()
    (folder / "late.png").write_bytes(content)
    assert list(quick.state.changes_on_disk()) == [folder / "late.png"]

    monkeypatch.setattr("gdl_gui.storage.walking._FRESH_NANOSECONDS", 0)
    quick.index()
    asked, stat = [], os.stat
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda path, **how: asked.append(path) or stat(path, **how))
        quick.state.changes_on_disk()
    assert len(asked) == 2


def test_twenty_labels_have_colours_that_can_be_told_apart():
    colours = np.array([list(bytes.fromhex(class_colour(number)[1:])) for number in range(20)])
    lab = rgb2lab(colours / 255)
    assert np.linalg.norm(lab[:, None] - lab, axis=2)[np.triu_indices(20, 1)].min() > 15


def test_the_commands_review_dismiss_exclude_and_delete(quick, folder, cli):
    def run(*arguments):
        return cli(*arguments, "-l", quick.path)

    shutil.copy(folder / "a.png", folder / "copy.png")
    for box in ((40, 50, 60, 60), (42, 52, 56, 56)):
        quick.index().draw("b.png", box, "ball")
    found = json.loads(run("review", "--json")[1])
    assert [len(found[name]) for name in ("mislabels", "doubled", "copies")] == [0, 1, 1]
    run("dismiss", found["copies"][0]["id"])
    assert "copy.png" not in run("review")[1]
    assert "copy.png is a copy of a.png" in run("review", "copies", "--dismissed")[1]
    run("exclude", folder / "copy.png")
    assert [one["path"] for one in json.loads(run("list", "--json")[1])["excluded"]] == ["copy.png"]
    run("delete", found["doubled"][0]["region"]["id"])
    assert "--yes" in run("delete", "--label", "ball")[2] and len(saved(quick)) == 1
    assert run("delete", "--label", "ball", "--yes")[0] == 0 and not saved(quick)
    assert "not one of this library's pictures" in run("exclude", "nothing.png")[2]
