"""Pictures that are copies of one another, though resized, compressed again or brightened."""

import threading
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.batches import for_each
from gdl_gui.base.errors import InputError
from gdl_gui.base.pca import randomised_pca
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.images import read_image
from gdl_gui.formats.rendering import render
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_SIDE, _SKETCHED = 24, 63
_BLOCK, _HUGE_PIXELS = 128, 30_000_000
_LARGEST_DIFFERENCE, _ROUNDING = 0.02, 1e-3
# For matrices: a share of the usual distance to the nearest neighbour.
_NEARNESS, _MOST_SAMPLED = 0.05, 2000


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
    one_at_a_time = threading.Lock()

    def read(number: int) -> None:
        image = images[number]
        is_huge = image.width * image.height > _HUGE_PIXELS
        with suppress(InputError), one_at_a_time if is_huge else nullcontext():
            signatures[number] = _signature(store, image)

    for_each(read, range(len(images)), "Reading pictures", progress)
    return [
        Duplicate(images[later], images[earlier], difference)
        for later, earlier, difference in _alike_pairs(signatures, progress)
    ]


def _signature(store: Store, image: Image) -> np.ndarray:
    """Of length 1 unless blank. It goes round the store, whose cache holds the pictures in use."""
    pixels = read_image(image.file, image.page, max(1, max(image.width, image.height) // (4 * _SIDE)))
    picture = Picture(pixels, store.intensity_range(pixels.dtype.name))
    shown = render(picture, Box(0, 0, picture.width, picture.height), 4 * _SIDE)
    small = cv2.resize(shown.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    centred = (small - small.mean(axis=(0, 1))).ravel()
    return centred / max(float(np.linalg.norm(centred)), 1)


def _alike_pairs(signatures: np.ndarray, progress: Progress) -> Iterator[tuple[int, int, float]]:
    """Each row that is nearly an earlier one, the most alike of those, and their difference."""
    sketches = _sketches(signatures)
    for first in range(0, len(signatures), _BLOCK):
        progress(Step("Comparing pictures", first, len(signatures)))
        bounds = sketches[first : first + _BLOCK] @ sketches[: first + _BLOCK].T
        possible = bounds >= 1 - _LARGEST_DIFFERENCE - _ROUNDING
        possible[:, first:] = np.tril(possible[:, first:], -1)
        later, earlier = first + np.flatnonzero(possible.any(axis=1)), np.flatnonzero(possible.any(axis=0))
        correlations = (signatures[later] @ signatures[earlier].T) * (earlier < later[:, None])
        for row, own in zip(later.tolist(), correlations, strict=True):
            if (difference := max(0.0, 1 - float(own.max()))) <= _LARGEST_DIFFERENCE:
                yield row, int(earlier[own.argmax()]), difference


def _sketches(signatures: np.ndarray) -> np.ndarray:
    """Short vectors whose inner products are never below those of the signatures.

    Each holds a signature's coordinates along a few main directions, and the length of what is left.
    """
    sample = signatures[:: len(signatures) // 1000 + 1]
    _, axes = randomised_pca(sample, _SKETCHED, oversampling=0, iterations=2)
    leading = signatures @ axes
    rest = np.vecdot(signatures, signatures) - np.vecdot(leading, leading)
    return np.column_stack([leading, np.sqrt(np.maximum(rest, 0))])


def _among_matrices(store: Store, progress: Progress) -> list[Duplicate]:
    snapshot, searcher = store.space.searchable(progress)
    rows = np.flatnonzero(snapshot.live)

    def nearest_earlier(stage: str, step: int, radius: float) -> Iterator[Duplicate]:
        earlier = np.zeros_like(snapshot.live)
        for number in range(1, len(rows), step):
            progress(Step(stage, number, len(rows)))
            earlier[rows[max(number - step, 0) : number]] = True
            found = searcher.collection.nearest(snapshot.factors[rows[number]].copy(), 1, earlier, radius)
            if len(found.rows):
                image, original = (snapshot.image_ids[row] for row in (rows[number], found.rows[0]))
                yield Duplicate(snapshot.images[image], snapshot.images[original], float(found.distances[0]))

    # Knowing the limit first lets the search pass over nearly everything.
    sample = nearest_earlier("Measuring matrices", len(rows) // _MOST_SAMPLED + 1, np.inf)
    usual = float(np.median([pair.difference for pair in sample] or [0]))
    return list(nearest_earlier("Comparing matrices", 1, max(1e-6, _NEARNESS * usual)))
