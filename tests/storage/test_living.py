import os
import shutil
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled
from tests.scenes import BALLS, TILES, ground, scene
from tests.storage.contents import cancel_at, factors_by_id, indexed_by, saved, write_coco

A, B = BALLS["a.png"], BALLS["b.png"]


def paths(library, missing=False):
    return [image.path for image in library.images(missing)]


def assert_as_if_reopened(library):
    """An open library follows its changes piecemeal; one just opened reads them all."""
    with gdl.Library(library.path) as reopened:
        assert reopened.store.images.all() == library.store.images.all()
        assert reopened.regions() == library.regions()
        assert factors_by_id(reopened) == factors_by_id(library)


def test_a_rescan_describes_only_what_is_new_or_changed(library, folder):
    library.draw("b.png", B, "kept")
    assert (indexed_by(library), indexed_by(library)) == (1, 0)
    os.utime(folder / "c.png", (1, 1))
    assert indexed_by(library) == 0
    Image.fromarray(ground(8)).save(folder / "new.png")
    Image.fromarray(scene("b.png")).resize((400, 300)).save(folder / "b.png")
    assert indexed_by(library) == 2
    assert (library.images()[1].width, saved(library)) == (400, [("b.png", B, "kept")])
    assert_as_if_reopened(library)


@pytest.mark.parametrize(
    ("moves", "a_ends_as", "b_ends_as"),
    [
        ([("a.png", "z.png")], "z.png", "b.png"),
        ([("a.png", "more/a.png"), ("b.png", "a.png")], "more/a.png", "a.png"),
        ([("a.png", "t"), ("b.png", "a.png"), ("t", "b.png")], "b.png", "a.png"),
    ],
)
def test_labels_and_ids_follow_moved_files(moves, a_ends_as, b_ends_as, library, folder):
    library.draw("a.png", A, "a"), library.draw("b.png", B, "b")
    before = factors_by_id(library.index())
    for old, new in moves:
        (folder / old).rename(folder / new)
    assert indexed_by(library) == 0
    assert saved(library) == sorted([(a_ends_as, A, "a"), (b_ends_as, B, "b")])
    assert (factors_by_id(library), paths(library, missing=True)) == (before, [])
    assert_as_if_reopened(library)


