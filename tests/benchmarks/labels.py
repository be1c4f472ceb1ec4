"""How labelling grows with the number of boxes, on drawn cells of four kinds."""

import tempfile
import time
import tracemalloc
from itertools import count
from pathlib import Path

import cv2
import numpy as np

import gdl_gui as gdl
from gdl_gui.base.threads import keep_blas_serial
from tests.benchmarks.measuring import Table, one_thread

PITCH, SIDE, WRONG_SHARE = 28, 24, 0.02
COLOURS = np.array([(150, 40, 120), (200, 90, 90), (90, 60, 170), (170, 120, 60)])


def write_cells(folder, pictures, across):
    """With a table of their boxes. Returns the images and boxes that it gives a wrong label."""
    random, rows, wrong = np.random.default_rng(0), ["filename,x,y,w,h,label"], set()
    folder.mkdir()
    for name in (f"{number}.png" for number in range(pictures)):
        pixels = np.full((across * PITCH, across * PITCH, 3), 205, np.uint8)
        for x, y in np.ndindex(across, across):
            kind, x, y = int(random.integers(4)), x * PITCH + 2, y * PITCH + 2
            colour, axes = COLOURS[kind] + random.normal(0, 12, 3), random.integers(6, 12, 2).tolist()
            centre = x + SIDE // 2, y + SIDE // 2
            cv2.ellipse(
                pixels, centre, axes, random.uniform(0, 180), 0, 360, colour.tolist(), -1, cv2.LINE_AA
            )
            if is_wrong := random.random() < WRONG_SHARE:
                wrong.add((name, (x, y, SIDE, SIDE)))
            rows.append(f"{name},{x},{y},{SIDE},{SIDE},kind {(kind + is_wrong) % 4}")
        noisy = (pixels + random.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / name), noisy)
    (folder / "cells.csv").write_text("\n".join(rows))
    return wrong


def processor_seconds(work):
    """The least of three. Other programs on the machine hardly change it."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def crowded_picture(scratch):
    write_cells(scratch / "pictures", 1, 100)
    with gdl.Library(scratch / "library") as library:
        boxes, names = library.index(scratch / "pictures").regions(windows=False), count()
        table = Table("10,000 boxes on one picture", "seconds", "MB more than at rest")
        for title, work in (
            ("label all", lambda: library.label(boxes, f"label {next(names)}")),
            ("search the index", lambda: library.search(boxes[0], refine=False)),
            ("the same, unlabelled", lambda: library.search(boxes[0], refine=False, unlabelled=True)),
            ("search, fit and look", lambda: library.search(boxes[0])),
            ("the same, unlabelled", lambda: library.search(boxes[0], unlabelled=True)),
        ):
            table.row(title, processor_seconds(work), peak_megabytes(work))


def mislabels(scratch):
    table = Table(
        "pictures", "boxes", "seconds", "times the row above", "planted ones found", "others listed"
    )
    for series in (((1, 32), (1, 101)), ((10, 10), (100, 10), (1000, 10))):
        before = None
        for pictures, across in series:
            folder = scratch / f"{pictures} of {across}"
            wrong = write_cells(folder, pictures, across)
            with gdl.Library(scratch / f"library for {folder.name}") as library:
                library.index(folder, regions="annotations")
                listed = {(one.region.image.path, one.region.box) for one in library.likely_mislabels()}
                taken = processor_seconds(library.likely_mislabels)
            growth, found = taken / before if before else "", len(listed & wrong) / len(wrong)
            table.row(pictures, pictures * across**2, taken, growth, found, len(listed - wrong))
            before = taken


def run(data, parts):
    keep_blas_serial()
    for part in (crowded_picture, mislabels):
        if not parts or part.__name__ in parts:
            with tempfile.TemporaryDirectory() as scratch, one_thread():
                part(Path(scratch))
