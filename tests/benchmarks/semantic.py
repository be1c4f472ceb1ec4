"""The `semantic` descriptor: precision on objects and faces, its costs, and its tokens beside transformers'.

The part `tokens` needs `uv run --with torch --with transformers`. All parts need the weights.
"""

from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np

from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.semantic import network, weights
from gdl_gui.descriptors.semantic.grids import unit_length
from gdl_gui.descriptors.windows import windows
from gdl_gui.formats.images import read_image
from gdl_gui.regions.boxes import clipped_boxes
from gdl_gui.spd.factors import factorize
from gdl_gui.spd.geometry import distance_table
from tests.benchmarks.measuring import Table, each_seconds, one_thread, seconds

SEMANTIC = descriptor_named("semantic")
PERSON = 0


def _photographs(data):
    return sorted((data / "objects").rglob("*.jpg"))


def _picture(file):
    return Picture(read_image(file))


def _labelled_boxes(data, file, picture):
    """The classes and boxes of a photograph's objects that are at least 24 px each way."""
    labels = data / "objects" / "labels" / file.parent.name / f"{file.stem}.txt"
    rows = np.array(labels.read_text().split() if labels.exists() else [], float).reshape(-1, 5)
    extent = (picture.width, picture.height)
    rows = rows[(rows[:, 3:] * extent >= 24).all(axis=1)]
    centres, sizes = rows[:, 1:3] * extent, rows[:, 3:] * extent
    return rows[:, 0], clipped_boxes(np.hstack([centres - sizes / 2, sizes]).round(), *extent)


def _print_precision(title, matrices, labels, pictures, is_query, is_tuning):
    factors = factorize(np.concatenate(matrices))
    distances = np.where(pictures[:, None] == pictures, np.inf, distance_table(factors, factors))
    precisions = (labels[np.argsort(distances, axis=1)[:, :9]] == labels[:, None]).mean(axis=1)
    table = Table(title, "queries", "precision at 9")
    for name, chosen in (("tuning half", is_tuning), ("other half", ~is_tuning), ("all", True)):
        table.row(name, (is_query & chosen).sum(), precisions[is_query & chosen].mean())


def objects(data):
    matrices, labels, pictures = [], [], []
    for number, file in enumerate(_photographs(data)):
        picture = _picture(file)
        classes, boxes = _labelled_boxes(data, file, picture)
        matrices.append(SEMANTIC.describe(picture, boxes))
        labels.extend(classes)
        pictures.extend([number] * len(boxes))
    labels, pictures = np.array(labels), np.array(pictures)
    _print_precision("Objects", matrices, labels, pictures, labels != PERSON, pictures % 2 == 0)


def faces(data):
    files = sorted((data / "faces").rglob("*.pgm"))
    matrices = [SEMANTIC.describe(p, np.array([[0, 0, p.width, p.height]])) for p in map(_picture, files)]
    people = np.unique([file.parent.name for file in files], return_inverse=True)[1]
    _print_precision("Faces", matrices, people, np.arange(len(files)), people >= 0, people % 2 == 0)


def costs(data):
    table = Table("Picture", "stored kB", "model s", "windows", "describing them ms", "scanning 100 ms")
    pixels = _picture(_photographs(data)[0]).level(0)
    for size in ((640, 480), (4000, 3000)):
        picture = Picture(cv2.resize(pixels, size))
        boxes = windows(picture, "normal")

        def from_pixels(picture=picture, boxes=boxes):
            picture.derived.clear()
            SEMANTIC.describe(picture, boxes[:1])

        model = seconds(from_pixels)
        scanner = SEMANTIC.scanner(picture, np.array([0, 0, *size]), np.array([8, 8]))
        table.row(
            "{}×{}".format(*size),
            picture.derived[SEMANTIC.fingerprint].nbytes / 1e3,
            model,
            len(boxes),
            1e3 * seconds(partial(SEMANTIC.describe, picture, boxes), 9),
            1e3 * seconds(partial(scanner, boxes[:100] + 0.0), 9),
        )


def tokens(data):
    if not (find_spec("torch") and find_spec("transformers")):
        print("\nThe comparison of tokens needs `uv run --with torch --with transformers`.")
        return
    import torch
    from transformers import Dinov2Model

    torch.set_num_threads(1)
    peer = Dinov2Model.from_pretrained(weights.REPOSITORY, revision=weights.REVISION).eval()

    @torch.inference_mode()
    def peer_tokens(colours):
        return peer(torch.from_numpy(network.standardised(colours))).last_hidden_state[0].numpy()

    graphs = {
        "float": network.Network(network.pretrained_tensors(), False),
        "int8 (default)": network.pretrained(),
    }
    table = Table("Tokens", "graph", "ours ms", "transformers ms", "× transformers", "largest difference",
                  "mean cosine", "1st percentile", "least cosine")  # fmt: skip
    for size in ((224, 224), (448, 336), (448, 448)):
        inputs = [
            cv2.resize(
                _picture(file).unit_crop(0, slice(None), slice(None)), size, interpolation=cv2.INTER_AREA
            )
            for file in _photographs(data)[:8]
        ]
        expected = np.concatenate([peer_tokens(colours) for colours in inputs])
        theirs = np.median(each_seconds(peer_tokens, inputs))
        for name, graph in graphs.items():
            found = np.concatenate([graph.tokens(colours) for colours in inputs])
            cosines = np.vecdot(unit_length(found.astype(float)), unit_length(expected.astype(float)))
            ours = np.median(each_seconds(graph.tokens, inputs))
            agreement = [
                f"{value:.4f}" for value in (cosines.mean(), np.percentile(cosines, 1), cosines.min())
            ]
            difference = np.abs(found - expected).max()
            table.row(
                "{}×{}".format(*size), name, 1e3 * ours, 1e3 * theirs, theirs / ours, difference, *agreement
            )


def run(data, parts):
    for part in (objects, faces, costs, tokens):
        if not parts or part.__name__ in parts:
            with one_thread():
                part(data)
