"""What a library holds, in forms that can be compared, and ways to change its folder."""

import json

import numpy as np

from gdl_gui.base.errors import Cancelled


def saved(library):
    return sorted((one.image.path, tuple(one.box), one.label) for one in library.regions(windows=False))


def factors_by_id(library):
    snapshot = library.store.space.snapshot()
    rows = snapshot.listed_rows()
    found = {one.id: snapshot.factors[row] for one, row in zip(snapshot.regions(rows), rows, strict=True)}
    assert len(found) == len(rows) == snapshot.live.sum()
    return {id: factor.tobytes() for id, factor in found.items()}


def indexed_by(library, *folders, **settings):
    """Indexes, and returns how many images had to be described."""
    estimates = []
    library.index(*folders, confirm=estimates.append, **settings)
    return estimates[0].images


def cancel_at(stage, done):
    def progress(step):
        if step.stage == stage and step.done >= done:
            raise Cancelled

    return progress


def write_coco(file, *boxes):
    """Each is (image, box, label)."""
    images, labels = (sorted({one[column] for one in boxes}) for column in (0, 2))
    tree = {
        "images": [{"id": id, "file_name": name} for id, name in enumerate(images)],
        "categories": [{"id": 7 + 2 * id, "name": name} for id, name in enumerate(labels)],
        "annotations": [
            {
                "id": id,
                "image_id": images.index(image),
                "category_id": 7 + 2 * labels.index(label),
                "bbox": box,
            }
            for id, (image, box, label) in enumerate(boxes)
        ],
    }
    file.write_text(json.dumps(tree))


def class_numbers(coco_file):
    return {one["name"]: one["id"] for one in json.loads(coco_file.read_bytes())["categories"]}


def problems(library):
    """The reasons for each path, as one text."""
    reasons = {}
    for _, path, reason in library.problems():
        reasons[path] = reasons.get(path, "") + reason
    return reasons


def file_contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def spd_stack(count, side, seed=0):
    samples = np.random.default_rng(seed).normal(size=(count, side, 3 * side))
    return samples @ samples.swapaxes(1, 2)
