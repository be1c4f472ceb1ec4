"""From polygons to masks and back, exactly. Whole coordinates are the edges of pixels."""

from collections.abc import Sequence

import numpy as np

from gdl_gui.regions.boxes import Box

# Headings count clockwise from here.
_EAST = 0
_CROSSINGS_AT_ONCE = 1 << 20


def filled(rings: Sequence[np.ndarray], box: Box) -> np.ndarray:
    """A boolean (h, w) mask of the pixels of `box` whose centres lie inside an odd number of `rings`.

    OpenCV's own filling takes in every pixel that an edge touches, which makes small objects much larger.
    """
    corner = (box.x + 0.5, box.y + 0.5)
    starts = np.concatenate(rings) - corner
    ends = np.concatenate([part for ring in rings for part in (ring[1:], ring[:1])]) - corner
    first, last = np.sort(np.clip(np.ceil([starts[:, 1], ends[:, 1]]), 0, box.h).astype(np.int64), axis=0)
    flips = np.zeros((box.h, box.w + 1), np.uint8)
    step = max(_CROSSINGS_AT_ONCE // max(box.h, 1), 1)
    for at in range(0, len(starts), step):
        counts = last[at : at + step] - first[at : at + step]
        edges = np.repeat(np.arange(at, at + len(counts)), counts)
        rows = first[edges] + np.arange(len(edges)) - np.repeat(counts.cumsum() - counts, counts)
        (x0, y0), (x1, y1) = starts[edges].T, ends[edges].T
        columns = np.clip(np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)), 0, box.w).astype(np.int64)
        np.bitwise_xor.at(flips, (rows, columns), 1)
    return np.bitwise_xor.accumulate(flips[:, :-1], axis=1).view(bool)


def traced(mask: np.ndarray) -> list[list[np.ndarray]]:
    """For each part of `mask`, its outer ring, clockwise on the screen, and then the rings of its holes.

    Pixels that share only a corner are not joined. No ring touches itself, which GeoJSON's readers refuse.
    """
    import cv2

    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = mask
    labels = cv2.connectedComponents(padded, connectivity=4)[1]
    north_west, north_east = padded[:-1, :-1], padded[:-1, 1:]
    south_west, south_east = padded[1:, :-1], padded[1:, 1:]
    is_straight = (north_west == north_east) & (south_west == south_east)
    is_straight |= (north_west == south_west) & (north_east == south_east)
    ys, xs = np.nonzero(~is_straight)
    a, b, c, d = labels[ys, xs], labels[ys, xs + 1], labels[ys + 1, xs], labels[ys + 1, xs + 1]
    turns = np.where(((a == d) & (a > 0)) | ((b == c) & (b > 0)), -1, 1).tolist()
    # Corners are in reading order, so the next along a row is the next in the list.
    by_column = np.argsort(xs, kind="stable")
    place, own = np.argsort(by_column), np.arange(len(xs))
    following = [own + 1, np.roll(by_column, -1)[place], own - 1, np.roll(by_column, 1)[place]]
    onward, points = [one.tolist() for one in following], np.column_stack([xs, ys])
    parts: dict[int, list[np.ndarray]] = {}
    left_eastwards = set()
    for start in np.flatnonzero((d > 0) & (b == 0)).tolist():
        ring, corner, heading = [], start, _EAST
        while heading != _EAST or corner not in left_eastwards:
            if heading == _EAST:
                left_eastwards.add(corner)
            ring.append(corner)
            corner = onward[heading][corner]
            heading = (heading + turns[corner]) % 4
        if ring:
            parts.setdefault(int(d[start]), []).append(points[ring])
    return list(parts.values())
