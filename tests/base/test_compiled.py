import os
import subprocess
import sys
from contextlib import closing

import numba
import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.base.compiling import CompilerWatch, wait_for_helpers
from gdl_gui.base.progress import silent
from gdl_gui.search import collection, compiling_ahead
from gdl_gui.search.exact import nearest_into


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    (blocked := tmp_path / "a file").touch()
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(blocked / "kernels"),
    }
    script = "import gdl_gui.dictionary.coding as c, numpy; print(c.fold(numpy.ones((1, 2, 2))))"
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("[[1. 2. 1.]]\n", "")


@pytest.mark.parametrize("kind", ["pictures", "matrices"])
def test_the_second_compiler_makes_the_kernel_that_a_library_needs(kind, library, tmp_path, monkeypatch):
    if kind == "matrices":
        library = gdl.Library(tmp_path / "matrices").import_matrices(np.eye(2) * [[[1]], [[2]], [[3]]])
    signatures = []

    def noting(*arguments):
        signatures.append(tuple(map(numba.typeof, arguments)))
        nearest_into(*arguments)

    monkeypatch.setattr(collection, "nearest_into", noting)
    with library:
        compiling_ahead.main(library.store.space.rows.dtype.name)
        library.search(library.regions()[0], refine=False)
    assert len(signatures) >= 2 and len(set(signatures)) == 1


def test_the_helper_starts_with_the_first_compilation_and_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setenv("GDL_THREADS", "2")
    with closing(CompilerWatch("zipfile", "-c", str(made := tmp_path / "made.zip"), __file__)) as watch:
        watch.wait_for_helper(silent)
        assert not made.exists()
        numba.njit(lambda: 1)()
        watch.wait_for_helper(silent)
        assert made.exists() and not watch.is_busy


def test_a_search_scans_while_the_helper_goes_on_and_finds_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("GDL_THREADS", "2")
    (tmp_path / "slow.py").write_text("import time\nprint(flush=True)\ntime.sleep(600)\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    factors = np.random.default_rng(0).uniform(0.5, 2, (500, 6))
    searched, query = collection.Collection.of(factors), factors[7].copy()
    limits = [(), (np.arange(500) % 3 == 0, 0.6), (np.zeros(500, bool),)]
    expected = [searched.nearest(query, 40, *limit) for limit in limits]
    with closing(CompilerWatch("slow")) as watch:
        numba.njit(lambda: 1)()
        wait_for_helpers(silent)
        assert watch.is_helped and not watch.is_busy
        assert searched.nearest(query, 40).compared < 500
        monkeypatch.setattr(collection, "is_compiled", lambda: False)
        monkeypatch.setattr(collection, "nearest_into", None)
        for limit, (distances, rows, _) in zip(limits, expected, strict=True):
            found = searched.nearest(query, 40, *limit)
            assert found.rows.tolist() == rows.tolist() and np.allclose(found.distances, distances)
