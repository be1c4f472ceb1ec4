"""Whether `find` finds every object, once and tightly, beside template matching.

The counting sets, their measures and the peer are in the folder `counting` beside the data.
"""

import importlib
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import gdl_gui as gdl
from gdl_gui.descriptors.semantic import weights
from tests.benchmarks.finding import largest_overlap, some_queries, unlabelled_cells
from tests.benchmarks.measuring import Table, one_thread
from tests.crowds import BLUE, DISC, PURPLE, mistakes, write_crowds

COUNTED = ("aerial-cars", "aerial-planes", "malaria", "nuclei-fluo")


def _beside(data, module):
    sys.path.append(str(data.parent / "counting"))
    return importlib.import_module(module)


def _listed(hits):
    return [(hit.region.image.path, hit.region.box) for hit in hits]


def _figures(score, hits, truth):
    """Average precision; and count error and F1 at the chosen threshold."""
    kept = _listed(hit for hit in hits if hit.confidence >= 0.5)
    return (
        score.average_precision(_listed(hits), truth),
        score.count_error(kept, truth),
        score.f1(kept, truth),
    )


def _from_one_box(score, library, one):
    return np.mean(
        [
            _figures(score, library.find(*example, min_confidence=0), one.without(example[0]))
            for example in one.examples
        ],
        axis=0,
    )


def _from_checked(score, library, one):
    for name in one.checked:
        for box in one.truth[name]:
            library.draw(name, box, one.label)
    for name in one.checked:
        library.check(name)
    return _figures(score, library.find(labels=[one.label], min_confidence=0), one.without(*one.checked))


def _print_sets(table, rows):
    for name, row in rows.items():
        table.row(name, *row)
    table.row("mean", *np.mean(list(rows.values()), axis=0))
    table.row("mean of the counted four", *np.mean([rows[name] for name in COUNTED], axis=0))


def sets(data, scratch):
    """Seconds are the processor's, on one thread, from the first example. Both sides decode the pictures."""
    score, peer, rows = _beside(data, "score"), _beside(data, "template_matching"), {}
    for one in score.counting_sets():
        with gdl.Library(scratch / one.name).index(one.images) as library:
            own = _from_one_box(score, library, one)
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        with one_thread(), gdl.Library.open(scratch / one.name) as library:
            start = time.process_time()
            library.find(*one.examples[0])
            middle = time.process_time()
            matched = [peer.template_hits(pictures := peer.read_grey(one), *one.examples[0])]
            seconds = middle - start, time.process_time() - middle
        cv2.setNumThreads(threads)
        matched += [peer.template_hits(pictures, *example) for example in one.examples[1:]]
        pairs = zip(matched, one.examples, strict=True)
        peers = np.mean([score.average_precision(hits, one.without(name)) for hits, (name, _) in pairs])
        with gdl.Library.open(scratch / one.name) as library:
            rows[one.name] = [peers, *own, *_from_checked(score, library, one), *seconds]
    measures = "count error", "F1"
    _print_sets(
        Table("Set", "template matching", "one box", *measures, "checked", *measures, "s", "its s"), rows
    )


def semantic(data, scratch):
    if not weights.is_ready():
        print("\nThe semantic rows need the model: gdl-cli index FOLDER --descriptor semantic --yes")
        return
    score, rows = _beside(data, "score"), {}
    for one in score.counting_sets():
        with gdl.Library(scratch / f"{one.name} semantic").index(
            one.images, descriptor="semantic"
        ) as library:
            rows[one.name] = [_from_one_box(score, library, one)[0], _from_checked(score, library, one)[0]]
    _print_sets(Table("With semantic", "one box", "checked"), rows)
    (folder := scratch / "photographs").mkdir()
    for file in (data / "objects").rglob("*.jpg"):
        shutil.copy(file, folder)
    truth, queries = score.photo_truth(data / "objects")
    with gdl.Library(scratch / "objects").index(folder, descriptor="semantic") as library:
        precisions = [
            score.photo_precision(
                _listed(library.find(name, box, 30, min_confidence=0, other_images=True)), truth, kind, name
            )
            for kind, name, box in queries
        ]
    Table("Photographs", "precision").row(f"{len(queries)} queries", np.mean(precisions))


