"""Whether a search finds what was meant, and how fast pictures are indexed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import gdl_gui as gdl
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.windows import windows
from gdl_gui.formats.images import read_image
from gdl_gui.regions.boxes import intersection_over_union
from tests.benchmarks.measuring import Table

FILTERED = ("appearance", "appearance-any-angle", "objects", "texture", "faces")
QUERIES = int(os.environ.get("QUERIES", 40))


def _precision_at_9(database, labels, queries=None):
    """Leave one out, by geodesic distance."""
    rows = gdl.SPDIndex().fit(database).kneighbors(database if queries is None else queries, 10)[1]
    return np.mean([labels[found[found != own][:9]] == labels[own] for own, found in enumerate(rows)])


def descriptors(data, _):
    table = Table("Precision at 9", "textures", "queries dimmed 20%", "faces")
    textures = [read_image(file) for file in sorted((data / "textures").glob("*.gif"))]
    faces = sorted((data / "faces").rglob("*.pgm"))
    boxes = [(x, y, 64, 64) for y in range(0, 640, 128) for x in range(0, 640, 128)]
    kinds, people = np.repeat(np.arange(len(textures)), 25), np.array([file.parent.name for file in faces])
    for name in FILTERED:
        plain, dimmed = (
            np.concatenate(
                [gdl.describe((pixels * gain).round().astype(np.uint8), boxes, name) for pixels in textures]
            )
            for gain in (1.0, 0.8)
        )
        portraits = np.concatenate([gdl.describe(file, None, name) for file in faces])
        table.row(
            name,
            _precision_at_9(plain, kinds),
            _precision_at_9(plain, kinds, dimmed),
            _precision_at_9(portraits, people),
        )


def unlabelled_cells(data, scratch):
    """The library of the pictures alone, and the true boxes by label and file name."""
    truth = {}
    with gdl.Library(scratch / "labelled") as labelled:
        for region in labelled.index(data / "cells", regions="annotations").regions(windows=False):
            truth.setdefault(region.label, {}).setdefault(region.image.file.name, []).append(region.box)
    return gdl.Library(scratch / "cells").index(data / "cells" / "JPEGImages"), truth


def some_queries(boxes, count):
    every = [(name, box) for name, own in sorted(boxes.items()) for box in own]
    return [every[number] for number in np.random.default_rng(1).permutation(len(every))[:count]]


def _overlap(hit, boxes):
    return intersection_over_union(hit.region.box, boxes.get(hit.region.image.path, [(0, 0, 1, 1)]))


def largest_overlap(hit, boxes):
    return _overlap(hit, boxes).max()


def cells(data, scratch):
    table = Table(
        "Top 50 from other pictures", "IoU > 0.1", "IoU ≥ 0.5", "the same before fitting", "s a query"
    )
    library, truth = unlabelled_cells(data, scratch)
    for label in ("WBC", "Platelets", "RBC"):
        figures = []
        for name, box in some_queries(truth[label], QUERIES):
            start = time.perf_counter()
            hits = library.search(name, box, 50, other_images=True)
            seconds = time.perf_counter() - start
            loose = library.search(name, box, 50, other_images=True, refine=False)
            fitted, before = (
                np.array([largest_overlap(hit, truth[label]) for hit in some]) for some in (hits, loose)
            )
            figures.append([np.mean(fitted > 0.1), np.mean(fitted >= 0.5), np.mean(before >= 0.5), seconds])
        table.row(label, *np.mean(figures, axis=0))
    library.close()


def counting(data, scratch):
    """One round of feedback on the top 10, then the cut-off with the best F1."""
    table = Table("White cells counted", "share found", "count ÷ true count", "queries meeting both targets")
    library, truth = unlabelled_cells(data, scratch)
    boxes, figures = truth["WBC"], []
    total = sum(map(len, boxes.values()))
    for name, box in some_queries(boxes, QUERIES // 4):
        first = library.search(name, box, 10)
        good = [largest_overlap(hit, boxes) > 0.1 for hit in first]
        relevant, irrelevant = (
            [hit for hit, one in zip(first, good, strict=True) if one == kind] for kind in (True, False)
        )
        found, recalled = {(name, boxes[name].index(box))}, []
        for hit in library.search(name, box, 2 * total, relevant=relevant, irrelevant=irrelevant):
            if (overlaps := _overlap(hit, boxes)).max() > 0.1:
                found.add((hit.region.image.path, overlaps.argmax()))
            recalled.append(len(found))
        counts = np.arange(len(recalled)) + 2
        best = np.argmax(recalled / (counts + total))
        figures.append([recalled[best] / total, counts[best] / total])
    shares, ratios = np.transpose(figures)
    table.row("mean", shares.mean(), ratios.mean(), np.mean((shares >= 0.9) & (abs(ratios - 1) <= 0.1)))
    library.close()


def small_and_long(data, scratch):
    """A patch of one texture is pasted at random into 10 of the photographs; one of them is the query."""
    table = Table("Planted patches", "found in the top 9, IoU ≥ 0.5", "indexed windows alone", "s a query")
    random, photographs = np.random.default_rng(0), sorted((data / "objects").rglob("*.jpg"))
    pictures = [np.array(Image.open(file).convert("RGB")) for file in photographs]
    planted = {}
    for size, source in zip(
        ((14, 14), (24, 24), (40, 40), (160, 14), (20, 120)),
        sorted((data / "textures").glob("*"))[3::9],
        strict=False,
    ):
        patch = (read_image(source)[: size[1], : size[0]] * random.uniform(0.4, 1, 3)).astype(np.uint8)
        for number in random.permutation(len(pictures))[:10]:
            x, y = random.integers(0, np.subtract(pictures[number].shape[1::-1], size))
            pictures[number][y : y + size[1], x : x + size[0]] = patch
            planted.setdefault(size, {})[f"{number}.jpg"] = [(x, y, *size)]
    (folder := scratch / "planted").mkdir()
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=92)
    with gdl.Library(scratch / "planted library").index(folder) as library:
        for size, boxes in planted.items():
            figures = []
            for name, box in some_queries(boxes, 3):
                start = time.perf_counter()
                looked = library.search(name, box, 9)
                seconds, plain = time.perf_counter() - start, library.search(name, box, 9, refine=False)
                figures.append(
                    [
                        *(
                            np.mean([largest_overlap(hit, boxes) >= 0.5 for hit in hits])
                            for hits in (looked, plain)
                        ),
                        seconds,
                    ]
                )
            table.row("{}×{}".format(*size), *np.mean(figures, axis=0))


def _plain_script(file, boxes, descriptor):
    """The same features at full resolution, then np.cov for each window."""
    picture = Picture(np.asarray(Image.open(file)))
    planes = descriptor.features(picture, 0, (0, 0, picture.width, picture.height))
    return [np.cov(planes[:, y : y + h, x : x + w].reshape(len(planes), -1)) for x, y, w, h in boxes]


def indexing(data, scratch):
    table = Table("gdl-cli index on the cell pictures", "s", "× plain script", "kB a picture")
    folder, descriptor = data / "cells" / "JPEGImages", descriptor_named("appearance")
    files = sorted(folder.iterdir())
    boxes = [windows(Picture(read_image(file)), "normal") for file in files]
    start = time.perf_counter()
    for file, own in zip(files, boxes, strict=True):
        _plain_script(file, own, descriptor)
    plain = time.perf_counter() - start
    table.row("plain script", plain, 1, "")
    program = Path(sys.executable).with_name("gdl-cli")
    for name in FILTERED:
        # The first run compiles whatever this descriptor needs.
        for source, library in ((data / "faces" / "s1", f"warm {name}"), (folder, name)):
            start = time.perf_counter()
            subprocess.run(
                [program, "index", source, "-l", scratch / library, "--descriptor", name],
                check=True,
                capture_output=True,
            )
            seconds = time.perf_counter() - start
        size = sum(file.stat().st_size for file in (scratch / name).rglob("*.*")) / len(files) / 1000
        table.row(name, seconds, plain / seconds if name == "appearance" else "", size)


def window(data, scratch):
    from tests.benchmarks.window import measure

    measure(data, scratch)


def semantic(data, _):
    from gdl_gui.descriptors.semantic import weights
    from tests.benchmarks import semantic

    if weights.is_ready():
        semantic.run(data, [])
    else:
        print("\nThe semantic rows need the model: gdl-cli index FOLDER --descriptor semantic --yes")


def run(data, parts):
    with tempfile.TemporaryDirectory() as scratch:
        for part in (descriptors, cells, counting, small_and_long, indexing, window, semantic):
            if not parts or part.__name__ in parts:
                part(data, Path(scratch))
