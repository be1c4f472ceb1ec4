"""Thins out indexed rows whose boxes show the same place."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator

import numpy as np

from gdl_gui.regions.boxes import same_place
from gdl_gui.regions.suppression import keep_greedily
from gdl_gui.storage.snapshot import Snapshot


def rows_at(snapshot: Snapshot, image: int, box: np.ndarray) -> np.ndarray:
    """The rows of an image whose boxes show the same place as this one."""
    rows = snapshot.rows_of(image)
    return rows[same_place(box, snapshot.boxes[rows])] if len(rows) else rows


def few_of_each_image(
    snapshot: Snapshot, rows: Iterable[int], most: int, exempt: Container[int], still_wanted: np.ndarray
) -> Iterator[int]:
    """After `most` rows of an image that is not `exempt`, its others are cleared in `still_wanted`."""
    taken = Counter[int]()
    for row in rows:
        image = int(snapshot.image_ids[row])
        taken[image] += image not in exempt
        if taken[image] == most:
            still_wanted[snapshot.rows_of(image)] = False
        if taken[image] <= most:
            yield row


def one_for_each_place(
    snapshot: Snapshot, rows: Iterable[int], still_wanted: np.ndarray | None = None
) -> Iterator[int]:
    """Of rows on one place, only the first. The others are cleared in `still_wanted`, to be skipped."""

    def overlapping(row: int) -> np.ndarray:
        found = rows_at(snapshot, int(snapshot.image_ids[row]), snapshot.boxes[row])
        if still_wanted is not None:
            still_wanted[found] = False
        return found

    return keep_greedily(rows, len(snapshot.live), overlapping)
