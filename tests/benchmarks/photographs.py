"""Indexing and searching 12 MP JPEGs, in CPU time and in units of decoding the folder once."""

import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import gdl_gui as gdl
from tests.benchmarks.features import write_collages
from tests.benchmarks.measuring import Table, one_thread

PICTURES = int(os.environ.get("PICTURES", 60))
BOX = (300, 200, 400, 300)


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(data, scratch):
    """A first search is one on a library that has just been opened, with the kernels loaded."""
    files = sorted(write_collages(data, scratch / "pictures", PICTURES, 4).rglob("*.jpg"))
    with gdl.Library(scratch / "warm").index(write_collages(data, scratch / "few", 2, 1)) as library:
        library.search(library.images()[0].file, BOX)
    unit = cpu_seconds(lambda: [cv2.imread(str(file)).shape for file in files])
    table = Table(f"{PICTURES} photographs", "CPU s", "× decoding them with OpenCV")

    def row(name, work):
        seconds = cpu_seconds(work)
        table.row(name, seconds, seconds / unit)

    with gdl.Library(scratch / "library") as library:
        row("indexing", lambda: library.index(scratch / "pictures"))
    with gdl.Library(scratch / "library") as library:
        ranked = []
        row(
            "a first search of 40, unfitted",
            lambda: ranked.extend(library.search(files[0], BOX, 40, refine=False)),
        )
        row("its first 16 thumbnails", lambda: [library.pictures.draft(hit.region) for hit in ranked[:16]])
    with gdl.Library(scratch / "library") as library:
        row("a first search of 40", lambda: library.search(files[0], BOX, 40))
    stored = np.sum([file.stat().st_size for file in (scratch / "library").rglob("*") if file.is_file()])
    Table("Disk", "kB").row("for each photograph", stored / PICTURES / 1e3)


def run(data, _):
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        measure(data, Path(scratch))
