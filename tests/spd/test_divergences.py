import numpy as np
import pytest
from pyriemann.geometry import distance
from scipy import stats

import gdl_gui as gdl
from gdl_gui.spd.divergences import MEASURES
from gdl_gui.spd.factors import factorize
from tests.learning.samples import random_spd

PUBLIC = {
    "geodesic": gdl.geodesic_distance,
    "logdet": gdl.logdet_divergence,
    "jensen-bregman": gdl.jensen_bregman_divergence,
    "frobenius": gdl.frobenius_distance,
    "log-euclidean": gdl.log_euclidean_distance,
}


@pytest.fixture(params=[1, 3, 9])
def pair(request):
    return random_spd(np.random.default_rng(request.param), 2, 20, request.param)


def test_values_agree_with_references(pair):
    X, Y = pair
    ratio = X @ np.linalg.inv(Y)
    stein = np.einsum("nii->n", ratio) - np.linalg.slogdet(ratio)[1] - X.shape[1]
    assert gdl.logdet_divergence(X, Y) == pytest.approx(stein)
    assert gdl.jensen_bregman_divergence(X, Y) == pytest.approx(distance.distance_logdet(X, Y) ** 2)
    assert gdl.frobenius_distance(X, Y) == pytest.approx(distance.distance_euclid(X, Y))
    assert gdl.log_euclidean_distance(X, Y) == pytest.approx(distance.distance_logeuclid(X, Y))


@pytest.mark.parametrize("divergence", [gdl.logdet_divergence, gdl.jensen_bregman_divergence])
def test_congruence_changes_nothing(pair, divergence):
    M = np.random.default_rng(5).normal(size=pair.shape[2:])
    assert divergence(*(M.T @ pair @ M)) == pytest.approx(divergence(*pair))
    assert divergence(*(1e-12 * pair)) == pytest.approx(divergence(*pair))


def test_logdet_bounds_the_condition_number(pair):
    X = pair[0]
    assert (np.linalg.cond(X) <= 4 * np.exp(gdl.logdet_divergence(X, np.eye(X.shape[1])))).all()


def test_relative_entropy_of_gaussians_is_half_the_divergence():
    first, second = np.array([[1, 0.3], [0.3, 0.5]]), np.array([[3, -1], [-1, 2.0]])
    grid = np.mgrid[-8:8:0.05, -8:8:0.05].T
    own, other = (stats.multivariate_normal(cov=each).logpdf(grid) for each in (first, second))
    integral = (np.exp(own) * (own - other)).sum() * 0.05**2
    assert gdl.logdet_divergence(first, second) / 2 == pytest.approx(integral)


@pytest.mark.parametrize("seed", range(5))
def test_pythagorean_inequality(seed):
    random = np.random.default_rng(seed)
    Y, X, vectors = random_spd(random, 4), random_spd(random, 50, 4), random.normal(size=(6, 4))
    constraints = gdl.Constraints.at_most(vectors, 0.5)
    projection = gdl.bregman_projections(constraints, Y, np.inf, tolerance=1e-12).matrix
    X *= 0.5 / np.einsum("ci,nij,cj->nc", vectors, X, vectors).max(axis=1)[:, None, None]
    legs = gdl.logdet_divergence(X, projection) + gdl.logdet_divergence(projection, Y)
    assert gdl.logdet_divergence(projection, Y) > 0
    assert (gdl.logdet_divergence(X, Y) >= legs - 1e-6).all()


@pytest.mark.parametrize(("side", "rank"), [(2, 1), (4, 3), (7, 3), (30, 29)])
def test_semidefinite_matrices_are_compared_on_their_range(side, rank):
    random = np.random.default_rng(side)
    small = random_spd(random, 2, 200, rank)
    lifts = np.linalg.qr(random.normal(size=(200, side, rank)))[0] * np.logspace(0, 4, side)[:, None]
    for X, Y, x, y in zip(*(lifts @ small @ lifts.mT), *small, strict=True):
        assert gdl.logdet_divergence(X, Y) == pytest.approx(gdl.logdet_divergence(x, y), rel=1e-5)


def test_definite_and_semidefinite_pairs_share_a_stack():
    X = np.array([np.diag([2.0, 0]), np.diag([2.0, 2]), np.zeros((2, 2))])
    assert gdl.logdet_divergence(X, X / 2) == pytest.approx(np.array([1, 2, 0]) * (1 - np.log(2)))


def test_an_ill_conditioned_matrix_is_not_taken_for_singular():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    X = turn * [1, 1e-3, 1e-11] @ turn.T
    assert gdl.logdet_divergence(X, 2 * X) == pytest.approx(3 * (np.log(2) - 0.5), rel=1e-4)


@pytest.mark.parametrize(
    ("X", "Y", "cause"),
    [
        (np.diag([1, 0]), np.diag([0, 1]), "share a range"),
        (np.diag([1, 0]), np.eye(2), "share a range"),
        (np.eye(2), np.diag([1, 0]), "share a range"),
        (np.diag([1, -1]), np.diag([1, -1]), "not positive definite"),
        ([[1, 1], [0, 1]], np.eye(2), "not symmetric"),
    ],
)
def test_logdet_refuses_what_it_cannot_compare(X, Y, cause):
    with pytest.raises(gdl.InputError, match=cause):
        gdl.logdet_divergence(X, Y)


@pytest.mark.parametrize("name", MEASURES)
def test_each_measure_broadcasts_ranks_and_checks_its_input(name):
    S, function = random_spd(np.random.default_rng(0), 11, 4), PUBLIC[name]
    table, factors = function(S[:, None], S), factorize(S).astype(np.float32)
    assert np.diag(table) == pytest.approx(0, abs=1e-12)
    assert np.allclose(table, table.T) == (name != "logdet")
    assert MEASURES[name](factors[3], factors) == pytest.approx(table[:, 3], abs=1e-5)
    assert MEASURES[name](factors[3], factors[:0]).shape == (0,)
    for other, cause in ((S[:2], "broadcast"), (np.eye(3), "broadcast"), (S * np.nan, "NaN")):
        with pytest.raises(gdl.InputError, match=cause):
            function(S, other)
