import numpy as np
import pytest

from gdl_gui.regions.boxes import intersection_over_union
from gdl_gui.regions.overlaps import best_matches, overlapping_pairs


@pytest.mark.parametrize(
    ("count", "other_count", "largest"), [(0, 5, 30), (5, 0, 30), (700, 900, 60), (90, 5000, 400)]
)
def test_pairs_and_matches_are_those_of_comparing_every_pair(count, other_count, largest):
    random = np.random.default_rng(0)
    boxes, others = (
        np.hstack([random.integers(0, 500, (n, 2)), random.integers(1, largest, (n, 2))])
        for n in (count, other_count)
    )
    table = intersection_over_union(boxes[:, None], others)
    found = [
        pair
        for rows, columns, _ in overlapping_pairs(boxes, others, 0.3)
        for pair in zip(rows, columns, strict=True)
    ]
    assert sorted(found) == list(zip(*np.nonzero(table >= 0.3), strict=True))
    for own, match in zip(table, best_matches(boxes, others, 0.3), strict=True):
        assert own[match] == own.max() >= 0.3 if match >= 0 else (own < 0.3).all()
