import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gdl_gui as gdl
from gdl_gui import Constraints, LogDetKernel
from tests.learning.samples import error_on_second_half, noisy_vectors

POINTS = np.random.default_rng(0).normal(size=(16, 3))
BASE = np.exp(-cdist(POINTS, POINTS, "sqeuclidean") / 8)
K0 = BASE[:12, :12]
TIGHT = {"tolerance": 1e-11, "max_sweeps": 50_000}


def constraints_on(points):
    return (
        Constraints.similar(points[[0, 1]], points[[2, 3]], 0.1)
        + Constraints.dissimilar(points[4], points[5], 3)
        + Constraints.relative(points[6], points[7], points[8], 0.2, allowance=0.05)
    )


ON_KERNEL = constraints_on(np.eye(12))


def test_the_full_kernel_is_the_projection_of_the_base():
    learned = LogDetKernel().fit_constraints(K0, ON_KERNEL, **TIGHT).kernel_
    assert learned == pytest.approx(gdl.bregman_projections(ON_KERNEL, K0, **TIGHT).matrix, abs=1e-7)


def test_a_linear_kernel_extends_as_the_learned_metric_does():
    linear, metric = POINTS @ POINTS.T, gdl.bregman_projections(constraints_on(POINTS), **TIGHT).matrix
    learner = LogDetKernel().fit_constraints(linear[:12, :12], ON_KERNEL, **TIGHT)
    extended = learner.extend(linear[12:, :12], linear[:, :12], linear[12:])
    assert extended == pytest.approx(POINTS[12:] @ metric @ POINTS.T, abs=1e-7)
    assert gdl.logdet_divergence(learner.kernel_, linear[:12, :12]) == pytest.approx(
        gdl.logdet_divergence(metric, np.eye(3))
    )


def test_unseen_points_get_the_values_they_would_have_had_in_training():
    whole = LogDetKernel().fit_constraints(BASE, constraints_on(np.eye(16)), **TIGHT).kernel_
    learner = LogDetKernel().fit_constraints(K0, ON_KERNEL, **TIGHT)
    assert learner.extend(BASE[:, :12], BASE[:, :12], BASE) == pytest.approx(whole, abs=1e-7)


@pytest.mark.parametrize("keep_base", [False, True])
def test_low_rank_forms_have_their_rank_and_meet_hard_constraints(keep_base):
    kernel = LogDetKernel(7, keep_base).fit_constraints(K0, ON_KERNEL, np.inf, **TIGHT).kernel_
    assert 0 < np.linalg.matrix_rank(kernel - keep_base * K0, tol=1e-8) <= 7
    assert np.linalg.matrix_rank(kernel, tol=1e-8) == (12 if keep_base else 7)
    assert ON_KERNEL.excess(K0).max() > 0.1 and ON_KERNEL.excess(kernel).max() < 1e-6
    assert np.linalg.eigvalsh(kernel).min() > -1e-9


def test_a_bound_beyond_the_reach_of_the_low_rank_part_is_approached():
    unreachable = Constraints.similar(np.eye(12)[0], np.eye(12)[2], 1e-6)
    kernel = LogDetKernel(2).fit_constraints(K0, unreachable).kernel_
    assert 0 < unreachable.excess(kernel) < unreachable.excess(K0)


def test_a_kernel_learned_from_labels_improves_unseen_points():
    vectors, labels = noisy_vectors()
    base = np.exp(-cdist(vectors, vectors[:90], "sqeuclidean") / 400)
    learned = LogDetKernel().fit(base[:90], labels[:90]).transform(base)
    assert error_on_second_half(learned, labels) < error_on_second_half(vectors, labels) / 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LogDetKernel(0).fit(K0, []), "rank"),
        (lambda: LogDetKernel().kernel_, "not been fitted"),
        (lambda: LogDetKernel().fit(BASE[:3], [0, 1, 1]), "shape"),
        (lambda: LogDetKernel().fit([[1, 2], [2, 1]], [0, 1]), "semidefinite"),
        (lambda: LogDetKernel().fit([[1, 1], [0, 1]], [0, 1]), "symmetric"),
        (lambda: LogDetKernel().fit_constraints(BASE, ON_KERNEL), "12 points"),
        (lambda: LogDetKernel().fit_constraints(K0, ON_KERNEL).extend(K0, K0), "between the two sets"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(gdl.InputError, match=cause):
        call()
