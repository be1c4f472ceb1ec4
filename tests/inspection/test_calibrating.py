"""Typed pixel sizes and channel names."""

import json
import shutil

import numpy as np
import pytest
import tifffile

import gdl_gui as gdl
from tests.test_docs import run_examples


def by_title(library):
    return {image.title: calibration for image, calibration in library.calibrations().items()}


@pytest.fixture
def stack(folder):
    metadata = {"axes": "ZCYX", "PhysicalSizeX": 2, "PhysicalSizeY": 2, "Channel": {"Name": ["GFP", "GFP"]}}
    tifffile.imwrite(folder / "s.ome.tif", np.ones((2, 2, 20, 20), np.uint16), metadata=metadata)


def test_one_picture_wins_over_all_and_all_over_the_file(stack, quick):
    assert by_title(quick)["s.ome.tif"] == ((2, 2), "µm", ("GFP", "GFP (2)"))
    assert by_title(quick)["a.png"] == (None, "px", ("red", "green", "blue"))
    quick.calibrate(3, "Microns")
    quick.calibrate(channel_names=["", "DAPI"])
    quick.calibrate((4, 5), "nm", images="s.ome.tif")
    with gdl.Library(quick.path) as reopened:
        found = by_title(reopened)
    assert found["s.ome.tif"] == found["s.ome.tif [1]"] == ((4, 5), "nm", ("GFP", "DAPI"))
    assert found["a.png"] == ((3, 3), "µm", ("red", "green", "blue"))
    quick.calibrate(clear=True)
    quick.calibrate(images=quick.images(), clear=True)
    assert by_title(quick)["s.ome.tif [1]"] == ((2, 2), "µm", ("GFP", "GFP (2)"))


def test_slips_are_named_and_change_nothing(stack, quick):
    before = by_title(quick)
    for arguments, cause in [
        ((0.5,), "with its unit"),
        ((0.5, "degree"), "not a unit of length"),
        ((float("nan"), "m"), "above 0"),
        (((1, 2, 3), "m"), "or two"),
        (("big", "m"), "must be a number"),
        ((None, None, ["a", "a"]), "same name"),
        ((None, None, list("abcde")), "one name for each channel"),
    ]:
        with pytest.raises(gdl.InputError, match=cause):
            quick.calibrate(*arguments)
    with pytest.raises(gdl.InputError, match="2, not 3"):
        quick.calibrate(1, "m", list("abc"), images=["a.png", "s.ome.tif"])
    assert by_title(quick) == before


@pytest.mark.parametrize("is_copy_edited", [False, True])
def test_a_typed_size_follows_a_picture_that_is_copied_and_deleted(quick, folder, is_copy_edited):
    quick.calibrate(7, "mm", images="a.png")
    shutil.copy(folder / "a.png", folder / "moved.png")
    quick.index()
    if is_copy_edited:
        quick.draw("moved.png", (1, 1, 9, 9))
    (folder / "a.png").unlink()
    quick.index().forget_missing()
    assert by_title(quick)["moved.png"].size_text == "7 mm"


def test_the_command(cli, quick):
    names = [part for name in "xyz" for part in ("--channel", name)]
    assert cli("calibrate", "b.png", "--pixel-size", "1,2", "--unit", "um", *names, "-l", quick.path)[0] == 0
    listed = json.loads(cli("calibrate", "-l", quick.path, "--json")[1])["images"]
    sized = [(one["path"], one["pixel_size"], one["channel_names"]) for one in listed if one["unit"] != "px"]
    assert sized == [("b.png", [1, 2], list("xyz"))]


def test_the_manuals_example_runs(quick, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder.parent)
    run_examples("channels.md")
    assert "a.png (0.65, 0.5) µm ('actin', 'GFP', 'DAPI')" in capsys.readouterr().out
