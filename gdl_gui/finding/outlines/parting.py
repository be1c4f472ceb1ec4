"""Shares out the pixels that several objects claim."""

from collections.abc import Collection, Sequence

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.finding.outlines.masks import OUTLINING, without_crumbs
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline

# An object with this share of its box inside another's lies in that one, and not beside it.
_INSIDE = 0.8


def lies_in(box: Box, other: Box) -> bool:
    """Whether `box` is the smaller, and nearly all of it is inside `other`."""
    shared = _shared(box, other)
    return box.w * box.h < other.w * other.h and shared.w * shared.h >= _INSIDE * box.w * box.h


def parted(
    boxes: Sequence[Box],
    labels: Sequence[str],
    outlines: Sequence[Outline],
    fixed: Collection[int],
    near: Sequence[Sequence[int]],
    progress: Progress,
) -> list[Outline]:
    """The outlines, none of them empty, and with no pixel in two unless one is nested in another class's.

    boxes, labels, outlines: one for each object.
    fixed: the places of those that stay as they are. The others give way to them.
    near: for each, the places of at least all others whose boxes meet its own.
    """
    result, emptied = list(outlines), []
    for own, box in enumerate(boxes):
        if not own % 64:
            progress(Step(OUTLINING, len(boxes), len(boxes)))
        rivals = [other for other in near[own] if _shared(box, boxes[other]).w]
        if own in fixed or not rivals:
            continue
        mask = outlines[own].mask
        kept = mask.copy()
        for other in rivals:
            theirs, shared = outlines[other].mask, _shared(box, boxes[other])
            both = _cut(mask, box, shared) & _cut(theirs, boxes[other], shared)
            if not both.any():
                continue
            is_inner, is_outer = lies_in(box, boxes[other]), lies_in(boxes[other], box)
            is_nested = (is_inner or is_outer) and 2 * both.sum() > (mask if is_inner else theirs).sum()
            if is_nested and labels[own] != labels[other]:
                continue
            if other not in fixed and not is_outer:
                lead = np.inf if is_inner else _depths(box, shared) - _depths(boxes[other], shared)
                both &= lead < 0 if (box, own) < (boxes[other], other) else lead <= 0
            _cut(kept, box, shared)[both] = False
        if not kept.any():
            emptied.append(own)
        if not np.array_equal(kept, mask):
            result[own] = Outline.of(without_crumbs(kept))
    for own in emptied:
        _give_a_pixel(own, boxes, result, fixed, near[own])
    return result


def _shared(box: Box, other: Box) -> Box:
    """All zeros if they do not meet."""
    x, y = max(box.x, other.x), max(box.y, other.y)
    w, h = min(box.x + box.w, other.x + other.w) - x, min(box.y + box.h, other.y + other.h) - y
    return Box(x, y, w, h) if w > 0 < h else Box(0, 0, 0, 0)


def _cut(mask: np.ndarray, box: Box, part: Box) -> np.ndarray:
    return mask[part.y - box.y :, part.x - box.x :][: part.h, : part.w]


def _depths(box: Box, part: Box) -> np.ndarray:
    """How far inside the box's ellipse the pixels of `part` are. Two discs' are equal along their chord."""
    across = (2 * (np.arange(part.w) + part.x - box.x) + 1) / box.w - 1
    down = (2 * (np.arange(part.h) + part.y - box.y) + 1) / box.h - 1
    return (1 - across**2 - down[:, None] ** 2) * (box.w * box.h)


def _give_a_pixel(
    own: int, boxes: Sequence[Box], outlines: list[Outline], fixed: Collection[int], near: Sequence[int]
) -> None:
    """The most central that nobody has, or else one that its owner can spare."""
    box = boxes[own]
    costs = np.zeros((box.h, box.w))
    for other in near:
        can_spare = other not in fixed and outlines[other].mask.sum() > 1
        costs += outlines[other].reframed(boxes[other], box).mask * (1 if can_spare else len(near) + 1)
    y, x = divmod(int(np.where(costs == costs.min(), _depths(box, box), -np.inf).argmax()), box.w)
    pixel, dot = Box(box.x + x, box.y + y, 1, 1), Outline.of([[True]])
    outlines[own] = dot.reframed(pixel, box)
    for other in near:
        rest = outlines[other].mask & ~dot.reframed(pixel, boxes[other]).mask
        if other not in fixed and rest.any():
            outlines[other] = Outline.of(rest)
