import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdl_gui as gdl
from gdl_gui.search.collection import EVERY_ROW, Collection
from gdl_gui.search.methods import EXACT_METHODS
from gdl_gui.search.searcher import Searcher, Stream
from gdl_gui.spd.factors import factorize
from tests.matrices import clustered_spd, random_spd, reference_distances


def assert_true_nearest(found, rows, matrices, query, tolerance=1e-9):
    truth = reference_distances(matrices, query)
    count = min(len(found), len(matrices))
    np.testing.assert_allclose(found[:count], np.sort(truth)[:count], atol=tolerance, rtol=tolerance)
    np.testing.assert_allclose(found[:count], truth[rows[:count]], atol=tolerance, rtol=tolerance)
    assert len(set(rows[:count])) == count and np.isinf(found[count:]).all() and (rows[count:] == -1).all()


@settings(max_examples=120)
@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 2, 3, 5, 8, 9, 16, 21, 24]),
    st.integers(1, 400),
    st.sampled_from([1, 3, 10, 70, 500]),
    st.sampled_from([1.0001, 30, 1e5, 1e10]),
    st.sampled_from([1e-12, 1, 1e12, "mixed"]),
)
def test_exact_equals_brute_force(seed, p, count, k, condition, scale):
    random = np.random.default_rng(seed)
    scales = 10 ** random.uniform(-12, 12, (count, 1, 1)) if scale == "mixed" else scale
    matrices = random_spd(random, count, p, condition) * scales
    matrices[random.integers(count, size=count // 3)] = matrices[0]
    far = [1e9 * matrices[0], 1e-9 * random_spd(random, 1, p, 1e8)[0]]
    queries = np.array([matrices[0], matrices[-1] * (1 + 1e-7), matrices.mean(axis=0), *far])
    distances, rows = gdl.SPDIndex().fit(matrices).kneighbors(queries, k)
    for found, found_rows, query in zip(distances, rows, queries, strict=True):
        assert_true_nearest(found, found_rows, matrices, query, 1e-5 if condition > 1e5 else 1e-7)
    for other in ("scan", "tree"):
        np.testing.assert_array_equal(gdl.SPDIndex(other).fit(matrices).kneighbors(queries, k)[1], rows)


@pytest.mark.parametrize("p", [3, 7, 16, 40])
def test_few_distances_are_measured(p):
    matrices = clustered_spd(np.random.default_rng(p), 3020, p)
    distances, rows, compared = (
        gdl.SPDIndex().fit(matrices[20:]).kneighbors(matrices[:20], 10, return_compared=True)
    )
    assert_true_nearest(distances[0], rows[0], matrices[20:], matrices[0])
    assert compared.min() >= 10 and compared.mean() < 400


@pytest.mark.parametrize("p", [22, 39])
def test_screening_spares_most_distances_and_loses_no_neighbour(p):
    """Without clusters, the logarithms' bounds alone leave more to measure than this allows."""
    random = np.random.default_rng(p)
    signals = random.normal(size=(606, p, 2 * p)) * np.logspace(-9, 9, p)[:, None]
    factors = factorize(signals @ signals.swapaxes(1, 2))
    searcher = Searcher(Collection.of(factors[6:590]).grown(factors[6:]), None)
    for query, allowed in zip(factors[:6], [EVERY_ROW, random.random(600) < 0.7] * 3, strict=True):
        truth = searcher.nearest("scan", query, 10, allowed)
        for k, radius in ((10, np.inf), (600, truth.distances[-1] + 1e-9)):
            found = searcher.nearest("exact", query, k, allowed, radius)
            assert found.rows.tolist() == truth.rows.tolist() and found.compared <= 56


@pytest.mark.parametrize("centre", [0, 1.3, 2.5, -2.6, 4, -7])
def test_screening_is_right_where_its_bound_is_tightest(centre):
    """Every eigenvalue of a pair is about e^centre, and the distances differ by parts in 10,000."""
    random = np.random.default_rng(0)
    query = random_spd(random, 1, 21, 30)[0]
    root = np.linalg.cholesky(query)
    near = root @ random_spd(random, 150, 21, 1.05) @ root.T
    near *= np.exp(centre - np.linalg.slogdet(np.linalg.solve(query, near))[1] / 21)[:, None, None]
    # Far from the rest, these move the mean, which loosens the logarithms' bounds.
    matrices = np.concatenate([near, 1e9 * random_spd(random, 1, 21, 1e8).repeat(150, axis=0)])
    distances, rows = gdl.SPDIndex().fit(matrices).kneighbors(query, 10)
    assert_true_nearest(distances[0], rows[0], matrices, query)


def test_commuting_matrices_whose_bounds_are_tight_and_tied():
    grid = np.exp(np.indices((12, 12, 12)).reshape(3, -1).T * 0.25)
    matrices = grid[:, :, None] * np.eye(3)
    exact, scanned = (
        gdl.SPDIndex(method).fit(matrices).kneighbors(matrices[::37], 9) for method in ("exact", "scan")
    )
    np.testing.assert_array_equal(exact, scanned)


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize("p", [4, 12])
def test_adding_in_pieces_radius_search_and_saving(method, p, tmp_path):
    matrices = clustered_spd(np.random.default_rng(p), 1500, p)
    index = gdl.SPDIndex(method)
    for first, last in ((0, 1), (1, 50), (50, 600), (600, 601), (601, 900), (900, 1400), (1400, 1500)):
        distances, rows = index.add(matrices[first:last]).kneighbors(matrices[last - 1], 12)
        assert_true_nearest(distances[0], rows[0], matrices[:last], matrices[last - 1])
    index.save(tmp_path / "index")
    truth = reference_distances(matrices, matrices[7])
    radius = np.sort(truth)[200:202].mean()
    for one in (index, gdl.SPDIndex.load(tmp_path / "index")):
        assert one.radius_neighbors(matrices[7], radius)[1][0].tolist() == np.argsort(truth)[:201].tolist()
        assert one.radius_neighbors(matrices[7], 0)[1][0].tolist() == [7]


def test_a_batch_across_cores_equals_single_queries():
    matrices = clustered_spd(np.random.default_rng(0), 2000, 9)
    index = gdl.SPDIndex().fit(matrices[500:])
    singles = [index.kneighbors(query, 4)[1][0] for query in matrices[:500]]
    np.testing.assert_array_equal(index.kneighbors(matrices[:500], 4)[1], singles)


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_a_stream_resumes_and_obeys_a_changing_mask(method):
    matrices = clustered_spd(np.random.default_rng(0), 900, 10)
    factors = factorize(matrices)
    allowed = np.arange(900) % 3 > 0
    stream = Stream(Searcher(Collection.of(factors, keep_whole=False), None), method, factors[0], allowed, 5)
    rows = []
    for _, row in stream:
        rows.append(row)
        if len(rows) == 13:
            stream.allowed[::2] = False
    truth = [row for row in np.argsort(reference_distances(matrices, matrices[0])) if row % 3]
    assert rows == truth[:13] + [row for row in truth[13:] if row % 2]


def test_mistakes_name_their_cause(tmp_path):
    index = gdl.SPDIndex().fit(np.eye(3))
    for act, cause in (
        (lambda: gdl.SPDIndex("fastest").fit(np.eye(3)), "choose from exact"),
        (lambda: gdl.SPDIndex().kneighbors(np.eye(3)), "call fit"),
        (lambda: index.kneighbors(np.eye(4)), "4×4"),
        (lambda: index.kneighbors(-np.eye(3)), "Q, row 0: not positive"),
        (lambda: index.kneighbors(np.eye(3), 0), "at least 1"),
        (lambda: index.add(np.zeros((3, 3))), "not positive"),
        (lambda: gdl.SPDIndex.load(tmp_path / "absent"), "does not exist"),
    ):
        with pytest.raises(gdl.InputError, match=cause):
            act()
    assert len(index) == 1
