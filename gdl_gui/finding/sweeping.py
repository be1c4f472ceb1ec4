"""Looks at every position for a query that is too small or too long for the indexed windows."""

import math
from collections import defaultdict
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.base.threads import core_count, map_watched
from gdl_gui.descriptors.matching import Sweep, sweep
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.windows import finest_grid_side
from gdl_gui.finding.cache import WorkOn
from gdl_gui.finding.query import Query
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.spd.geometry import log_spectra
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store

# Unless asked to be thorough, a search sweeps as many tiles as hold about this many positions.
_POSITIONS, _MOST_TILES = 200_000, 200
_TILE = 768
_BEST_PER_TILE = 16
_HEAT_POSITIONS = 12_000
_MOST_ROWS_WEIGHED = 400_000

# Image id, left, top.
Tile = tuple[int, int, int]


class Swept(NamedTuple):
    """(distance, image id, box) of the best places, nearest first, and how much was looked at."""

    places: list[tuple[float, int, Box]]
    tiles: int
    all_tiles: int


def _slips_through(query: Query, width: int, height: int, density: str) -> bool:
    """Whether the query is unlike any grid window of a picture of that size."""
    longer, shorter = max(query.size), min(query.size)
    fits = query.size[0] <= width and query.size[1] <= height
    small = math.sqrt(longer * shorter) < 0.7 * finest_grid_side(width, height, density)
    return bool(fits and (small or longer >= 2.5 * shorter))


def sweep_library(
    store: Store,
    snapshot: Snapshot,
    query: Query,
    images: list[Image],
    work_on: WorkOn,
    thorough: bool,
    progress: Progress,
) -> Swept:
    target, density = query.target(store.descriptor), store.density
    side = _TILE << max(0, int(math.log2(query.size.prod()) / 2) - 6)
    stride = np.maximum(query.size / 2, 4)
    sizes = {(image.width, image.height) for image in images}
    sizes = {size for size in sizes if thorough or _slips_through(query, *size, density)}
    tiles = [
        (image.id, *corner)
        for image in sorted(images, key=lambda image: image.id)
        if (image.width, image.height) in sizes
        for corner in product(range(0, image.width, side), range(0, image.height, side))
    ]
    area = sum(
        min(snapshot.images[id].width, side) * min(snapshot.images[id].height, side) for id, _, _ in tiles
    )
    affordable = min(_MOST_TILES, math.ceil(len(tiles) * _POSITIONS * stride.prod() / max(area, 1)))
    chosen = (
        tiles
        if thorough or affordable >= len(tiles)
        else _by_promise(snapshot, query, tiles, side)[:affordable]
    )

    def known(tile: Tile) -> list[tuple[float, Box]] | None:
        return work_on(snapshot.images[tile[0]]).swept.get(tile[1:])

    def look(tile: Tile, watch: Progress) -> None:
        image, corner = snapshot.images[tile[0]], np.array(tile[1:])
        with suppress(InputError):
            boxes, distances = sweep(
                target, store.picture(image), np.append(corner, corner + side), stride, watch
            ).best_boxes(_BEST_PER_TILE)
            work_on(image).swept[tile[1:]] = list(
                zip(distances.tolist(), map(Box._make, boxes.tolist()), strict=True)
            )

    # Each core keeps to pictures of its own, or one would wait while another decodes.
    unswept = sorted(tile for tile in chosen if known(tile) is None)
    share = len(unswept) // core_count() + 1
    by_turns = [tile for turn in range(share) for tile in unswept[turn::share]]
    map_watched(look, by_turns, "Looking for small things", progress)
    places = sorted((distance, tile[0], box) for tile in chosen for distance, box in known(tile) or ())
    return Swept(places, len(chosen), len(tiles))


def _by_promise(snapshot: Snapshot, query: Query, tiles: list[Tile], side: int) -> list[Tile]:
    """Moments add up, so a window that holds the query's pixels as a share α of its own is at least α times
    the query's matrix. The smallest generalised eigenvalue therefore says how much of it could be in there.
    """
    rows = np.flatnonzero(snapshot.live)
    rows = rows[:: len(rows) // _MOST_ROWS_WEIGHED + 1]
    promise: dict[Tile, float] = defaultdict(lambda: -np.inf)
    for part in np.array_split(rows, len(rows) // 20_000 + 1):
        count, boxes = len(part), snapshot.boxes[part]
        logs = log_spectra(
            snapshot.factors[part].astype(np.float64),
            np.arange(count),
            query.factors[:1],
            np.zeros(count, np.int64),
        )
        corners = (boxes[:, :2] + boxes[:, 2:] // 2) // side * side
        places, owners = np.unique(
            np.column_stack([snapshot.image_ids[part], corners]), axis=0, return_inverse=True
        )
        best = np.full(len(places), -np.inf)
        np.maximum.at(best, owners, logs.min(axis=1))
        for place, value in zip(map(tuple, places.tolist()), best.tolist(), strict=True):
            promise[place] = max(promise[place], value)
    own = {region.image.id for region in query.origins}
    return sorted(tiles, key=lambda tile: (tile[0] not in own, -promise[tile]))


def heat(store: Store, query: Query, picture: Picture, progress: Progress) -> Sweep:
    """The distance from the query all over one picture."""
    stride = np.maximum(query.size / 6, 2)
    stride *= max(1, math.sqrt(picture.width * picture.height / stride.prod() / _HEAT_POSITIONS))
    target = query.target(store.descriptor)
    return sweep(target, picture, np.array([0, 0, picture.width, picture.height]), stride, progress)
