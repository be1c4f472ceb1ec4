import numpy as np
import pytest

import gdl_gui as gdl
from tests.crowds import BLUE, DISC, PURPLE, mistakes, write_crowds

FAINT = (215, 175, 150)


def test_a_cutoff_counts_all_of_a_crowd(tmp_path):
    (truth,) = write_crowds(tmp_path / "in", [[(DISC, PURPLE, 400)]], spacing=1.6, size=(1200, 900))
    matrices = gdl.describe(tmp_path / "in" / "0.png", truth["0.png"])
    cutoff = gdl.geodesic_distance(matrices, matrices[0]).max() + 1
    with gdl.Library(tmp_path / "library").index(tmp_path / "in") as library:
        found = library.search("0.png", truth["0.png"][0], cutoff=cutoff)
    assert len(truth["0.png"]) == 400 and mistakes(found.counted(), truth, 0.5) == (0, 0)


@pytest.fixture(scope="module")
def specks(tmp_path_factory):
    """Four faint ones among sixty dark ones in each picture, which the index's windows pass over."""
    root = tmp_path_factory.mktemp("specks")
    kinds = [[(DISC, FAINT, 4), (DISC, BLUE, 60)]] * 40
    truth, _ = write_crowds(root / "in", kinds, radius=(9, 9), spacing=1.8, size=(480, 360))
    with gdl.Library(root / "library").index(root / "in") as library:
        yield library, library.query("0.png", truth["0.png"][0]), truth


def test_a_cutoff_covers_every_picture_and_agrees_with_a_thorough_top_k(specks):
    library, query, truth = specks
    found = library.search(query, cutoff=4.5)
    assert mistakes(found.counted(), truth, 0.5) == (0, 0)
    for wider in (library.search(query, cutoff=7), library.search(query, k=300, thorough=True)):
        assert [hit.region for hit in wider if hit.distance <= 4.5] == [hit.region for hit in found]


@pytest.mark.parametrize("thorough", [False, True])
def test_a_short_list_is_the_start_of_any_longer_one(specks, thorough):
    library, query, _ = specks
    *shorter, longest = (library.search(query, k=k, thorough=thorough) for k in (20, 100, 250, 600))
    assert len(longest) == 600 and (np.diff([hit.distance for hit in longest]) >= 0).all()
    for hits in shorter:
        assert [hit.region for hit in hits] == [hit.region for hit in longest[: len(hits)]]