def cells(data, scratch):
    table = Table("Top 50 of find from other pictures", "IoU > 0.1", "IoU ≥ 0.5")
    library, truth = unlabelled_cells(data, scratch)
    for label in ("WBC", "Platelets"):
        overlaps = np.array(
            [
                largest_overlap(hit, truth[label])
                for query in some_queries(truth[label], 10)
                for hit in library.find(*query, 50, min_confidence=0, other_images=True)
            ]
        )
        table.row(label, (overlaps > 0.1).sum() / 500, (overlaps >= 0.5).sum() / 500)
    library.close()


def textures(data, scratch):
    """Each texture is cut in quarters, and the box is in the first."""
    (folder := scratch / "textures").mkdir()
    files = sorted((data / "textures").glob("*.gif"))
    for file in files:
        for number, (x, y) in enumerate(np.ndindex(2, 2)):
            with Image.open(file) as picture:
                picture.crop((320 * x, 320 * y, 320 * x + 320, 320 * y + 320)).save(
                    folder / f"{file.stem} {number}.png"
                )
    table = Table("Top 20 from other pictures", "of the same texture")
    with gdl.Library(scratch / "texture library").index(folder) as library:
        for ask, options in ((library.search, {}), (library.find, {"min_confidence": 0})):
            same = [
                hit.region.image.path.startswith(f"{file.stem} ")
                for file in files[::4]
                for hit in ask(f"{file.stem} 0.png", (128, 128, 64, 64), 20, other_images=True, **options)
            ]
            table.row(ask.__name__, sum(same) / 20 / len(files[::4]))


def discs(_, scratch):
    table = Table("Discs", "by", "missed", "false", "s")
    specks = [(DISC, (215, 175, 150), 2), (DISC, BLUE, 100)]
    for title, kinds, options, cutoff in (
        ("900 in one picture", [[(DISC, PURPLE, 900)]], {"size": (2048, 1536)}, 5),
        ("60 faint ones in a library of 30", [specks] * 30, {"size": (640, 480), "radius": (9, 9)}, 4.5),
        ("the same 60 in a library of 300", [specks] * 300, {"size": (640, 480), "radius": (9, 9)}, 4.5),
    ):
        truth = dict(list(write_crowds(scratch / title, kinds, spacing=1.8, **options)[0].items())[:30])
        with gdl.Library(scratch / f"{title} library").index(scratch / title) as library:
            for ask, limit in ((library.search, {"cutoff": cutoff}), (library.find, {})):
                start = time.perf_counter()
                counted = [
                    one
                    for one in ask("0.png", truth["0.png"][0], **limit).counted()
                    if one.image.path in truth
                ]
                table.row(title, ask.__name__, *mistakes(counted, truth, 0.5), time.perf_counter() - start)


def many_hits(_, scratch):
    truth = write_crowds(scratch / "crowds", [[(DISC, PURPLE, 100)]] * 50, spacing=1.8, size=(640, 480))[0]
    with gdl.Library(scratch / "crowds library").index(scratch / "crowds") as library, one_thread():
        library.search("1.png", truth["1.png"][0], cutoff=5, folder="none")
        start = time.process_time()
        counted = library.search("0.png", truth["0.png"][0], cutoff=5).counted()
        seconds = time.process_time() - start
    Table("Within a cut-off", "missed", "false", "s of one thread").row(
        len(counted), *mistakes(counted, truth, 0.5), seconds
    )


def run(data, parts):
    with tempfile.TemporaryDirectory() as scratch:
        for part in (sets, cells, textures, discs, many_hits, semantic):
            if not parts or part.__name__ in parts:
                part(data, Path(scratch))
