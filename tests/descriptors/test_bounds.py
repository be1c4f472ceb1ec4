"""Vector loads and stores check no bounds, so the kernels are run here as Python, with ones that do."""

import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.descriptors import filtered, moments, structure, windows
from gdl_gui.descriptors.picture import Picture


def vector_at(array, start):
    count = 64 // array.itemsize
    assert array.flags.c_contiguous and 0 <= start <= array.size - count
    return array.reshape(-1)[start : start + count]


CHECKED = {
    "load_at": lambda array, at: vector_at(array, at).copy(),
    "store_at": lambda array, at, value: np.copyto(vector_at(array, at), value),
    "load": lambda array, at: vector_at(array, 8 * at).copy(),
    "store": lambda array, at, value: np.copyto(vector_at(array, 8 * at), value),
    "scratch": lambda vectors: np.full(8 * vectors, np.nan),
    "spread": lambda number: np.full(8, number),
    "zipped": lambda *pair: np.column_stack(pair).reshape(2, -1),
    "root": np.sqrt,
    "magnitude": np.abs,
}


@pytest.fixture
def uncompile(monkeypatch):
    def switch():
        for module in (filtered, moments, structure, windows):
            for name, value in vars(module).items():
                if name in CHECKED or hasattr(value, "py_func"):
                    monkeypatch.setattr(module, name, CHECKED.get(name) or value.py_func)

    # Lanes past the end of a row hold whatever was in memory.
    with np.errstate(all="ignore"):
        yield switch


# A row is padded least at widths of 2 and 18, and most at 3.
@pytest.mark.parametrize("shape", [(1, 1, 3), (9, 2, 1), (1, 3, 12), (2, 18, 3)], ids=str)
@pytest.mark.parametrize("name", ["appearance", "appearance-any-angle"])
def test_describing_stays_within_its_arrays(shape, name, uncompile):
    pixels = np.random.default_rng(0).random(shape)
    pixels[1:2, 1:2] = np.nan
    compiled = gdl.describe(pixels, descriptor=name)
    uncompile()
    assert gdl.geodesic_distance(gdl.describe(pixels, descriptor=name), compiled) < 0.02


@pytest.mark.parametrize("shape", [(21, 21, 1), (21, 47, 3), (50, 21, 5)], ids=str)
def test_looking_for_blobs_stays_within_its_arrays(shape, uncompile):
    pixels = np.zeros(shape)
    pixels[4:16, 4:16] = 1
    compiled = windows.windows(Picture(pixels), "finest")
    uncompile()
    np.testing.assert_array_equal(windows.windows(Picture(pixels), "finest"), compiled)
