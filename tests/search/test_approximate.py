import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.search import hashing
from gdl_gui.search.accuracy import is_correct, recall
from gdl_gui.search.collection import Collection
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.keys import key_of
from gdl_gui.search.methods import BASELINES, EXACT_METHODS, METHODS
from gdl_gui.search.nested import TRACE_WEIGHT, NestedBuckets
from gdl_gui.search.searcher import Searcher, Stream
from gdl_gui.spd.factors import factorize
from tests.matrices import clustered_spd, random_spd, reference_distances


@pytest.fixture(scope="module")
def S():
    return clustered_spd(np.random.default_rng(0), 4000, 5)


@pytest.fixture(scope="module")
def learner(S):
    return gdl.DictionaryLearner().fit(S)


def test_bucket_returns_exactly_the_querys_bucket(S, learner):
    tuples = learner.tuples(S)
    distances, rows = gdl.SPDIndex("bucket", dictionary=learner).fit(S[100:]).kneighbors(S[:100], 500)
    for number in range(100):
        members = [row for row, own in enumerate(tuples[100:]) if own == tuples[number]]
        truth = reference_distances(S[100:][members], S[number])
        assert rows[number].tolist() == [members[i] for i in np.argsort(truth)] + [-1] * (500 - len(members))
        np.testing.assert_allclose(distances[number, : len(members)], np.sort(truth))
    assert 0 < (rows[:, 0] < 0).sum() < 100


def test_a_long_bucket_is_not_scanned(S):
    coarse = gdl.DictionaryLearner(2, 0.01).fit(S)
    index = gdl.SPDIndex("bucket", dictionary=coarse).fit(S)
    _, rows, compared = index.kneighbors(S[0], 5, return_compared=True)
    tuples = coarse.tuples(S)
    members = np.flatnonzero([own == tuples[0] for own in tuples])
    assert len(members) > 1000 and compared[0] < 200
    assert rows[0].tolist() == members[np.argsort(reference_distances(S[members], S[0]))[:5]].tolist()


def test_nearest_buckets_come_by_the_number_of_differing_atoms(S, learner):
    table, tuples = HashTable.of(learner.dictionary_, factorize(S)), learner.tuples(S)
    buckets = table.nearest_buckets(learner.dictionary_.encode(factorize(S[:1])), 10, np.ones(len(S), bool))
    expected = sorted(len({*one} ^ {*tuples[0]}) for one in set(tuples) - {tuples[0]})[:10]
    assert [len({*bucket.atoms} ^ {*tuples[0]}) for bucket in buckets] == expected
    assert all(
        bucket.rows.tolist() == [n for n, one in enumerate(tuples) if one == bucket.atoms]
        for bucket in buckets
    )


def test_a_look_up_takes_the_rows_whose_keys_are_the_least_change_away(S, learner):
    dictionary = learner.dictionary_
    codes, gram = dictionary.encode(factorize(S[20:])), dictionary.coder.gram
    nested, allowed = NestedBuckets.of(codes), np.arange(codes.row_count) % 3 > 0
    keys = np.array([(*key_of(codes, row), -1, -1, -1)[:3] for row in range(codes.row_count)])
    for factor, count in zip(factorize(S[:20]), [1, 30, 700, 5000] * 5, strict=True):
        query = dictionary.encode(factor[None])
        roots = np.sqrt(query.weights)
        own = np.sort(np.append(roots * gram.diagonal()[query.atoms], [0, 0, 0]))[:-4:-1]
        weights = np.append((roots[:, None] * gram[query.atoms]).max(axis=0), 0)
        costs = ((own - weights[keys]).clip(0) ** 2).sum(axis=1)
        costs += TRACE_WEIGHT * (codes.log_traces - query.log_traces) ** 2
        rows = nested.look_up(query, roots, gram, count, allowed)
        assert allowed[rows].all() and len(set(rows)) == len(rows)
        np.testing.assert_allclose(np.sort(costs[rows]), np.sort(costs[allowed])[:count], 1e-5, 1e-9)


def test_nested_reads_only_the_codes_near_the_querys_bucket(S, learner, monkeypatch):
    read, products = [], hashing._inner_products
    monkeypatch.setattr(hashing, "_inner_products", lambda *given: read.append(given[3]) or products(*given))
    gdl.SPDIndex("nested", dictionary=learner).fit(S).kneighbors(S[0], 5)
    assert [len(rows) for rows in read] == [120]


