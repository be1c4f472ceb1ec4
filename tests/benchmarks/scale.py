"""Large libraries, folders and pictures. Each measurement runs in a new process, for its peak memory."""

import io
import itertools
import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled
from gdl_gui.base.threads import keep_blas_serial
from gdl_gui.formats.rendering import render
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from tests.benchmarks.measuring import Table, each_seconds


def peak_megabytes():
    """Pages of mapped files included. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def photographs(data):
    return sorted((data / "objects").rglob("*.jpg"))


def mosaic(data, width, height):
    """Rows of whole photographs, each 640×480, top to bottom."""
    pictures = [
        np.asarray(Image.open(file).convert("RGB").resize((640, 480))) for file in photographs(data)[:97]
    ]
    stream = itertools.cycle(pictures)
    for top in range(0, height, 480):
        yield np.hstack(list(itertools.islice(stream, -(-width // 640))))[: height - top, :width]


def write_small_pictures(data, folder, count):
    """96×72 crops, 500 to a subfolder. A number after each JPEG's end makes every file distinct."""
    contents = []
    for file in photographs(data)[:200]:
        Image.open(file).convert("RGB").resize((96, 72)).save(encoded := io.BytesIO(), "JPEG")
        contents.append(encoded.getvalue())
    for number, content in zip(range(count), itertools.cycle(contents)):
        (folder / str(number // 500)).mkdir(parents=True, exist_ok=True)
        (folder / str(number // 500) / f"{number}.jpg").write_bytes(content + b"%d" % number)
    return folder


def warm_up(scratch):
    """Loads the compiled kernels, which is no part of any job's cost."""
    with tempfile.TemporaryDirectory(dir=scratch) as place, gdl.Library(Path(place) / "library") as library:
        Image.effect_noise((200, 200), 40).convert("RGB").save(Path(place) / "a.png")
        library.index(place).search("a.png", (10, 10, 60, 60))


def index_and_rescan(path, folder, density="normal"):
    warm_up(path.parent)
    with gdl.Library(path) as library:
        first = timed(lambda: library.index(folder, density=density))
        counts, peak = (
            (len(library.images()), int(library.store.space.snapshot().live.sum())),
            peak_megabytes(),
        )
    with gdl.Library(path) as library:
        return *counts, first, peak, timed(library.index)


def search_library(path):
    """The queries are indexed windows, so each one's own place is left out as it is for a user."""
    warm_up(path.parent)
    with gdl.Library(path) as library:
        opening = timed(library.store.space.searchable)
        snapshot, searcher = library.store.space.searchable()
        rows = snapshot.sample_rows(100)
        factors = snapshot.factors[rows].astype(np.float64)
        exact = each_seconds(lambda factor: searcher.nearest("exact", factor, 50, snapshot.live), factors)
        queries = [library.query(region) for region in snapshot.regions(rows)]
        hits = each_seconds(lambda query: library.search(query, k=50, refine=False), queries)

        def follow_an_edit(region):
            library.label([region], "x")
            library.store.space.searchable()

        edits = each_seconds(follow_an_edit, snapshot.regions(rows[:10]))
        times = *np.percentile(exact, [50, 95]), np.percentile(hits, 95), np.median(edits)
        return opening, *(1e3 * one for one in times), peak_megabytes()


def million_regions(data, scratch):
    table = Table(
        "Pictures", "Regions", "Indexing, s", "Its peak, MB", "Opening, s", "Exact top 50, ms",
        "95th percentile", "50 distinct places, 95th",
        "Following an edit, ms", "Searching's peak, MB",
    )  # fmt: skip
    sources = [*photographs(data), *sorted((data / "cells").rglob("*.jpg"))]
    # With their mirror images there are enough.
    views = list(itertools.product(sources, (1, -1)))
    order = np.random.default_rng(0).permutation(len(views))
    for count in (55, 550):
        (folder := scratch / f"{count} pictures").mkdir()
        for number in order[:count]:
            file, step = views[number]
            Image.fromarray(np.asarray(Image.open(file))[:, ::step]).save(
                folder / f"{number}.jpg", quality=95
            )
        path = scratch / f"library of {count}"
        table.row(*apart(index_and_rescan, path, folder, "finest")[:4], *apart(search_library, path))


@contextmanager
def indexing(library, folder):
    """Indexes on a thread, as the window does. Gives a function that cancels and says how long that took."""
    stopped = threading.Event()

    def progress(_):
        if stopped.is_set():
            raise Cancelled

    def work():
        with suppress(Cancelled):
            library.index(folder, progress=progress)

    def cancel():
        stopped.set()
        return timed(thread.join)

    (thread := threading.Thread(target=work)).start()
    try:
        yield cancel
    finally:
        cancel()


def wait_until(is_done):
    while not is_done():
        time.sleep(0.02)


def open_folder(path, folder):
    warm_up(path.parent)
    start = time.perf_counter()
    with gdl.Library(path) as library, indexing(library, folder) as cancel:
        store = library.store
        wait_until(store.images.all)
        listed = time.perf_counter() - start
        wait_until(lambda: store.database.read("SELECT 1 FROM shards LIMIT 1"))
        searchable = store.space.searchable()
        query = library.query(searchable.snapshot.region(1))
        assert next(library.search_in_stages(query, 50, refine=False, newest=False))
        first_search, searches = time.perf_counter() - start, []
        for _ in range(5):
            time.sleep(0.5)
            searches.append(timed(lambda: next(library.search_in_stages(query, 50, refine=False))))
        assert len(store.space.snapshot().factors) > len(searchable.snapshot.factors)
        stopping = cancel()
        return (
            len(store.images.all()),
            listed,
            first_search,
            1e3 * np.median(searches),
            stopping,
            peak_megabytes(),
        )


def large_folder(data, scratch):
    table = Table(
        "Pictures", "Listed, s", "First search, s", "Refresh and search while indexing, ms",
        "Cancel, s", "Peak, MB",
    )  # fmt: skip
    for count in (5000, 50_000):
        folder = write_small_pictures(data, scratch / f"{count} pictures", count)
        table.row(*apart(open_folder, scratch / f"library of {count}", folder))


def rescanning(data, scratch):
    table = Table("Folder", "Pictures", "Regions", "First run, s", "Peak, MB", "Rescan, s", "Rescan, %")
    folders = [write_small_pictures(data, scratch / f"small × {count}", count) for count in (300, 3000)]
    for folder in (data / "cells", *folders):
        *counts, first, peak, again = apart(index_and_rescan, scratch / f"library of {folder.name}", folder)
        table.row(folder.name, *counts, first, peak, again, 100 * again / first)


def disk(data, scratch):
    table = Table("Picture", "Regions each", "kB each, the library's fixed part included")
    for width, height, count in ((640, 480, 60), (4000, 3000, 8)):
        (folder := scratch / f"{width}×{height}").mkdir()
        rows = np.vstack(list(mosaic(data, width, height * count)))
        for number, pixels in enumerate(np.split(rows, count)):
            Image.fromarray(pixels).save(folder / f"{number}.jpg")
        with gdl.Library(scratch / f"library of {folder.name}") as library:
            regions = len(library.index(folder).regions())
        size = sum(file.stat().st_size for file in library.path.rglob("*") if file.is_file())
        table.row(folder.name, regions / count, size / count / 1e3)


def use_huge_picture(path, folder):
    warm_up(path.parent)
    with gdl.Library(path) as library:
        stops = []
        for delay in (0.3, 1.5, 3):
            with (
                gdl.Library(path.with_name(f"{path.name} {delay}")) as other,
                indexing(other, folder) as cancel,
            ):
                time.sleep(delay * sum(file.stat().st_size for file in folder.iterdir()) / 1.2e9)
                stops.append(cancel())
        indexed = timed(lambda: library.index(folder))
        (image,) = library.images()
        shown = timed(lambda: render(library.store.picture(image), image.whole, 1000))
        query = library.query(Region(image, Box(3000, 3000, 200, 200)))
        searched = timed(lambda: library.search(query, k=50))
        return len(library.regions()), indexed, shown, searched, max(stops), peak_megabytes()


def huge_picture(data, scratch):
    table = Table(
        "RGB TIFF", "Regions", "Indexed, s", "Shown, s", "Searched, s", "Slowest cancel, s", "Peak, MB"
    )
    for side in (6325, 20_000):
        (folder := scratch / f"{side}×{side}").mkdir()
        strips = (rows.tobytes() for rows in mosaic(data, side, side))
        tifffile.imwrite(folder / "a.tif", strips, shape=(side, side, 3), dtype=np.uint8, rowsperstrip=480)
        table.row(folder.name, *apart(use_huge_picture, scratch / f"library of {side}", folder))


def run(data, parts):
    keep_blas_serial()
    for part in (million_regions, large_folder, rescanning, disk, huge_picture):
        if not parts or part.__name__ in parts:
            with tempfile.TemporaryDirectory() as scratch:
                part(data, Path(scratch))
