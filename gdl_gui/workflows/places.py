"""Thins out indexed rows whose boxes show the same place."""

from collections.abc import Iterable, Iterator

import numpy as np

from gdl_gui.descriptors.boxes import same_place
from gdl_gui.library.snapshot import Snapshot


def rows_at(snapshot: Snapshot, image: int, box: np.ndarray) -> np.ndarray:
    """The rows of an image whose boxes show the same place as this one."""
    rows = snapshot.rows_of(image)
    return rows[same_place(box, snapshot.boxes[rows])] if len(rows) else rows


def one_for_each_place(
    snapshot: Snapshot, rows: Iterable[int], still_wanted: np.ndarray | None = None
) -> Iterator[int]:
    """Of rows on one place, only the first. The others are cleared in `still_wanted`, to be skipped."""
    covered = np.zeros(len(snapshot.live), np.bool_)
    for row in rows:
        if not covered[row]:
            overlapping = rows_at(snapshot, int(snapshot.image_ids[row]), snapshot.boxes[row])
            covered[overlapping] = True
            if still_wanted is not None:
                still_wanted[overlapping] = False
            yield int(row)
