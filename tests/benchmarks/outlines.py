"""How well outlines match people's masks, and how long they take.

The weights were fitted to the even pictures of each set, sorted by name. The odd ones are held out.
"""

import json
import time

import cv2
import numpy as np

import gdl_gui as gdl
from tests.benchmarks.measuring import Table


def _otsu(pixels, boxes):
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return [cv2.threshold(grey[y : y + h, x : x + w], 0, 1, cv2.THRESH_OTSU)[1] > 0 for x, y, w, h in boxes]


def _ellipses(_, boxes):
    def across(length):
        return np.arange(1 - length, length, 2) / length

    return [np.hypot(across(w), across(h)[:, None]) < 1 for _, _, w, h in boxes]


def _overlaps(folder, half, outline):
    """For each object, the intersection over union, and whether it is of the set's own class."""
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    for name, objects in sorted(truth["images"].items())[half::2]:
        file = folder / "images" / name
        numbers = cv2.imread(str(folder / "masks" / f"{file.stem}.png"), cv2.IMREAD_UNCHANGED)
        boxes = [list(map(int, one["box"])) for one in objects]
        for index, mask in enumerate(outline(cv2.imread(str(file)), boxes)):
            x, y, w, h = boxes[index]
            true = numbers[y : y + h, x : x + w] == index + 1
            yield (mask & true).sum() / (mask | true).sum(), objects[index]["label"] == truth["label"]


def sets(data):
    table = Table("Mean IoU", "pictures", "objects", "gdl.outline", "Otsu", "an ellipse")
    for name in ("nuclei-fluo", "aerial-planes"):
        for half, title in enumerate(("fitted to", "held out")):
            folder = data.parent / "counting" / "sets" / name
            scores = np.array([list(_overlaps(folder, half, one)) for one in (gdl.outline, _otsu, _ellipses)])
            overlaps, is_own = scores[:, :, 0], scores[0, :, 1] > 0
            table.row(name, title, len(is_own), *overlaps.mean(axis=1))
            if not is_own.all():
                table.row("  its own class alone", title, is_own.sum(), *overlaps[:, is_own].mean(axis=1))


def speed(_):
    table = Table("Touching discs", "across, px", "CPU s")
    gdl.outline(np.eye(20), [(4, 4, 9, 9)])
    for rows, side in ((100, 15), (30, 61), (3, 1001)):
        pixels = np.random.default_rng(0).integers(0, 30, (rows * side, rows * side, 3), np.uint8)
        boxes = [(x * (side - 1), y * (side - 1), side, side) for y in range(rows) for x in range(rows)]
        for x, y, *_ in boxes:
            cv2.circle(pixels, (x + side // 2, y + side // 2), side // 2, (90, 200, 150), -1)
        start = time.process_time()
        gdl.outline(pixels, boxes)
        table.row(len(boxes), side, time.process_time() - start)


def run(data, parts):
    for part in (sets, speed):
        if not parts or part.__name__ in parts:
            part(data)
