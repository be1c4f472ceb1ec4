"""Where one picture may have been cut from another, by the corners that they share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.progress import Progress, Step

# The longer side of the copy in which corners are found.
SIDE = 320
_CORNERS, _DESCRIPTION_BYTES = 250, 32
# Two descriptions of one corner differ in no more of their 256 bits.
_MOST_DIFFERENT_BITS = 48
_FEWEST_VOTES, _MOST_PARTNERS, _FEWEST_AGREEING = 3, 4, 8
# In pixels of the reduced copy.
_TOLERANCE = 3.0
_AT_ONCE = 1_000_000


class Corners(NamedTuple):
    # (n, 2) in pixels of the reduced copy, and their (n, 32) ORB descriptions.
    points: np.ndarray
    descriptions: np.ndarray
    # The width and height of the reduced copy.
    size: tuple[int, int]


NO_CORNERS = Corners(np.empty((0, 2), np.float16), np.empty((0, _DESCRIPTION_BYTES), np.uint8), (1, 1))


class Cut(NamedTuple):
    part: int
    whole: int
    # Left, top, right and bottom, as shares of the whole picture.
    edges: np.ndarray


def corners_of(rgb: np.ndarray) -> Corners:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < 32:
        return NO_CORNERS
    finder = cv2.ORB.create(_CORNERS, nlevels=6, edgeThreshold=15, fastThreshold=7)
    points, descriptions = finder.detectAndCompute(grey, None)
    if not points:
        return NO_CORNERS
    return Corners(np.array([one.pt for one in points], np.float16), descriptions, grey.shape[::-1])


def likely_cuts(pictures: Sequence[Corners], progress: Progress) -> Iterator[Cut]:
    """Candidates, by their places in `pictures`. Only the pixels can confirm one."""
    pairs = _sharing_corners(pictures, progress)
    for done, (first, second) in enumerate(pairs):
        progress(Step("Placing cropped copies", done, len(pairs)))
        if (edges := _placed(pictures[first], pictures[second])) is None:
            continue
        inverse = np.concatenate([-edges[:2], 1 - edges[:2]]) / np.tile(edges[2:] - edges[:2], 2)
        for cut in (Cut(first, second, edges), Cut(second, first, inverse)):
            if cut.edges.min() > -0.03 and cut.edges.max() < 1.03:
                yield cut._replace(edges=cut.edges.clip(0, 1))
                break


def _sharing_corners(pictures: Sequence[Corners], progress: Progress) -> list[list[int]]:
    """Alike descriptions are neighbours in some sorted order, which spares comparing each with each."""
    owners = np.repeat(np.arange(len(pictures)), [len(one.points) for one in pictures])
    described = np.concatenate([NO_CORNERS.descriptions, *(one.descriptions for one in pictures)])
    words, matches = described.view(np.uint64), [np.empty(0, np.int64)]
    for start in range(0, _DESCRIPTION_BYTES, 2):
        columns = np.arange(start, start + 8) % _DESCRIPTION_BYTES
        order = np.argsort(np.ascontiguousarray(described[:, columns]).view(">u8")[:, 0])
        for first in range(0, len(order), _AT_ONCE):
            progress(Step("Comparing corners", start, _DESCRIPTION_BYTES))
            part = order[first : first + _AT_ONCE + 1]
            bits = np.bitwise_count(words[part[1:]] ^ words[part[:-1]]).sum(axis=1)
            at = np.flatnonzero((bits <= _MOST_DIFFERENT_BITS) & (owners[part[1:]] != owners[part[:-1]]))
            low, high = np.sort([part[at], part[at + 1]], axis=0)
            matches.append(low * len(pictures) + owners[high])
    corners, partners = np.divmod(np.unique(np.concatenate(matches)), max(len(pictures), 1))
    codes, votes = np.unique(owners[corners] * len(pictures) + partners, return_counts=True)
    codes = codes[np.argsort(-votes, kind="stable")][: (votes >= _FEWEST_VOTES).sum()]
    taken, pairs = np.zeros(len(pictures), int), []
    for pair in np.column_stack(np.divmod(codes, max(len(pictures), 1))).tolist():
        if taken[pair].min() < _MOST_PARTNERS:
            taken[pair] += 1
            pairs.append(pair)
    return pairs


def _placed(part: Corners, whole: Corners) -> np.ndarray | None:
    """The edges of `part` as shares of `whole`, if enough corners agree on a scale and a shift."""
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = matcher.match(part.descriptions, whole.descriptions)
    if len(matches) < _FEWEST_AGREEING:
        return None
    source = part.points[[one.queryIdx for one in matches]].astype(np.float32)
    target = whole.points[[one.trainIdx for one in matches]].astype(np.float32)
    fit, agreeing = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=_TOLERANCE, maxIters=300
    )
    if fit is None or agreeing.sum() < _FEWEST_AGREEING or abs(fit[1, 0]) >= 0.05 * fit[0, 0]:
        return None
    own, others = (points[agreeing.ravel() > 0] for points in (source, target))
    near = np.mean(others - fit[0, 0] * own, axis=0)
    return np.concatenate([near, near + fit[0, 0] * np.array(part.size)]) / np.tile(whole.size, 2)