def test_multiprobe_ranks_the_most_alike_codes_and_no_others(S, learner):
    dictionary = learner.dictionary_
    weights = learner.transform(S)
    roots = gdl.reconstruct(np.sqrt(weights * (weights > dictionary.epsilon)), dictionary.atoms).reshape(
        -1, 25
    )
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    traces = np.log(np.einsum("nii->n", dictionary.whitener @ S @ dictionary.whitener))
    index, missed = gdl.SPDIndex("multiprobe", dictionary=learner, coverage=0.005).fit(S[20:]), 0
    for number, rows in enumerate(index.kneighbors(S[:20], 9)[1]):
        costs = TRACE_WEIGHT * (traces[20:] - traces[number]) ** 2 - roots[20:] @ roots[number]
        shortlist, truth = np.argsort(costs)[:19], reference_distances(S[20:], S[number])
        assert rows.tolist() == shortlist[np.argsort(truth[shortlist])[:9]].tolist()
        missed += rows.tolist() != np.argsort(truth)[:9].tolist()
    assert missed


@pytest.mark.parametrize("method", ["nested", "multiprobe"])
def test_a_shortlist_is_a_share_of_the_allowed_rows_whatever_the_batch(S, learner, method):
    factors = factorize(S)
    searcher = Searcher(Collection.of(factors), HashTable.of(learner.dictionary_, factors), 0.1)
    for step, length in ((1, 400), (2, 200), (10, 100), (100, 40)):
        for batch in (7, 1500):
            stream = Stream(searcher, method, factors[1], np.arange(4000) % step == 0, batch)
            rows = np.array([row for _, row in stream])
            assert len(rows) == stream.shortlisted == length and not (rows % step).any()


@pytest.mark.parametrize("beta", [0.01, 0.9])
def test_nested_answers_any_query_in_full(S, beta):
    """With the larger β, most tuples are empty."""
    index = gdl.SPDIndex("nested", dictionary=gdl.DictionaryLearner(8, beta, n_iter=5)).fit(S[:300])
    strangers = random_spd(np.random.default_rng(1), 6, 5, 1e6) * np.logspace(-30, 30, 6)[:, None, None]
    assert (index.kneighbors(strangers, 10)[1] >= 0).all()
    assert sorted(index.kneighbors(strangers[0], 300)[1][0]) == list(range(300))


def test_evaluation_scores_every_method(S):
    scores = {score.method: score for score in gdl.evaluate(S)}
    assert list(scores) == list(METHODS)
    assert all(scores[name].accuracy == scores[name].recall == 1 for name in EXACT_METHODS)
    assert scores["exact"].coverage < scores["tree"].coverage < scores["scan"].coverage == 1
    for name in ("nested", "multiprobe"):
        assert scores[name].accuracy >= 0.95 and scores[name].recall < 1 and not scores[name].empty
        assert scores[name].coverage == pytest.approx(0.01)
    assert scores["bucket"].empty > 0 and scores["bucket"].accuracy < scores["multiprobe"].accuracy
    # A random shortlist of that size would have a recall equal to its coverage.
    assert all(
        10 * scores[name].coverage < scores[name].recall and scores[name].coverage < 0.02
        for name in BASELINES
    )


@pytest.mark.parametrize("method", [name for name in METHODS if name not in EXACT_METHODS])
@pytest.mark.parametrize("count", [1, 300])
def test_a_stored_matrix_is_found_after_adding_and_loading(S, method, count, tmp_path):
    index = gdl.SPDIndex(method).fit(S[:count]).add(S[count : count + 20])
    index.save(tmp_path / "index")
    for one in (index, gdl.SPDIndex.load(tmp_path / "index")):
        distances, rows = one.kneighbors(S[[0, count + 7]], 3)
        assert rows[:, 0].tolist() == [0, count + 7] and not distances[:, 0].any()


def test_accuracy_and_recall_by_hand():
    assert is_correct(np.array([3.1, 2.9, 0, 0, 1]), np.array([4, 4, 0, 1, np.inf])).tolist() == [
        1,
        0,
        1,
        0,
        0,
    ]
    assert recall(np.array([[1.0, 2, 2, 3]]), np.array([[1, 3, 4, np.inf]])) == 0.5


def test_selection_takes_the_most_accurate_with_tuples_of_five_to_ten(S):
    learner, best, trials = gdl.select_dictionary(S[:1500], multiples=(1, 4, 8))
    assert {trial.n_atoms for trial in trials} == {5, 20, 40} and len(
        {trial.epsilon for trial in trials}
    ) == 3
    assert best.accuracy == max(trial.accuracy for trial in trials if 5 <= trial.mean_tuple_size <= 10)
    chosen = learner.dictionary_
    assert (chosen.atom_count, chosen.beta, chosen.epsilon) == best[:3] and 5 <= best.mean_tuple_size <= 10
