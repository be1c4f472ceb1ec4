import os
import subprocess
import sys


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    (blocked := tmp_path / "a file").touch()
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(blocked / "kernels"),
    }
    script = "import gdl_gui.dictionary.coding as c, numpy; print(c.fold(numpy.ones((1, 2, 2))))"
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("[[1. 2. 1.]]\n", "")
