"""Nothing is passed over in silence, and nothing is fixed for good by a library's first pictures."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import gdl_gui as gdl
from gdl_gui.regions.problems import grouped
from gdl_gui.regions.records import Problem
from tests.formats.test_dialects import write_pages
from tests.formats.test_images import RGB, noise

DICOM = bytes(128) + b"DICM"


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "in").mkdir()
    with gdl.Library(tmp_path / "L") as library:
        yield library.index(tmp_path / "in", regions="whole")


def test_other_formats_are_named_and_companions_and_strangers_are_not(empty, tmp_path):
    folder = tmp_path / "in"
    for name in ("a.tif", "a.tif.ovr", "a.tif.MSK", "b.NEF", "c.vsi", "really.dcm"):
        tifffile.imwrite(folder / name, RGB)
    for name in ("IM0001", "scan.png", "DICOMDIR"):
        (folder / name).write_bytes(DICOM)
    for name in ("d.czi", "e.v2.nii.gz", "notes.docx", "data.tar.gz", "czi", "a.tif.aux.xml"):
        (folder / name).write_bytes(b"<PAMDataset/>")
    (folder / "f.ome.zarr/0").mkdir(parents=True)
    assert [image.path for image in empty.index().images()] == ["a.tif", "really.dcm"]
    named = {"IM0001": "DICOM", "b.NEF": "Camera raw", "c.vsi": "Olympus", "d.czi": "CZI"}
    named |= {"e.v2.nii.gz": "NIfTI", "f.ome.zarr": "Zarr", "scan.png": "DICOM"}
    assert [problem.path for problem in empty.problems()] == list(named)
    assert all(named[path] in reason for _, path, reason in empty.problems())


def test_many_of_one_kind_are_one_line(tmp_path, cli):
    for number in range(40):
        (tmp_path / f"{number}.dcm").write_bytes(DICOM)
        (tmp_path / f"my photo {'x' * number}.jpg").touch()
    (tmp_path / "a.nd2").touch()
    lines = cli("index", tmp_path, "-l", tmp_path / "L")[1].splitlines()
    assert [line.split(":")[1] for line in lines[1:-1]] == [
        " 0.dcm and 39 more",
        " a.nd2",
        " my photo .jpg and 39 more",
    ]
    assert len(json.loads(cli("index", "-l", tmp_path / "L", "--json")[1])["problems"]) == 81


def test_problems_that_differ_in_more_than_particulars_stay_apart(tmp_path):
    reasons = [f"Row {n}: there is no image 'b {n}.png'." for n in (1, 20, 3000)] + ["Row 4: it has no area."]
    groups = grouped(Problem(tmp_path, "a.csv", reason) for reason in reasons)
    assert [(group.files, len(group.problems)) for group in groups] == [("a.csv", 3), ("a.csv", 1)]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ([], "in holds no files"),
        ([".a.png"], "only hidden files"),
        (["a.mp4", "b.mp4", "c.txt"], "2 .mp4 files, 1 .txt file. Save a video's frames"),
        (["a.nd2"], "Nikon ND2 files are not read"),
    ],
)
def test_a_folder_with_nothing_readable_says_why(files, why, empty, tmp_path, cli):
    for name in files:
        (tmp_path / "in" / name).touch()
    assert why in cli("index", "-l", empty.path)[1]
    assert why in empty.state.why_empty
    Image.fromarray(RGB).save(tmp_path / "in/z.png")
    assert not empty.index().state.why_empty


def test_boxes_on_a_page_that_has_gone_are_a_problem_until_it_returns(empty, tmp_path):
    write_pages(path := tmp_path / "in/a.tif", RGB, RGB[::-1])
    empty.index().draw("a.tif", (1, 1, 9, 9), "thing", page=1)
    write_pages(path, RGB)
    assert [reason[:36] for *_, reason in empty.index().problems()] == [
        "Page 1: The file no longer has this "
    ]
    write_pages(path, RGB, RGB[::-1])
    assert not empty.index().problems()


def add_stains(library, name, count, channels):
    for number in range(count):
        path = library.folders()[0] / f"{name}{number}.tif"
        pixels = np.roll(noise(channels, 24, 32, dtype="uint8"), number + count)
        tifffile.imwrite(path, pixels, imagej=True)
    return library.index().store.channels


def test_the_channels_follow_the_pictures_unless_a_search_depends_on_them(empty):
    assert add_stains(empty, "grey", 1, 1) == 3
    assert add_stains(empty, "two", 2, 2) == 2
    assert add_stains(empty, "four", 1, 4) == 4
    empty.save_search("kept", empty.query("two0.tif"))
    assert add_stains(empty, "five", 1, 5) == 4
    assert "5 channels" in empty.problems()[0].reason
    assert (empty.index(refit=True).store.channels, empty.problems()) == (5, [])
