"""Copies of pictures, though resized, compressed again, brightened, mirrored or cropped."""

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
from gdl_gui.labelling import crops
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_SIDE, _SKETCHED = 24, 63
_BLOCK, _HUGE_PIXELS = 128, 30_000_000
_LARGEST_DIFFERENCE, _ROUNDING = 0.02, 1e-3
# Corners have agreed already, and their placing is a pixel or two off.
_LARGEST_CROPPED_DIFFERENCE = 0.05
_PLACES = np.arange(3 * _SIDE**2).reshape(_SIDE, _SIDE, 3)
_TURNS = (
    ("copy", _PLACES.ravel()),
    ("mirrored copy", _PLACES[:, ::-1].ravel()),
    ("mirrored copy", _PLACES[::-1].ravel()),
)
# For matrices: a share of the usual distance to the nearest neighbour.
_NEARNESS, _MOST_SAMPLED = 0.05, 2000


class Duplicate(NamedTuple):
    image: Image
    # The most alike of the images listed before it, or the one that it was cut from.
    original: Image
    # One minus the correlation of the reduced pictures; for imported matrices, the geodesic distance.
    difference: float
    # "copy", "mirrored copy" or "cropped copy".
    kind: str = "copy"

    @property
    def id(self) -> str:
        return "copy:" + "+".join(sorted((self.image.key, self.original.key)))


def near_duplicates(store: Store, progress: Progress = silent) -> list[Duplicate]:
    """The most alike first. Pixels are compared, since a descriptor does not see where things lie."""
    found = _among_matrices(store, progress) if store.matrix_side else _among_pictures(store, progress)
    return sorted(found, key=lambda one: one.difference)


def _among_pictures(store: Store, progress: Progress) -> list[Duplicate]:
    images = [image for image in store.images.all() if image.is_usable]
    signatures, corners = np.zeros((len(images), 3 * _SIDE**2), np.float32), [crops.NO_CORNERS] * len(images)
    one_at_a_time = threading.Lock()

    def reduced(number: int) -> np.ndarray:
        image = images[number]
        with one_at_a_time if image.width * image.height > _HUGE_PIXELS else nullcontext():
            return _reduced(store, image)

    def read(number: int) -> None:
        with suppress(InputError):
            pixels = reduced(number)
            signatures[number], corners[number] = _signature(pixels), crops.corners_of(pixels)

    for_each(read, range(len(images)), "Reading pictures", progress)
    found: dict[int, Duplicate] = {}
    for kind, order in _TURNS:
        for later, earlier, difference in _alike_pairs(signatures, order, progress):
            if later not in found or difference < found[later].difference - _ROUNDING:
                found[later] = Duplicate(images[later], images[earlier], difference, kind)
    whole_copies = set(found)
    for part, whole, edges in crops.likely_cuts(corners, progress):
        if part not in found and whole not in whole_copies:
            with suppress(InputError):
                difference = max(0.0, 1 - float(signatures[part] @ _signature(_cut(reduced(whole), edges))))
                if difference <= _LARGEST_CROPPED_DIFFERENCE and np.prod(edges[2:] - edges[:2]) < 0.99:
                    found[part] = Duplicate(images[part], images[whole], difference, "cropped copy")
    return list(found.values())


def _reduced(store: Store, image: Image) -> np.ndarray:
    """It goes round the store, whose cache holds the pictures in use."""
    pixels = read_image(image.file, image.page, max(1, max(image.width, image.height) // crops.SIDE))
    picture = Picture(pixels, store.intensity_range(pixels.dtype.name))
    return render(picture, Box(0, 0, picture.width, picture.height), crops.SIDE)


def _cut(pixels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    left, top, right, bottom = np.rint(edges * (width, height, width, height)).astype(int)
    return pixels[min(top, height - 1) : max(bottom, top + 1), min(left, width - 1) : max(right, left + 1)]


def _signature(pixels: np.ndarray) -> np.ndarray:
    """Of length 1 unless blank."""
    small = cv2.resize(pixels.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    centred = (small - small.mean(axis=(0, 1))).ravel()
    return centred / max(float(np.linalg.norm(centred)), 1)


def _alike_pairs(
    signatures: np.ndarray, order: np.ndarray, progress: Progress
) -> Iterator[tuple[int, int, float]]:
    """Each row that, with its columns in `order`, is nearly an earlier one; that one; their difference."""
    if not len(signatures):
        return
    sample = signatures[:: len(signatures) // 1000 + 1]
    _, axes = randomised_pca(sample, _SKETCHED, oversampling=0, iterations=2)
    # A mirror is its own inverse, so it can be applied to the axes instead.
    sketches, turned = _sketches(signatures, axes), _sketches(signatures, axes[order])
    for first in range(0, len(signatures), _BLOCK):
        progress(Step("Comparing pictures", first, len(signatures)))
        bounds = turned[first : first + _BLOCK] @ sketches[: first + _BLOCK].T
        possible = bounds >= 1 - _LARGEST_DIFFERENCE - _ROUNDING
        possible[:, first:] = np.tril(possible[:, first:], -1)
        later, earlier = first + np.flatnonzero(possible.any(axis=1)), np.flatnonzero(possible.any(axis=0))
        correlations = (signatures[later][:, order] @ signatures[earlier].T) * (earlier < later[:, None])
        for row, own in zip(later.tolist(), correlations, strict=True):
            if (difference := max(0.0, 1 - float(own.max()))) <= _LARGEST_DIFFERENCE:
                yield row, int(earlier[own.argmax()]), difference


def _sketches(signatures: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Short vectors whose inner products are never below those of the signatures.

    Each holds a signature's coordinates along a few main directions, and the length of what is left.
    """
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