def test_a_swap_is_seen_among_files_of_one_size_and_date(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for name in "ab":
        Image.fromarray(scene(f"{name}.png")).save(folder / f"{name}.bmp")
        os.utime(folder / f"{name}.bmp", (1, 1))
    with gdl.Library(tmp_path / "library") as library:
        library.index(folder, regions="whole").draw("a.bmp", A, "ball")
        for old, new in (("a.bmp", "t"), ("b.bmp", "a.bmp"), ("t", "b.bmp")):
            (folder / old).rename(folder / new)
        assert saved(library.index()) == [("b.bmp", A, "ball")]


def test_labels_follow_a_file_renamed_before_it_was_indexed(folder, tmp_path):
    with gdl.Library(tmp_path / "library") as library:
        with pytest.raises(Cancelled):
            library.index(folder, progress=cancel_at("Indexing", 0))
        library.draw("a.png", A, "ball")
        (folder / "a.png").rename(folder / "z.png")
        assert saved(library.index()) == [("z.png", A, "ball")]


def test_a_missing_folder_keeps_its_labels_and_can_be_relinked(library, folder, cli, tmp_path):
    write_coco(folder / "boxes.json", ("b.png", B, "annotated"))
    library.draw("a.png", A, "drawn")
    labels, before = saved(library.index()), factors_by_id(library)
    away = shutil.copytree(folder, tmp_path / "away")
    shutil.rmtree(folder)
    assert (paths(library.index()), paths(library, missing=True), saved(library)) == ([], list(BALLS), labels)
    # An unplugged drive often leaves its empty mount point.
    folder.mkdir()
    assert saved(library.index()) == labels
    assert cli("relink", away, "-l", library.path)[0] == 0
    assert (library.images()[0].root, saved(library), factors_by_id(library)) == (away, labels, before)
    assert_as_if_reopened(library)


def test_a_missing_file_is_not_found_until_it_is_back(library, folder, tmp_path):
    def found():
        return {hit.region.image.path for hit in library.index().search("a.png", A, k=200, refine=False)}

    (folder / "b.png").rename(tmp_path / "b.png")
    assert "b.png" not in found()
    (tmp_path / "b.png").rename(folder / "b.png")
    assert "b.png" in found()


def test_nested_folders_hold_each_image_once(folder, tmp_path):
    shutil.copytree(folder / "more", folder / ".hidden")
    with gdl.Library(tmp_path / "library") as library:
        id = library.index(folder / "more", regions="whole").draw("d.png", A, "kept").id
        library.index(folder).index(folder / "more")
        assert (library.folders(), paths(library)) == ([folder], list(BALLS))
        assert library.region(id).image.path == "more/d.png"
        assert len(library.index(folder / ".hidden").images()) == 9
        assert_as_if_reopened(library)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems restrict links and names")
def test_links_and_odd_names(folder, tmp_path, cli):
    outside = shutil.copytree(folder / "more", tmp_path / "outside")
    shutil.copytree(folder / "more", tmp_path / "beside")
    links = {"loop": folder, "up": tmp_path, "again": folder / "more", "out": outside, "self": "self"}
    for name, target in (links | {"gone.png": "nowhere"}).items():
        (folder / name).symlink_to(target)
    odd = [os.fsdecode(b"caf\xe9\n[1]*.png"), "no suffix"]
    for name in (*odd, "raw.nef"):
        Image.fromarray(ground(len(name))).save(folder / name, "TIFF")
    with gdl.Library(tmp_path / "library") as library:
        library.index(folder, regions="whole").draw(odd[0], A, "odd")
        assert set(paths(library)) == {*BALLS, *odd, "out/d.png", "out/e.png", "out/f.png"}
        assert [problem.path for problem in library.problems()] == ["gone.png", "raw.nef"]
    assert cli("list", "-l", library.path)[0] == 0
    for format in ("coco", "csv", "voc", "yolo", "html", "npz", "crops"):
        assert cli("export", tmp_path / format, "-l", library.path, "--format", format)[0] == 0


@pytest.mark.parametrize("shift", [0, 2])
def test_reading_annotations_again_respects_edits(shift, library, folder):
    def shifted(box):
        return (box[0] + shift, *box[1:])

    write_coco(folder / "boxes.json", ("a.png", A, "x"), ("b.png", B, "x"), ("c.png", A, "x"))
    relabelled, deleted, _ = library.index().regions(windows=False)
    library.label([relabelled], "mine")
    library.delete([deleted])
    rewritten = ("a.png", shifted(A), "y"), ("b.png", shifted(B), "y"), ("b.png", TILES["b.png"], "new")
    write_coco(folder / "boxes.json", *rewritten)
    expected = [("a.png", shifted(A), "mine"), rewritten[2]]
    assert saved(library.index()) == expected
    assert_as_if_reopened(library)
    (folder / "boxes.json").write_text((folder / "boxes.json").read_text()[:-40])
    assert saved(library.index()) == expected
    assert [problem.path for problem in library.problems()] == ["boxes.json"]


def test_annotations_stay_with_an_image_renamed_without_them(library, folder):
    write_coco(folder / "boxes.json", ("a.png", A, "x"))
    library.index()
    (folder / "a.png").rename(folder / "z.png")
    assert saved(library.index()) == [("z.png", A, "x")]


def test_interrupted_indexing_resumes_to_the_same_library(library, folder, tmp_path):
    with gdl.Library(tmp_path / "second") as second:
        with pytest.raises(Cancelled):
            second.index(folder, progress=cancel_at("Indexing", 4))
        assert indexed_by(second) == 2
        assert factors_by_id(second) == factors_by_id(library)
        assert np.array_equal(second.dictionary.atoms, library.dictionary.atoms)


def test_switching_settings_and_back(library):
    library.draw("a.png", A, "ball")
    before = factors_by_id(library.index())
    assert indexed_by(library, descriptor="texture") == 6
    assert (library.dictionary.side, factors_by_id(library).keys()) == (5, before.keys())
    assert indexed_by(library, descriptor="appearance") == 0
    assert len(library.index(density="sparse").regions()) < len(before) / 2
    assert len(library.index(regions="whole").regions()) == 7
    assert len(library.index(regions="annotations").regions()) == 1
    assert len(library.store.space.snapshot().factors) <= 2
    assert factors_by_id(library.index(regions="all", density="normal")) == before
    assert_as_if_reopened(library)


def test_a_page_that_comes_back_has_its_labels(tmp_path):
    (folder := tmp_path / "stacks").mkdir()
    stack = np.array([ground(seed)[:, :, 0] for seed in range(6)])
    tifffile.imwrite(folder / "a.tif", stack)
    with gdl.Library(tmp_path / "library") as library:
        id = library.index(folder, regions="whole").draw("a.tif", A, "deep", page=5).id
        tifffile.imwrite(folder / "a.tif", stack[:5])
        assert [image.page for image in library.index().index().images(missing=True)] == [5]
        tifffile.imwrite(folder / "a.tif", stack)
        assert library.index().region(id).image.is_usable
        assert len(library.store.images.all()) == 6


@pytest.mark.parametrize("descriptor", ["appearance", "texture", "objects"])
def test_degenerate_pictures_are_indexed(descriptor, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    spiked = ground(0, 64, 48).astype(np.float32) / 255
    spiked[5:9, 5:9], spiked[30, 30] = -3e38, np.inf
    pictures = {
        "dot": ground(0, 1, 1),
        "line": ground(0, 900, 1),
        "flat": np.zeros((40, 40), np.uint16),
        "void": np.full((40, 40), np.nan, np.float32),
        "spiked": spiked,
        "five": np.dstack([ground(1, 64, 48), ground(2, 64, 48)[:, :, :2]]),
    }
    for name, pixels in pictures.items():
        layout = {"planarconfig": "contig"} if pixels.ndim == 3 else {}
        tifffile.imwrite(folder / f"{name}.tif", pixels, photometric="minisblack", **layout)
    with gdl.Library(tmp_path / "library") as library:
        assert (len(library.index(folder, descriptor=descriptor).images()), library.problems()) == (6, [])
        assert np.isfinite([hit.distance for hit in library.search("spiked.tif", k=5)]).all()


def test_deep_pictures_share_one_range(tmp_path):
    (folder := tmp_path / "deep").mkdir()
    tifffile.imwrite(folder / "bright.tif", scene("a.png").astype(np.uint16) * 16)
    tifffile.imwrite(folder / "dim.tif", scene("a.png").astype(np.uint16) * 2)
    with gdl.Library(tmp_path / "library") as library:
        library.index(folder, regions="whole")
        assert [library.store.picture(image).range for image in library.images()] == [(0, 4095)] * 2
        assert indexed_by(library, intensity_range=(0, 65535)) == 2


def test_a_library_that_grows_large_measures_fewer_distances(library, folder, monkeypatch):
    def nearest(library):
        snapshot, searcher = library.store.space.searchable()
        query = snapshot.factors[5].astype(np.float64)
        found = searcher.nearest("exact", query, 10)
        assert found.rows.tolist() == searcher.nearest("scan", query, 10).rows.tolist()
        return found.compared

    monkeypatch.setattr("gdl_gui.storage.space._MANY_ROWS", len(library.regions()) + 1)
    before = nearest(library)
    for seed in (8, 9):
        Image.fromarray(ground(seed)).save(folder / f"{seed}.png")
    assert nearest(library.index()) < before
    with gdl.Library(library.path) as reopened:
        assert nearest(reopened) == nearest(library)
