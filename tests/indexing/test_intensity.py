import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tifffile

import gdl_gui as gdl
from tests.scenes import BALLS, ground, scene

METRIC = Path(__file__).parents[1] / "stored/format-1/metric.npz"


def write(folder, seeds, gain=16, glint=False):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        pixels = ground(seed)[:, :, 1].astype(np.uint16) * gain
        pixels[0, 0] = 0
        pixels[:, :3] = 0
        if glint:
            pixels[20:32, 20:32] = 65535
        tifffile.imwrite(folder / f"{seed}.tif", pixels)
    return folder


@pytest.fixture
def deep(tmp_path):
    with gdl.Library(tmp_path / "library") as library:
        yield library.index(regions="whole", descriptor="texture")


def test_a_range_may_be_an_array_of_two(deep, tmp_path):
    pixels = tifffile.imread(write(tmp_path / "deep", [1]) / "1.tif")
    ends = np.percentile(pixels, [1, 99])
    expected = gdl.describe(pixels, intensity_range=tuple(ends.tolist()))
    np.testing.assert_array_equal(gdl.describe(pixels, intensity_range=ends), expected)
    for given in (ends, ends.astype(np.uint16)):
        assert deep.index(tmp_path / "deep", intensity_range=given).store.intensity_range("uint16") == (
            *given,
        )


@pytest.mark.parametrize("ends", [np.array(5.0), np.array([[0, 1], [8, 9]]), "19", (0, 10**400)])
def test_any_other_range_is_refused(deep, ends):
    for call in (deep.index, partial(gdl.describe, np.ones((9, 9)))):
        with pytest.raises(gdl.InputError, match="two numbers"):
            call(intensity_range=ends)


def test_a_glint_does_not_decide_the_range(deep, tmp_path):
    write(tmp_path / "deep", range(5))
    assert deep.index(write(tmp_path / "deep", [5], glint=True)).store.intensity_range("uint16") == (0, 4095)


def test_a_dark_first_frame_does_not_fix_the_range_and_a_little_more_light_does_not_move_it(deep, tmp_path):
    ranges = [
        deep.index(write(tmp_path / "deep", seeds, gain)).store.intensity_range("uint16")
        for seeds, gain in (([0], 1), ([1, 2], 16), ([3, 4, 5], 30))
    ]
    assert ranges == [(0, 255), (0, 4095), (0, 4095)]


def test_a_metric_is_used_only_at_the_range_that_it_was_made_with(deep, tmp_path):
    deep.index(write(tmp_path / "deep", range(3))).load_metric(METRIC)
    deep.save_metric(tmp_path / "metric.npz")
    assert deep.index(intensity_range=(0, 65535)).metric is None
    with pytest.raises(gdl.InputError, match="--range 0,4095"):
        deep.load_metric(tmp_path / "metric.npz")
    assert deep.index(intensity_range=(0, 4095)).metric is not None


BALL, WIDE = ("0.tif", BALLS["a.png"]), (0, 65535)


@pytest.fixture
def balls(tmp_path):
    (folder := tmp_path / "balls").mkdir()
    for number, name in enumerate(list(BALLS)[:3]):
        tifffile.imwrite(folder / f"{number}.tif", scene(name).astype(np.uint16) * 16)
    with gdl.Library(tmp_path / "library") as library:
        yield library.index(folder)


def values(results):
    return pytest.approx([hit.value for hit in results], abs=1e-3)


def as_format_1(file):
    with np.load(file) as archive:
        arrays = {name: array for name, array in archive.items() if not name.startswith("patch")}
    header = json.loads(str(arrays["header"])) | {"version": 1}
    arrays["header"] = json.dumps({name: value for name, value in header.items() if "ranges" not in name})
    np.savez(file, **arrays)


def test_a_query_and_its_marks_are_described_again_at_a_new_range(balls, tmp_path):
    marks = {"irrelevant": balls.search(*BALL)[5:6]}
    query = balls.search(*BALL, **marks).query
    balls.save_search("balls", query)
    balls.export_search(old := tmp_path / "old.npz", query)
    as_format_1(old)
    fresh = balls.index(intensity_range=WIDE).search(*BALL, **marks)
    for again in (query, balls.saved_search("balls"), balls.saved_search(old)):
        assert [hit.value for hit in balls.search(again)] == values(fresh)


def test_a_detector_is_kept_until_the_range_changes(balls):
    query = balls.find(*BALL).query
    assert balls.find(query).query.trained is query.trained
    found = balls.index(intensity_range=WIDE).find(query)
    assert found.query.trained is not query.trained and len(found) == 3


def test_an_example_from_outside_names_the_range_that_it_needs_unless_it_has_8_bits(balls):
    balls.index(intensity_range=(0, 4095.123456))
    balls.save_search("deep", balls.query(scene("a.png").astype(np.uint16) * 16, BALL[1]))
    plain = balls.query(scene("a.png"), BALL[1])
    assert balls.index(intensity_range=WIDE).search(plain)
    with pytest.raises(gdl.InputError, match=r"another intensity range.*--range 0,4095\.123456"):
        balls.search(balls.saved_search("deep"))
    assert balls.index(intensity_range=(0, 4095.123456)).search(balls.saved_search("deep"))


@pytest.mark.parametrize(("is_old", "high"), [(False, 4095), (True, 255)])
def test_only_a_search_of_format_1_holds_a_dark_range(deep, tmp_path, is_old, high):
    deep.index(write(tmp_path / "deep", [0], gain=1))
    deep.export_search(file := tmp_path / "search.npz", deep.query("0.tif"))
    if is_old:
        as_format_1(file)
    deep.store.database.set_document("search", "dark", file.read_bytes())
    assert deep.index(write(tmp_path / "deep", [1, 2])).store.intensity_range("uint16") == (0, high)
