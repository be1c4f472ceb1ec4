"""Pictures that are copies of one another, though resized, compressed again or brightened."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.library.records import Image, Region
from gdl_gui.library.store import Store
from gdl_gui.workflows.previews import preview

_SIDE, _BLOCK = 24, 256
_LARGEST_DIFFERENCE = 0.02
# For matrices: a share of the usual distance to the nearest neighbour.
_NEARNESS = 0.05


class Duplicate(NamedTuple):
    image: Image
    # The most alike of the images listed before it.
    original: Image
    # One minus the correlation of the reduced pictures; for imported matrices, the geodesic distance.
    difference: float


def near_duplicates(store: Store, progress: Progress = silent) -> list[Duplicate]:
    """The most alike first. Pixels are compared, since a descriptor does not see where things lie."""
    found = _among_matrices(store, progress) if store.matrix_side else _among_pictures(store, progress)
    return sorted(found, key=lambda one: one.difference)


def _among_pictures(store: Store, progress: Progress) -> list[Duplicate]:
    images = [image for image in store.images.all() if image.is_usable]
    signatures = np.zeros((len(images), 3 * _SIDE**2), np.float32)
    for number, image in enumerate(images):
        progress(Step("Reading pictures", number, len(images)))
        with suppress(InputError):
            signatures[number] = _signature(preview(store, Region(image, image.whole), 4 * _SIDE))
    found = []
    for first in range(0, len(images), _BLOCK):
        progress(Step("Comparing pictures", first, len(images)))
        earlier = np.tril(signatures[first : first + _BLOCK] @ signatures[: first + _BLOCK].T, first - 1)
        for number, likeness in enumerate(earlier, first):
            if (difference := max(0.0, 1 - float(likeness.max()))) <= _LARGEST_DIFFERENCE:
                found.append(Duplicate(images[number], images[likeness.argmax()], difference))
    return found


def _signature(pixels: np.ndarray) -> np.ndarray:
    small = cv2.resize(pixels.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    centred = (small - small.mean(axis=(0, 1))).ravel()
    return centred / max(float(np.linalg.norm(centred)), 1)


def _among_matrices(store: Store, progress: Progress) -> list[Duplicate]:
    snapshot, searcher = store.space.searchable(progress)
    rows, earlier, pairs = np.flatnonzero(snapshot.live), np.zeros_like(snapshot.live), []
    for number, row in enumerate(rows):
        progress(Step("Comparing matrices", number, len(rows)))
        if number:
            found = searcher.collection.nearest(snapshot.factors[row].copy(), 1, earlier)
            image, original = (snapshot.images[snapshot.image_ids[one]] for one in (row, found.rows[0]))
            pairs.append(Duplicate(image, original, float(found.distances[0])))
        earlier[row] = True
    limit = max(1e-6, _NEARNESS * float(np.median([pair.difference for pair in pairs] or [0])))
    return [pair for pair in pairs if pair.difference <= limit]
