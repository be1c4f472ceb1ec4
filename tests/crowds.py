"""Crowded pictures of things at known places, among other things."""

import cv2
import numpy as np
from PIL import Image

from gdl_gui.regions.boxes import intersection_over_union

_TURN = np.linspace(0, 2 * np.pi, 40, endpoint=False)
DISC = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
STAR = DISC[::4] * np.tile([1, 0.45], 5)[:, None]
SQUARE = 0.7 * np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
BAR, NEEDLE = SQUARE * (1.4, 0.4), SQUARE * (1.4, 0.2)
PURPLE, RED, BLUE = (120, 60, 140), (200, 40, 40), (40, 60, 200)


def crowd(seed, kinds, radius=(11, 11), spacing=1.15, size=(400, 300)):
    """`kinds` are (outline, colour, count). Returns the pixels, and each kind's boxes."""
    random, placed, boxes = np.random.default_rng(seed), np.empty((0, 3)), []
    pixels = np.full((*size[::-1], 3), 200, np.uint8)
    for outline, colour, count in kinds:
        boxes.append([])
        for own in np.exp(random.uniform(*np.log(radius), count)):
            centres = random.uniform(own + 2, np.subtract(size, own + 2), (300, 2))
            gaps = np.linalg.norm(centres[:, None] - placed[:, :2], axis=2) / (own + placed[:, 2])
            for centre in centres[(gaps > spacing).all(axis=1)][:1]:
                placed, angle = np.vstack([placed, [*centre, own]]), random.uniform(0, 2 * np.pi)
                points = centre + own * outline @ [
                    [np.cos(angle), np.sin(angle)],
                    [-np.sin(angle), np.cos(angle)],
                ]
                cv2.fillPoly(pixels, [np.int32((points - 0.5) * 16)], colour, cv2.LINE_AA, 4)
                near, far = np.floor(points.min(axis=0) - 0.5), np.ceil(points.max(axis=0) + 0.5)
                boxes[-1].append(tuple(map(int, (*near, *(far - near)))))
    return (pixels + random.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8), boxes


def write_crowds(folder, each_pictures_kinds, **options):
    """Returns, for each kind, its boxes by file name."""
    folder.mkdir(exist_ok=True)
    truth = [{} for _ in each_pictures_kinds[0]]
    for number, kinds in enumerate(each_pictures_kinds):
        pixels, boxes = crowd(number, kinds, **options)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        for own, some in zip(truth, boxes, strict=True):
            own[f"{number}.png"] = some
    return truth


def mistakes(regions, truth, overlap=0.6):
    """How many objects are missed, and how many regions are on none or on one that has been found already."""
    left, false = {name: list(boxes) for name, boxes in truth.items()}, 0
    for region in (getattr(one, "region", one) for one in regions):
        own = left.get(region.image.path, [])
        overlaps = intersection_over_union(region.box, np.reshape(own, (-1, 4)))
        if overlaps.max(initial=0) >= overlap:
            own.pop(overlaps.argmax())
        else:
            false += 1
    return sum(map(len, left.values())), false
