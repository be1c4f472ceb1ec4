import tracemalloc

import numpy as np
import pytest

from gdl_gui.regions.boxes import intersection_over_smaller, intersection_over_union
from gdl_gui.regions.suppression import suppress_overlaps


def scattered(shape, extent):
    random = np.random.default_rng(0)
    return np.concatenate([random.integers(0, extent, (*shape, 2)), random.integers(1, 40, (*shape, 2))], -1)


@pytest.mark.parametrize(
    ("name", "overlap"),
    [("over_union", intersection_over_union), ("over_smaller", intersection_over_smaller)],
)
@pytest.mark.parametrize("threshold", [0, 0.4, 1])
@pytest.mark.parametrize("shape", [(0,), (1,), (200,), (100, 2)])
def test_it_keeps_what_comparing_every_pair_keeps(shape, threshold, name, overlap):
    boxes, scores = scattered(shape, 150), np.arange(shape[0]) % 7
    kept = []
    for index in sorted(range(len(boxes)), key=lambda index: -scores[index]):
        if not (overlap(boxes[index], boxes[kept]) > threshold).any():
            kept.append(index)
    assert suppress_overlaps(boxes, scores, **{name: threshold}).tolist() == kept


def test_many_boxes_need_little_memory():
    boxes = scattered((20_000,), 600)
    suppress_overlaps(boxes[:2])
    tracemalloc.start()
    kept = suppress_overlaps(boxes, over_smaller=0.3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert kept[0] == 0 and (np.diff(kept) > 0).all() and peak < 10e6


def test_a_small_box_inside_a_large_one_stays_if_only_the_union_counts():
    for corner in np.random.default_rng(0).uniform(10, 50, (50, 2)):
        assert len(suppress_overlaps([(0, 0, 100, 100), (*corner, 0.1, 7.7)], over_union=0.5)) == 2
