"""Each feature through the command line, and through a library that is open already."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import gdl_gui as gdl
from gdl_gui.base.threads import keep_blas_serial
from tests.benchmarks import window
from tests.benchmarks.measuring import Table
from tests.benchmarks.scale import photographs, timed


def write_collages(data, folder, count, across):
    """Of across × across mirrored photographs of 1000×750, in two sub-folders."""
    random, files = np.random.default_rng(0), photographs(data)
    for number in range(count):
        parts = [
            np.asarray(Image.open(file).convert("RGB").resize((1000, 750)))[:, ::-1]
            for file in random.choice(files, across**2)
        ]
        pixels = np.vstack([np.hstack(parts[row::across]) for row in range(across)])
        (folder / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / "ab"[number % 2] / f"{number}.jpg", quality=90)
    return folder


def write_matrices(file, count):
    """12×12, in ten classes."""
    random, labels = np.random.default_rng(0), np.arange(count) % 10
    mixings = np.eye(12) + 0.1 * random.normal(size=(10, 12, 12))
    samples = mixings[labels] @ random.normal(size=(count, 12, 40))
    np.savez(file, matrices=samples @ samples.mT, labels=labels)
    return file


def _picture_features(folder):
    picture, box = folder / "a" / "0.jpg", (300, 200, 400, 300)
    command = f"search {picture} --box 300,200,400,300 -k 50"
    return {
        "index": (f"index {folder}", lambda one: one.index(folder)),
        "rescan": ("index", lambda one: one.index()),
        "search": (command, lambda one: one.search(picture, box, 50)),
        "search for a 40 px box": (
            f"search {picture} --box 500,400,40,40 -k 50",
            lambda one: one.search(picture, (500, 400, 40, 40), 50),
        ),
        "search and report": (
            f"{command} --export cli.html --format html",
            lambda one: one.export(folder.parent / "api.html", "html", one.search(picture, box, 50)),
        ),
        "find": (f"find {picture} --box 300,200,400,300", lambda one: one.find(picture, box)),
        "draw": (
            f"draw {picture} --box 300,200,400,300 --class it",
            lambda one: one.draw(picture, box, "it"),
        ),
        "count, and save a recipe": (
            "count --save-recipe cli.recipe",
            lambda one: one.counter.save_recipe(folder.parent / "api.recipe", one.count()),
        ),
        "apply it, outline and measure": (
            "find --recipe cli.recipe --export cli.csv --format objects",
            lambda one: one.measure(one.count(recipe=folder.parent / "api.recipe")),
        ),
        "review": (
            "review",
            lambda one: (one.likely_mislabels(), one.doubled_boxes(), one.near_duplicates()),
        ),
    }


def _matrix_features(file):
    query = np.load(file)["matrices"][0] + np.eye(12)
    np.save(query_file := file.with_name("query.npy"), query)
    return {
        "index": (f"import {file}", lambda one: one.import_matrices(file)),
        "search": (f"search {query_file} -k 50", lambda one: one.search(query, k=50)),
    }


def _common_features(scratch):
    return {
        "list": ("list --json", lambda one: one.regions()),
        "export npz": ("export cli.npz --format npz", lambda one: one.export(scratch / "api.npz", "npz")),
        "train": ("train", lambda one: one.train()),
        "learn": ("learn", lambda one: one.learn_metric()),
        "evaluate": ("evaluate", lambda one: one.evaluate()),
    }


def _measure(features, scratch):
    program, figures = Path(sys.executable).with_name("gdl-cli"), {}
    with gdl.Library(scratch / "api") as library:
        # Learning comes before any box is drawn, which would leave it one label to learn from.
        in_order = {"index": features["index"]} | _common_features(scratch) | features
        for name, (command, call) in in_order.items():
            line = [program, *command.split(), "-l", "cli"]
            from_shell = timed(
                lambda line=line: subprocess.run(line, cwd=scratch, check=True, capture_output=True)
            )
            figures[name] = f"{from_shell:.2f} / {timed(lambda call=call: call(library)):.2g}"
    return figures


def commands(data, scratch):
    inputs = {
        "12 pictures": lambda at: _picture_features(write_collages(data, at / "pictures", 12, 1)),
        "60 of 12 MP": lambda at: _picture_features(write_collages(data, at / "pictures", 60, 4)),
        "500 matrices": lambda at: _matrix_features(write_matrices(at / "stack.npz", 500)),
        "100,000": lambda at: _matrix_features(write_matrices(at / "stack.npz", 100_000)),
    }
    columns = {}
    # The small inputs go once unmeasured, to compile.
    for name in ("12 pictures", "500 matrices", *inputs):
        place = Path(tempfile.mkdtemp(dir=scratch))
        columns[name] = _measure(inputs[name](place), place)
    table = Table("s, command line / Python", *inputs)
    for feature in columns["12 pictures"]:
        table.row(feature, *(columns[name].get(feature, "") for name in inputs))


def in_the_window(data, scratch):
    with gdl.Library(scratch / "library") as library:
        library.index(write_collages(data, scratch / "pictures", 60, 4))
        queries = [(image, (1300, 900, 400, 300)) for image in library.images()[:12]]
    window.searches(scratch / "library", queries)


def run(data, parts):
    keep_blas_serial()
    for part in (commands, in_the_window):
        if not parts or part.__name__ in parts:
            with tempfile.TemporaryDirectory() as scratch:
                part(data, Path(scratch))
