import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gdl_gui as gdl
from tests.learning.samples import noisy_vectors


def test_bits_agree_as_often_as_the_learned_angle_says():
    metric, pair = np.array([[9, 1], [1, 0.5]]), np.array([[1.0, 2], [1, -2]])
    index = gdl.HyperplaneIndex(gdl.OnlineMetric(metric).transform, tables=300).fit([*pair, *-pair])
    gram, (first, second) = pair @ metric @ pair.T, index.keys(pair)
    angle = np.arccos(gram[0, 1] / np.sqrt(gram[0, 0] * gram[1, 1]))
    assert np.bitwise_count(first ^ second).mean() / 32 == pytest.approx(angle / np.pi, abs=0.015)


@pytest.mark.parametrize("form", ["metric", "kernel"])
def test_most_learned_neighbours_are_found_among_a_few_candidates(form):
    items, labels = noisy_vectors(members=1000)
    items = items @ items[:90].T if form == "kernel" else items
    learner = (gdl.LogDetKernel() if form == "kernel" else gdl.LogDetMetric()).fit(items[:90], labels[:90])
    distances, rows = gdl.HyperplaneIndex(learner.transform).fit(items[100:]).kneighbors(items[:100], 3)
    table = cdist(learner.transform(items[:100]), learner.transform(items[100:]))
    assert distances == pytest.approx(np.take_along_axis(table, rows, axis=1))
    assert np.mean(rows[:, 0] == table.argmin(axis=1)) > 0.9


def test_short_rows_are_padded_and_mistakes_are_named():
    index = gdl.HyperplaneIndex(np.asarray)
    with pytest.raises(gdl.InputError, match="not been fitted"):
        index.kneighbors([[1, 1]], 1)
    distances, rows = index.fit(np.ones((2, 2))).kneighbors([[1, 1]], 3)
    assert (distances.tolist(), rows.tolist()) == ([[0, 0, np.inf]], [[0, 1, -1]])
    with pytest.raises(gdl.InputError, match="2 columns"):
        index.kneighbors([[1, 1, 1]], 1)
