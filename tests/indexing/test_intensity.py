from pathlib import Path

import numpy as np
import pytest
import tifffile

import gdl_gui as gdl
from tests.scenes import ground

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
