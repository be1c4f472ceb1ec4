"""Shares out the pixels that several objects claim."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel, routine
from gdl_gui.finding.outlines.masks import without_small_parts
from gdl_gui.regions.boxes import Box, intersection_over_smaller
from gdl_gui.regions.outlines import Outline

# An object with this share of its box inside another's lies in that one, and not beside it.
_INSIDE = 0.8
BESIDE, LIES_IN, HOLDS = 0, 1, -1


class Claim(NamedTuple):
    """An object's outline before it is parted."""

    box: Box
    label: str
    outline: Outline
    # It stays as it is, and the others give way to it.
    is_fixed: bool


def relations(boxes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, 4) pairs: whether they meet, and whether the first LIES_IN, HOLDS or is BESIDE the other."""
    shared = intersection_over_smaller(boxes, others)
    return shared > 0, np.sign(others[:, 2:].prod(axis=1) - boxes[:, 2:].prod(axis=1)) * (shared >= _INSIDE)


def parted(claim: Claim, rivals: Sequence[tuple[Claim, int, bool]]) -> Outline:
    """What is left of `claim`, which may be nothing. It shares pixels only if nested with another class.

    rivals: those whose boxes meet its own; each with its relation to that one, and whether it wins a tie.
    """
    box, mask = claim.box, claim.outline.mask
    lost = np.zeros_like(mask)
    for rival, relation, wins_ties in rivals:
        theirs, shared = rival.outline.mask, _shared(box, rival.box)
        both = _cut(mask, box, shared) & _cut(theirs, rival.box, shared)
        if not (count := np.count_nonzero(both)):
            continue
        may_nest = relation != BESIDE and claim.label != rival.label
        if may_nest and 2 * count > np.count_nonzero(mask if relation == LIES_IN else theirs):
            continue
        if not rival.is_fixed and relation != HOLDS:
            if relation == LIES_IN:
                continue
            _keep_deeper(both, *shared[:2], tuple(box), tuple(rival.box), wins_ties)
        _cut(lost, box, shared)[both] = True
    return Outline.of(without_small_parts(mask & ~lost)) if np.count_nonzero(lost) else claim.outline


def _shared(box: Box, other: Box) -> Box:
    x, y = max(box.x, other.x), max(box.y, other.y)
    w, h = min(box.x + box.w, other.x + other.w) - x, min(box.y + box.h, other.y + other.h) - y
    return Box(x, y, w, h)


def _cut(mask: np.ndarray, box: Box, part: Box) -> np.ndarray:
    return mask[part.y - box.y : part.y - box.y + part.h, part.x - box.x : part.x - box.x + part.w]


@routine
def _depth(x: int, y: int, box: tuple[int, ...]) -> float:
    """How far inside the box's ellipse a pixel is. Two discs' depths are equal along their chord."""
    across, down = (2 * (x - box[0]) + 1) / box[2] - 1, (2 * (y - box[1]) + 1) / box[3] - 1
    return (1 - across * across - down * down) * (box[2] * box[3])


@kernel
def _keep_deeper(
    lost: np.ndarray, left: int, top: int, box: tuple[int, ...], rival: tuple[int, ...], wins_ties: bool
) -> None:
    """Clears those of `lost`, whose corner is at `left`, `top`, that lie deeper in `box` than in `rival`."""
    for y in range(lost.shape[0]):
        for x in range(lost.shape[1]):
            lead = _depth(left + x, top + y, box) - _depth(left + x, top + y, rival)
            if lead > 0 or (lead == 0 and wins_ties):
                lost[y, x] = False


def give_a_pixel(own: int, claims: Sequence[Claim], outlines: list[Outline], near: Sequence[int]) -> None:
    """To an object that parting has emptied: the most central that is free, or else that can be spared.

    own, near: its place in `claims` and the parted `outlines`, and those of its rivals.
    """
    box = claims[own].box
    costs = np.zeros((box.h, box.w))
    for other in near:
        can_spare = not claims[other].is_fixed and outlines[other].mask.sum() > 1
        costs += outlines[other].reframed(claims[other].box, box).mask * (1 if can_spare else len(near) + 1)
    cheapest = np.argwhere(costs == costs.min())
    y, x = cheapest[((2 * cheapest + 1 - costs.shape) ** 2).sum(axis=1).argmin()].tolist()
    pixel, dot = Box(box.x + x, box.y + y, 1, 1), Outline.of([[True]])
    outlines[own] = dot.reframed(pixel, box)
    for other in near:
        rest = outlines[other].mask & ~dot.reframed(pixel, claims[other].box).mask
        if not claims[other].is_fixed and rest.any():
            outlines[other] = Outline.of(rest)
