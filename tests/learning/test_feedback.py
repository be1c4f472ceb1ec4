import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.learning.feedback import learn_from_marks
from gdl_gui.spd.geometry import distances_from
from tests.learning.samples import noisy_factors

FACTORS, LABELS = noisy_factors()


@pytest.fixture(scope="module")
def metric():
    return gdl.LogDetMetric().fit_factors(FACTORS, LABELS).metric_


def scorer_for(queries, relevant, irrelevant, metric=None, background=FACTORS[::2]):
    return learn_from_marks(FACTORS[queries], FACTORS[relevant], FACTORS[irrelevant], background, metric)


def test_without_marks_the_score_is_the_starting_distance(metric):
    plain, embedded = scorer_for([3], [], []), metric.embed(FACTORS)
    assert plain.score(FACTORS) == pytest.approx(distances_from(FACTORS[3], FACTORS), abs=1e-9)
    learned = scorer_for([3], [], [], metric)
    assert learned.score(FACTORS) == pytest.approx(np.linalg.norm(embedded - embedded[3], axis=1), abs=1e-9)
    assert plain.centre == pytest.approx(FACTORS[3]) and learned.centre == pytest.approx(FACTORS[3])


@pytest.mark.parametrize(("ticks", "crosses", "gain"), [(1, 1, 0.15), (1, 0, 0.05), (0, 1, 0.05)])
def test_marks_improve_the_unseen_results(ticks, crosses, gain):
    gains = []
    for query in range(30):
        before, relevant = distances_from(FACTORS[query], FACTORS), LABELS[query] == LABELS
        marked, unseen = np.split(np.argsort(before)[1:], [10])
        scorer = scorer_for(
            [query], marked[relevant[marked]][: 10 * ticks], marked[~relevant[marked]][: 10 * crosses]
        )
        best = unseen[np.argsort(scorer.score(FACTORS[unseen]))]
        gains.append(relevant[best[:15]].mean() - relevant[unseen[:15]].mean())
    assert np.mean(gains) > gain


def test_copies_and_contradictions_count_for_nothing():
    clean = scorer_for([0], [6, 12], [1], background=FACTORS[20:])
    messy = learn_from_marks(
        FACTORS[[0]], FACTORS[[0, 6, 6, 12, 7]], FACTORS[[1, 1, 7, 0]].astype(np.float32), FACTORS[20:]
    )
    assert messy.score(FACTORS) == pytest.approx(clean.score(FACTORS), rel=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_any_marks_give_finite_scores_that_vanish_at_the_centre(seed, metric):
    random = np.random.default_rng(seed)
    queries, relevant, irrelevant, background = (
        random.integers(8, size=random.integers(n, 5)) for n in (1, 0, 0, 0)
    )
    scorer = scorer_for(queries, relevant, irrelevant, metric if seed % 2 else None, FACTORS[background])
    scores = scorer.score(FACTORS)
    assert np.isfinite(scores).all() and scores[8:].min() > 0
    assert scorer.score(scorer.centre[None]) == pytest.approx(0, abs=1e-9)
    assert scorer.score(FACTORS[5:9].astype(np.float32)) == pytest.approx(scores[5:9], abs=1e-5)
    assert scorer.score(FACTORS[:0]).shape == (0,)


def test_a_remote_cross_hardly_adds_to_the_shift():
    near, remote = FACTORS[[1]], 1e4 * FACTORS[[2]]
    scorer = learn_from_marks(FACTORS[[0]], FACTORS[:0], np.vstack([near, remote]), FACTORS)
    moved, reach = distances_from(FACTORS[0], np.vstack([scorer.centre, near]))
    assert 0 < moved < reach / 2


def test_mistakes_are_named():
    with pytest.raises(gdl.InputError, match="at least one query"):
        scorer_for([], [1], [])
    with pytest.raises(gdl.InputError, match="4×4"):
        scorer_for([0], [1], [], background=np.ones((5, 6)))
