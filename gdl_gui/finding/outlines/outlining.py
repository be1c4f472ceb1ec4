"""The outlines of all the objects in a picture."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.base.arguments import SEVERAL, TEXT, WHOLE_NUMBER, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.outlines.masks import margins, object_mask
from gdl_gui.finding.outlines.parting import BESIDE, Claim, give_a_pixel, parted, relations
from gdl_gui.formats.images import read_image
from gdl_gui.regions.boxes import Box, clipped_boxes
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.overlaps import overlapping_pairs
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.store import Store

# Outlines before and after parting, by all that decides them. It holds for one picture and its channels.
Memo = dict[Hashable, Outline]


def outline(
    image: Any,
    boxes: Any,
    *,
    labels: Sequence[str] | None = None,
    channels: Sequence[int] = (),
    page: int = 0,
) -> list[np.ndarray]:
    """For each box, a boolean (h, w) array that is true on its object. None is empty, and no two overlap.

    image: a file, or an array of shape (height, width) or (height, width, channels).
    boxes: each x, y, w, h, and tight round one object. What lies outside the image is false.
    labels: each box's class. An object that lies in one of another class shares its pixels with that one.
    channels: those that show the objects, from 0. With none, all.
    page: of a multi-page file, from 0.
    """
    require(WHOLE_NUMBER, page=page)
    require(SEVERAL, channels=channels)
    require_or_none(SEVERAL, labels=labels)
    picture = Picture(
        read_image(Path(image).expanduser(), page) if isinstance(image, str | os.PathLike) else image
    )
    cut = [Box(*box) for box in clipped_boxes(boxes, picture.width, picture.height).tolist()]
    labels = [""] * len(cut) if labels is None else list(labels)
    if len(labels) != len(cut):
        raise InputError(f"Give one label for each box: {len(cut):,}, not {len(labels):,}.")
    for label in labels:
        require(TEXT, label=label)
    for channel in (channels := list(channels)):
        require(WHOLE_NUMBER, channel=channel)
        if not 0 <= channel < picture.channels:
            raise InputError(f"There is no channel {channel}; this image has 0 to {picture.channels - 1}.")
    whole = _as_given(boxes, picture)
    found = outlines_in(picture, cut, labels, {}, channels)
    return [
        (one if box == own else one.reframed(box, own)).mask
        for one, box, own in zip(found, cut, whole, strict=True)
    ]


def _as_given(boxes: Any, picture: Picture) -> list[Box]:
    """In whole pixels, but not cut to the picture."""
    given = np.asarray(boxes, np.float64).reshape(-1, 4)
    near, far = np.rint(given[:, :2]), np.rint(given[:, :2] + given[:, 2:])
    if (far - near > 3 * np.array([picture.width, picture.height])).any():
        raise InputError("A box may be at most three times as wide and as high as the image.")
    return [Box(*box) for box in np.hstack([near, far - near]).astype(np.int64).tolist()]


def outlines_of(
    store: Store,
    image: Image,
    regions: Sequence[Region],
    channels: Sequence[int] = (),
    progress: Progress = silent,
    memo: Memo | None = None,
) -> list[Outline]:
    """One for each region, the size of its box. Those that were imported or made by hand stay as they are.

    regions: all the objects of `image`, since each outline gives way to its neighbours.
    channels: those that show the objects, from 0. If the picture has none of them, all.
    memo: from the last call for this picture, so that only what has changed is outlined. It is updated.
    """
    boxes, stored = [Box(*map(int, region.box)) for region in regions], store.labels.outlines(image.id)
    if all(box in stored for box in boxes):
        return [stored[box] for box in boxes]
    picture = store.picture(image)
    for box in boxes:
        if not image.contains(box):
            raise InputError(f"The box {box} does not lie within {image.title}.")
    seen = [channel for channel in channels if channel < picture.channels]
    return outlines_in(picture, boxes, [region.label for region in regions], stored, seen, progress, memo)


def outlines_in(
    picture: Picture,
    boxes: Sequence[Box],
    labels: Sequence[str],
    stored: Mapping[Box, Outline],
    channels: Sequence[int] = (),
    progress: Progress = silent,
    memo: Memo | None = None,
) -> list[Outline]:
    """As `outlines_of`, for `boxes` within `picture` that have these `labels`, and the outlines `stored`."""
    corners = np.array(boxes, np.int64).reshape(-1, 4)
    reaches = margins(corners)
    beside, meeting = _surroundings(corners, reaches)
    memo, used = {} if memo is None else memo, set[Hashable]()

    def remembered(key: Hashable, work: Callable[..., Outline], *arguments: Any) -> Outline:
        used.add(key)
        if (found := memo.get(key)) is None:
            progress(Step("Outlining", min(len(used), len(boxes)), len(boxes)))
            found = memo[key] = work(*arguments)
        return found

    def alone(box: Box, margin: int, others: Sequence[Box]) -> Outline:
        return Outline.of(object_mask(picture, box, margin, others, channels or range(picture.channels)))

    claims = []
    for box, label, margin, near in zip(boxes, labels, reaches.tolist(), beside, strict=True):
        others = sorted(boxes[other] for other in near if boxes[other] != box)
        found = stored.get(box) or remembered((box, *others), alone, box, margin, others)
        claims.append(Claim(box, label, found, box in stored))
    outlines = [claim.outline for claim in claims]
    for own, claim in enumerate(claims):
        if meeting[own] and not claim.is_fixed:
            rivals = [(claims[n], how, (claim.box, own) < (boxes[n], n)) for n, how in meeting[own].items()]
            outlines[own] = remembered((claim, frozenset(rivals)), parted, claim, rivals)
    for own, claim in enumerate(claims):
        if outlines[own] != claim.outline and not outlines[own].mask.any():
            give_a_pixel(own, claims, outlines, list(meeting[own]))
    # Some that are out of use are kept, for an undo or a threshold that moves back.
    for key in [key for key in list(memo) if key not in used][: -max(len(used), 1000)]:
        memo.pop(key, None)
    return outlines


def _surroundings(boxes: np.ndarray, reaches: np.ndarray) -> tuple[list[list[int]], list[dict[int, int]]]:
    """For each box: those beside it, within its reach; and its relation to each that meets it."""
    beside, meeting = [list[int]() for _ in boxes], [dict[int, int]() for _ in boxes]
    for rows, columns, _ in overlapping_pairs(boxes + reaches[:, None] * (-1, -1, 2, 2), boxes, 1e-12):
        facts = rows, columns, *relations(boxes[rows], boxes[columns])
        for own, other, meets, relation in zip(
            *(one[rows != columns].tolist() for one in facts), strict=True
        ):
            if relation == BESIDE:
                beside[own].append(other)
            if meets:
                meeting[own][other] = relation
    return beside, meeting
