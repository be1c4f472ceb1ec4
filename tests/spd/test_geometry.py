import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from scipy.linalg import logm

import gdl_gui as gdl
from gdl_gui.spd.factors import factorize
from gdl_gui.spd.geometry import symmetric_matrix, tangent_vectors
from tests.matrices import random_spd

seeds, sides = st.integers(0, 2**32), st.integers(1, 12)


@pytest.mark.parametrize("p", [1, 2, 3, 5, 8, 9, 16, 40])
def test_distance_agrees_with_pyriemann(p):
    X, Y = random_spd(np.random.default_rng(p), 42, p).reshape(2, 21, p, p)
    np.testing.assert_allclose(gdl.geodesic_distance(X, Y), distance_riemann(X, Y), rtol=1e-11)


@pytest.mark.parametrize("p", [3, 8])
def test_distance_at_condition_1e10_agrees_with_mpmath(p):
    turns = np.linalg.qr(np.random.default_rng(p).normal(size=(6, p, p)))[0]
    matrices = turns * np.geomspace(1, 1e10, p) @ turns.swapaxes(1, 2)
    for X, Y in ((matrices + matrices.swapaxes(1, 2)) / 2).reshape(3, 2, p, p):
        with mpmath.workdps(60):
            inverse = mpmath.cholesky(mpmath.matrix(Y)) ** -1
            values = mpmath.eigsy(inverse * mpmath.matrix(X) * inverse.T, eigvals_only=True)
            expected = float(mpmath.sqrt(sum(mpmath.log(value) ** 2 for value in values)))
        assert gdl.geodesic_distance(X, Y) == pytest.approx(expected, rel=1e-6)


@given(seeds, sides)
def test_distance_is_an_affine_invariant_metric(seed, p):
    random = np.random.default_rng(seed)
    X, Y, Z, A = random_spd(random, 4, p, 1e3)
    A = A @ np.linalg.qr(random.normal(size=(p, p)))[0]
    distance = gdl.geodesic_distance(X, Y)
    assert gdl.geodesic_distance(X, X) == 0
    for same in ((Y, X), (A @ X @ A.T, A @ Y @ A.T), np.linalg.inv([X, Y])):
        assert gdl.geodesic_distance(*same) == pytest.approx(distance, rel=1e-6)
    assert distance <= gdl.geodesic_distance(X, Z) + gdl.geodesic_distance(Z, Y) + 1e-9


@pytest.mark.parametrize("scale", [1e-140, 1e-12, 1, 1e12, 1e140])
def test_diagonal_and_repeated_spectra_at_any_scale(scale):
    values = np.array([4.0, 4, 1, 1, 9, 1])
    expected = np.linalg.norm(np.log(values * scale))
    assert gdl.geodesic_distance(np.diag(values * scale), np.eye(6)) == pytest.approx(expected, rel=1e-13)


def test_a_distance_does_not_depend_on_its_neighbours_in_the_batch():
    random = np.random.default_rng(0)
    matrices = np.concatenate([random_spd(random, 9, 7), random_spd(random, 2, 7, 1e12), np.eye(7)[None]])
    together = gdl.geodesic_distance(matrices, matrices[0])
    assert together.tolist() == [gdl.geodesic_distance(one, matrices[0]) for one in matrices]


def test_leading_axes_broadcast():
    X, Y = random_spd(np.random.default_rng(0), 7, 3), random_spd(np.random.default_rng(1), 4, 3)
    table = gdl.geodesic_distance(X[:, None], Y)
    assert table.shape == gdl.logdet_divergence(X[:, None], Y).shape == (7, 4)
    assert table[5, 2] == pytest.approx(distance_riemann(X[5], Y[2]))
    assert gdl.geodesic_distance(X[:0], Y[0]).shape == (0,)


