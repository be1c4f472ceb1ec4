"""The order in which pictures are looked at, and how many of them a limited look can afford."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from gdl_gui.descriptors.windows import finest_grid_side
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.features import LEVEL_PIXELS
from gdl_gui.regions.records import Image
from gdl_gui.search.searcher import Stream
from gdl_gui.spd.geometry import log_spectra
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable

# Only so many pictures are put in order. A limited look takes no more.
MOST_RANKED = 256
_MOST_ROWS_WEIGHED = 100_000


def slips_between_windows(size: np.ndarray, image: Image, density: str) -> bool:
    """Whether a box of that width and height is unlike any indexed window of the picture."""
    longer, shorter = max(size), min(size)
    is_small = math.sqrt(longer * shorter) < 0.7 * finest_grid_side(image.width, image.height, density)
    return bool(size[0] <= image.width and size[1] <= image.height and (is_small or longer >= 2.5 * shorter))


def by_promise(
    searchable: Searchable, images: Sequence[Image], factor: np.ndarray, size: np.ndarray, density: str
) -> list[Image]:
    """Those most likely to hold a thing of that factor and size first, and the rest as they were."""
    snapshot = searchable.snapshot
    allowed = snapshot.live & np.isin(snapshot.image_ids, [image.id for image in images])
    if images and slips_between_windows(size, images[len(images) // 2], density):
        ranked = _by_share_held(snapshot, np.flatnonzero(allowed), factor)
    else:
        ranked = _by_nearest_region(searchable, allowed, factor)
    ranks = {image: rank for rank, image in enumerate(islice(ranked, MOST_RANKED))}
    return sorted(images, key=lambda image: ranks.get(image.id, MOST_RANKED))


def affordable(images: Sequence[Image], size: np.ndarray, positions: int) -> list[Image]:
    """The first of them, as many as hold that many positions of the proposer, and at least one."""
    smallest = max(settings.SMALLEST_SIZE * math.sqrt(size.prod()), settings.FEWEST_PIXELS)
    costs = [
        image.width * image.height * (LEVEL_PIXELS / smallest) ** 2 / 8 for image in images[:MOST_RANKED]
    ]
    return list(images[: max(1, int(np.searchsorted(np.cumsum(costs), positions)))])


def _by_nearest_region(searchable: Searchable, allowed: np.ndarray, factor: np.ndarray) -> Iterator[int]:
    snapshot, searcher = searchable
    for _, row in Stream(searcher, "exact", factor, allowed, MOST_RANKED):
        image = int(snapshot.image_ids[row])
        allowed[snapshot.rows_of(image)] = False
        yield image


def _by_share_held(snapshot: Snapshot, rows: np.ndarray, factor: np.ndarray) -> Iterator[int]:
    """Moments add up, so a window that holds the query's pixels as a share α of its own is at least α times
    the query's matrix. The smallest generalised eigenvalue therefore says how much of it could be in there.
    """
    best = np.full(max(snapshot.images) + 1, -np.inf)
    rows = rows[:: len(rows) // _MOST_ROWS_WEIGHED + 1]
    for part in np.array_split(rows, len(rows) // 20_000 + 1):
        factors, count = snapshot.factors[part].astype(np.float64), len(part)
        logs = log_spectra(factors, np.arange(count), factor[None], np.zeros(count, np.int64))
        np.maximum.at(best, snapshot.image_ids[part], logs.min(axis=1))
    return iter(np.argsort(-best, kind="stable")[: np.isfinite(best).sum()].tolist())
