"""Compiles, into the folder given, the kernels that a bundle carries, by using the program from its sources.

A kernel that is not reached here is compiled on the user's machine when it is first needed.
"""

import json
import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from project import HERE, ROOT, require

sys.path[:0] = str(ROOT), str(HERE / "frozen")


def compile_into(kernels: Path, scratch: Path) -> None:
    from processor import use_baseline

    shutil.rmtree(kernels, ignore_errors=True)
    kernels.mkdir(parents=True)
    (kernels / "build-id").write_text(secrets.token_hex(8))
    if not use_baseline():
        print("This bundle carries no kernels: they are made only on an x86-64 processor with AVX2.")
        return
    os.environ.update(
        GDL_HOME=str(scratch),
        GDL_KERNELS_TO_CARRY=str(kernels),
        GDL_SMOKE_REPORT=str(scratch),
        # With more, the window would start a second compiler.
        GDL_THREADS="1",
        NUMBA_CACHE_LOCATOR_CLASSES="kernel_cache.Locator",
        QT_QPA_PLATFORM="offscreen",
    )
    _use_window(scratch)
    _use_libraries(scratch)


def _use_window(scratch: Path) -> None:
    import window_probe

    from gdl_gui.ui.main import main

    window_probe.attach_if_asked()
    main(["--sample"])
    messages = json.loads((scratch / "window.json").read_text(encoding="utf-8"))["messages"]
    require(not messages, f"The window complained: {messages}")


def _use_libraries(scratch: Path) -> None:
    """What the sample's window does not reach: grey pictures, matrices, and the other ways to search."""
    import numpy as np

    import gdl_gui as gdl
    from gdl_gui.finding.choices import MEASURES
    from gdl_gui.search.methods import METHODS

    (pictures := scratch / "pictures").mkdir()
    for file in (ROOT / "resources" / "sample").glob("nuclei-*"):
        shutil.copy(file, pictures)
    with gdl.Library(scratch / "nuclei") as library:
        library.index(pictures)
        example = pictures / "nuclei-2.jpg", (38, 236, 26, 20)
        library.measure(library.find(*example))
        for measure in MEASURES:
            library.search(*example, measure=measure)

    factors = np.random.default_rng(0).normal(size=(200, 4, 12))
    matrices = factors @ factors.transpose(0, 2, 1)
    with gdl.Library(scratch / "matrices") as library:
        library.import_matrices(matrices, np.where(matrices[:, 0, 1] > 0, "a", "b"))
        library.train()
        for method in METHODS:
            library.search(library.regions()[0], method=method)
        library.learn_metric()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        compile_into(Path(sys.argv[1]).resolve(), Path(temporary))
