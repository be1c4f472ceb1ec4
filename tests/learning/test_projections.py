import numpy as np
import pytest
from scipy.optimize import minimize

import gdl_gui as gdl
from gdl_gui import Constraints, bregman_projections
from tests.learning.samples import error_on_second_half, noisy_vectors, random_spd


def mixed_constraints(random, side, count):
    a, b, c = random.normal(size=(3, 3, count, side))
    return (
        Constraints.similar(a[0], b[0], side / 2)
        + Constraints.dissimilar(a[1], b[1], 3 * side)
        + Constraints.relative(a[2], b[2], c[2], 0.7)
        + Constraints.at_least(c[0], 2 * side)
    )


def solve_with_slsqp(constraints, prior, slack_weight):
    """The primal problem, over a Cholesky factor of A and the logarithms of the slack variables."""
    lower = np.tril_indices(len(prior))

    def unpacked(x):
        factor = np.zeros_like(prior)
        factor[lower] = x[: len(lower[0])]
        return factor @ factor.T, x[len(lower[0]) :]

    def objective(x):
        A, slack = unpacked(x)
        ratio = np.linalg.solve(prior, A)
        return np.trace(ratio) - np.linalg.slogdet(ratio)[1] + slack_weight * (np.exp(slack) - slack).sum()

    def room(x):
        (A, slack), u, w = unpacked(x), constraints.shorter, constraints.longer
        return np.exp(slack) * constraints.bounds - np.diag(u @ A @ u.T) + np.diag(w @ A @ w.T)

    start = np.append(np.linalg.cholesky(prior)[lower], np.zeros(len(constraints)))
    options = {"ftol": 1e-12, "maxiter": 500}
    return unpacked(minimize(objective, start, constraints={"type": "ineq", "fun": room}, options=options).x)


@pytest.mark.parametrize(("seed", "slack_weight"), list(enumerate([0.1, 0.3, 1, 1, 5])))
def test_the_optimum_is_that_of_an_independent_solver(seed, slack_weight):
    random = np.random.default_rng(seed)
    constraints, prior = mixed_constraints(random, 3, 2), random_spd(random, 3)
    solution = bregman_projections(constraints, prior, slack_weight, tolerance=1e-12, max_sweeps=50_000)
    matrix, slack = solve_with_slsqp(constraints, prior, slack_weight)
    assert solution.converged
    assert solution.matrix == pytest.approx(matrix, abs=1e-4)
    assert solution.bounds == pytest.approx(np.exp(slack) * constraints.bounds, rel=1e-3)


@pytest.mark.parametrize(("side", "count"), [(1, 1), (7, 4), (8, 4), (9, 4), (26, 10), (41, 2)])
def test_the_optimality_conditions_hold(side, count):
    constraints = mixed_constraints(np.random.default_rng(side), side, count)
    matrix, multipliers, bounds, *_ = bregman_projections(constraints, tolerance=1e-12, max_sweeps=50_000)
    u, w = constraints.shorter, constraints.longer
    excess = Constraints(u, w, bounds).excess(matrix)
    stationary = np.eye(side) + u.T * multipliers @ u - w.T * multipliers @ w
    assert np.linalg.inv(matrix) == pytest.approx(stationary, abs=1e-7)
    assert 1 / bounds == pytest.approx(1 / constraints.bounds - multipliers)
    assert multipliers.min() >= 0 and multipliers.max() > 0 and excess.max() < 1e-7
    assert multipliers * excess == pytest.approx(0, abs=1e-7)


def test_hard_bounds_on_both_sides_make_an_equality():
    vectors = np.random.default_rng(0).normal(size=(3, 5))
    constraints = Constraints.at_most(vectors, [1, 2, 30]) + Constraints.at_least(vectors, [1, 2, 30])
    matrix = bregman_projections(constraints, None, np.inf, tolerance=1e-10).matrix
    assert np.diag(vectors @ matrix @ vectors.T) == pytest.approx([1, 2, 30])


@pytest.mark.parametrize("slack_weight", [1, np.inf])
def test_contradictory_and_degenerate_constraints_leave_a_definite_matrix(slack_weight):
    x, y = np.array([1.0, 2, 3]), np.zeros(3)
    constraints = Constraints.similar(x, [x, y], 1) + Constraints.dissimilar(x, [x, y], 50)
    constraints += Constraints.relative(x, [x, y, y, x], [x, y, x, y])
    assert np.linalg.eigvalsh(bregman_projections(constraints, None, slack_weight).matrix).min() > 0


def test_no_constraints_leave_the_prior():
    prior = random_spd(np.random.default_rng(0), 3)
    solution = bregman_projections(Constraints.at_most(np.empty((0, 3)), 1), prior)
    assert solution.converged and solution.matrix == pytest.approx(prior)


def test_an_online_step_is_the_closed_form_projection():
    v = np.array([1.0, 2, 2])
    learner = gdl.OnlineMetric(3, np.inf).update(Constraints.at_most(v, 20))
    assert learner.matrix == pytest.approx(np.eye(3))
    assert learner.update(Constraints.at_most(v, 3)).matrix == pytest.approx(
        np.eye(3) - np.outer(v, v) * 6 / 81
    )


def test_online_learning_improves_the_neighbours():
    (vectors, labels), learner = noisy_vectors(), gdl.OnlineMetric(10)
    for i, j in np.random.default_rng(0).integers(90, size=(1000, 2)):
        kind, bound = (Constraints.similar, 2) if labels[i] == labels[j] else (Constraints.dissimilar, 10)
        learner.update(kind(vectors[i], vectors[j], bound))
    assert (
        error_on_second_half(learner.transform(vectors), labels) < error_on_second_half(vectors, labels) / 2
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda one: Constraints.at_most([1, 2], 0), "above 0"),
        (lambda one: Constraints.at_most([1, 2], [1, 2]), "one number or 1"),
        (lambda one: Constraints.at_most([1, np.nan], 1), "NaN"),
        (lambda one: Constraints.similar(np.eye(3), np.eye(3)[:2], 1), "paired"),
        (lambda one: one + Constraints.at_most([1], 1), "do not join"),
        (lambda one: bregman_projections(one, np.eye(3)), "dimensions"),
        (lambda one: bregman_projections(one, -np.eye(2)), "not positive definite"),
        (lambda one: bregman_projections(one, None, 0), "slack weight"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(gdl.InputError, match=cause):
        call(Constraints.at_most([1, 2], 1))
