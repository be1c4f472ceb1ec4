"""Thins out indexed rows whose boxes show the same place."""

from collections.abc import Iterator

import numpy as np

from gdl_gui.descriptors.boxes import same_place
from gdl_gui.library.snapshot import Snapshot


def rows_at(snapshot: Snapshot, image: int, box: np.ndarray) -> np.ndarray:
    """The rows of an image whose boxes show the same place as this one."""
    rows = snapshot.rows_of(image)
    return rows[same_place(box, snapshot.boxes[rows])] if len(rows) else rows


def one_for_each_place(snapshot: Snapshot, rows: np.ndarray) -> Iterator[int]:
    """Of rows on one place, only the first."""
    covered = np.zeros(len(snapshot.live), np.bool_)
    for row in rows.tolist():
        if not covered[row]:
            covered[rows_at(snapshot, int(snapshot.image_ids[row]), snapshot.boxes[row])] = True
            yield row
