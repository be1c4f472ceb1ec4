"""python -m tests.stored.make FOLDER writes one of each stored file, in the current formats.

When a format's version rises, add a folder for it beside the others. Never write an old one again.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

import gdl_gui as gdl
from gdl_gui.regions.outlines import Outline
from gdl_gui.storage.database import FILE_NAME
from tests.scenes import BALLS, TILES, scene
from tests.storage.contents import saved, spd_stack, write_coco

NAMES = list(BALLS)[:3]


def quartered(box):
    return [value // 4 for value in box]


def outlines(library):
    return [
        [image.path, *box, outline.mask.astype(int).tolist()]
        for image in library.images()
        for box, outline in library.boxes.outlines(image).items()
    ]


def write_library(out):
    (pictures := out / "pictures").mkdir()
    for name in NAMES:
        Image.fromarray(scene(name)).reduce(4).save(pictures / name)
    write_coco(pictures / "boxes.json", *((name, quartered(BALLS[name]), "ball") for name in NAMES))
    with gdl.Library(out / "library") as library:
        _, relabelled, deleted = library.index(pictures, descriptor="texture").regions(windows=False)
        library.label([relabelled], "bälle")
        library.delete([deleted])
        tile = library.draw("a.png", quartered(TILES["a.png"]), "tile")
        wedge = Outline.of(np.tri(tile.box.h, tile.box.w))
        library.boxes.apply(library.boxes.outlining(tile, tile.box, wedge))
        library.check("a.png")
        library.export(out / "export.json", "coco")
        (out / "export.json").unlink()
        library.train(10)
        library.load_metric(out / "metric.npz")
        query = library.search(tile, irrelevant=[relabelled]).query
        library.save_search("tiles", query)
        library.export_search(out / "search.npz", query)
        expected = {"saved": saved(library), "ids": [region.id for region in library.regions(windows=False)]}
        expected |= {"marked": relabelled.id, "example": tile.id, "atoms": library.dictionary.atoms.tolist()}
        expected["checked"] = {image.path: sorted(labels) for image, labels in library.checked().items()}
        expected["outlines"] = outlines(library)
        library.exclude("b.png")
        library.dismiss(dismissed := f"mislabel:{tile.id}")
        expected |= {"excluded": ["b.png"], "dismissed": [dismissed]}
        library.store.images.relink(pictures, Path("/gone/pictures"))
    with closing(sqlite3.connect(out / "library" / FILE_NAME)) as connection:
        connection.execute("VACUUM")
    for cache in (out / "library").rglob("*.npz"):
        cache.unlink()
    return expected


def main(out):
    out.mkdir()
    matrices, labels = spd_stack(60, 5), np.arange(60) % 2
    matrices[labels == 1, 0, 0] += 40
    learner, metric = gdl.DictionaryLearner(10).fit(matrices), gdl.LogDetMetric().fit(matrices, labels)
    index = gdl.SPDIndex("multiprobe").fit(matrices)
    for name, fitted in (("dictionary", learner), ("metric", metric), ("index", index)):
        fitted.save(out / f"{name}.npz")
    queries = matrices[:2] + np.eye(5)
    answers = {
        "queries": queries,
        "codes": learner.transform(queries),
        "vectors": metric.transform(queries),
        "nearest": index.kneighbors(queries, 1)[1],
    }
    expected = write_library(out) | {name: array.tolist() for name, array in answers.items()}
    (out / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