@given(seeds, sides, st.sampled_from([10, 1e9]))
def test_tangent_vectors_bound_the_distance(seed, p, condition):
    X, Y, reference = matrices = random_spd(np.random.default_rng(seed), 3, p, condition)
    factors = factorize(matrices)
    first, second = tangent_vectors(factors[:2], factors[2])
    assert np.linalg.norm(first - second) <= gdl.geodesic_distance(X, Y) + 1e-5
    assert np.linalg.norm(first) == pytest.approx(gdl.geodesic_distance(X, reference))


def test_tangent_vectors_are_the_matrix_logarithm():
    X, reference = matrices = random_spd(np.random.default_rng(0), 2, 9)
    inverse, factors = np.linalg.inv(np.linalg.cholesky(reference)), factorize(matrices)
    ours = symmetric_matrix(tangent_vectors(factors[:1], factors[1])[0])
    np.testing.assert_allclose(ours, logm(inverse @ X @ inverse.T), atol=1e-11)


@pytest.mark.parametrize("p", [1, 4, 20])
def test_mean_agrees_with_pyriemann(p):
    matrices = random_spd(np.random.default_rng(p), 30, p)
    np.testing.assert_allclose(
        gdl.karcher_mean(matrices), mean_riemann(matrices, tol=1e-12, maxiter=500), atol=1e-8
    )


@given(seeds, sides, st.sampled_from([10, 1e5, 1e10]), st.sampled_from([1e-12, 1, 1e12]))
def test_mean_of_two_is_their_midpoint(seed, p, condition, scale):
    pair = scale * random_spd(np.random.default_rng(seed), 2, p, condition)
    halves = gdl.geodesic_distance(pair, gdl.karcher_mean(pair))
    np.testing.assert_allclose(halves, gdl.geodesic_distance(*pair) / 2, rtol=1e-5)


@pytest.mark.parametrize("condition", [30, 1e4])
def test_weighted_mean_agrees_with_pyriemann(condition):
    random = np.random.default_rng(0)
    matrices, weights = random_spd(random, 12, 5, condition), random.random(12) ** 4 * (np.arange(12) > 1)
    expected = mean_riemann(matrices, tol=1e-12, maxiter=2000, sample_weight=weights)
    assert gdl.geodesic_distance(gdl.karcher_mean(matrices, weights=1e308 * weights), expected) < 1e-7


def test_bad_weights_are_refused():
    pair = random_spd(np.random.default_rng(0), 2, 3)
    for weights in ([1], [0, 0], [2, -1], [1, np.nan], [1, np.inf], "ab"):
        with pytest.raises(gdl.InputError, match="weights"):
            gdl.karcher_mean(pair, weights=weights)
    with pytest.raises(gdl.InputError, match="by name"):
        gdl.karcher_mean(pair, [3, 1])


def test_a_mean_that_does_not_converge_is_an_error():
    with pytest.raises(ArithmeticError, match="did not converge"):
        gdl.karcher_mean(random_spd(np.random.default_rng(0), 5, 6, 1e6), max_steps=2)


def test_bad_matrices_are_named_with_the_remedy():
    matrices = random_spd(np.random.default_rng(0), 30, 4)
    matrices[3, 0, 1] += 0.5
    matrices[11, 2, 2], matrices[12, 1, 0] = np.nan, np.inf
    matrices[20], matrices[29] = np.ones((4, 4)), -np.eye(4)
    with pytest.raises(
        gdl.InputError, match=r"rows 11, 12: NaN.*row 3: not symmetric.*rows 20, 29: not positive.*shrink"
    ):
        gdl.karcher_mean(matrices)
    assert np.isfinite(gdl.geodesic_distance(gdl.shrink(matrices[20], 0.01), np.eye(4)))


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.ones((2, 3)), "shape"),
        ("text", "real numbers"),
        (np.eye(3) * 1j, "real numbers"),
        (np.eye(2), "broadcast"),
    ],
)
def test_wrong_shapes_and_types_are_refused(X, cause):
    with pytest.raises(gdl.InputError, match=cause):
        gdl.geodesic_distance(X, np.eye(3))
