import io
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import gdl_gui as gdl
from gdl_gui.learning.experiment import nearest_neighbour_experiment
from gdl_gui.learning.linear import Stretch, leading_axes, principal_axes
from gdl_gui.learning.model import Metric
from gdl_gui.learning.supervised import SAMPLE_SIZE, _sample
from gdl_gui.spd.factors import factorize
from tests.learning.samples import error_on_second_half, noisy_factors, noisy_matrices, noisy_vectors


@pytest.fixture(scope="module")
def fitted():
    matrices, labels = noisy_matrices()
    return gdl.LogDetMetric().fit(matrices[:90], labels[:90])


@pytest.mark.parametrize("noise", [2, 1000])
def test_learning_on_vectors_removes_most_errors(noise):
    vectors, labels = noisy_vectors(noise=noise)
    learner = gdl.LogDetMetric().fit(vectors[:90], [f"class {each}" for each in labels[:90]])
    assert learner.report_.helped and learner.report_.precision_after > learner.report_.precision_before
    assert (
        error_on_second_half(learner.transform(vectors), labels) < error_on_second_half(vectors, labels) / 2
    )


def test_learning_on_matrices_removes_most_errors_and_keeps_the_scale(fitted):
    matrices, labels = noisy_matrices()
    plain, learned = fitted.metric_.tangents(factorize(matrices)), fitted.transform(matrices)
    assert error_on_second_half(learned, labels) < error_on_second_half(plain, labels) / 2
    assert pdist(learned).mean() == pytest.approx(pdist(plain).mean(), rel=0.15)
    assert np.array_equal(gdl.LogDetMetric().fit(matrices[:90], labels[:90]).transform(matrices), learned)


def test_pair_weights_point_at_what_tells_the_classes_apart(fitted):
    weights = fitted.metric_.pair_weights()
    assert np.array_equal(weights, weights.T)
    assert np.diag(weights).mean() > 0 > weights[np.triu_indices(4, 1)].max()


def test_pair_weights_follow_the_features_when_they_are_reordered_and_rescaled():
    matrices, labels = noisy_matrices()
    mixing, order = np.eye(4) + 0.3, [2, 0, 3, 1]
    first, second = (
        gdl.LogDetMetric().fit(M @ matrices @ M.T, labels).metric_.pair_weights()
        for M in (mixing, mixing[order] * [[1], [2], [0.5], [3]])
    )
    assert second == pytest.approx(first[np.ix_(order, order)], abs=0.05)


@pytest.mark.parametrize(
    ("vectors", "labels"),
    [
        ([[1.0, 2]], [0]),
        (np.eye(6), np.arange(6)),
        (np.eye(6), np.zeros(6)),
        (np.ones((12, 3)), np.arange(12) % 2),
        (np.tile(np.eye(3), (8, 1)), np.arange(24) % 2),
        (np.arange(40).reshape(-1, 1) + np.repeat([[0], [1000]], 20, axis=0), np.arange(40) // 20),
    ],
    ids=["one row", "singletons", "one class", "all equal", "contradictory copies", "already perfect"],
)
def test_with_nothing_to_gain_the_metric_is_the_unlearned_one(vectors, labels):
    learner = gdl.LogDetMetric().fit(vectors, labels)
    assert not learner.report_.helped
    assert np.array_equal(learner.transform(vectors), vectors)


def test_copies_and_a_class_of_one_do_not_stop_learning():
    vectors, labels = noisy_vectors()
    rows = [*range(90), 0, 0, 1, 2]
    learner = gdl.LogDetMetric().fit(vectors[rows], [*labels[:90], 0, 1, 1, 99])
    assert (
        error_on_second_half(learner.transform(vectors), labels) < error_on_second_half(vectors, labels) / 2
    )


def test_groups_keep_near_copies_out_of_each_others_test():
    factors, labels = (each.repeat(4, axis=0) for each in noisy_factors(members=12))
    loose = gdl.LogDetMetric().fit_factors(factors, labels).report_
    grouped = gdl.LogDetMetric().fit_factors(factors, labels, groups=np.arange(len(labels)) // 4).report_
    assert grouped.helped and grouped.precision_before < loose.precision_before - 0.1


def test_classes_that_are_their_own_groups_are_still_learned():
    factors, labels = noisy_factors()
    assert gdl.LogDetMetric().fit_factors(factors.astype(np.float32), labels, groups=labels).report_.helped


def test_a_large_sample_keeps_rare_classes_and_classmates():
    skewed, many = np.repeat([0, 1], [100_000, 3]), np.arange(100_000) // 5
    counts = [np.bincount(each[_sample(each, np.random.default_rng(0))]) for each in (skewed, many)]
    assert counts[0].tolist() == [SAMPLE_SIZE - 3, 3]
    assert set(counts[1]) == {0, 5}


def test_cancelling_leaves_the_learner_unfitted():
    def cancel_later(step):
        if step.done == 2:
            raise gdl.Cancelled

    learner = gdl.LogDetMetric()
    with pytest.raises(gdl.Cancelled):
        learner.fit(*noisy_vectors(), cancel_later)
    with pytest.raises(gdl.InputError, match="not been fitted"):
        learner.transform(np.eye(10))


@pytest.mark.parametrize("make", [noisy_vectors, noisy_matrices])
@pytest.mark.parametrize("rows", [3, 60])
def test_a_saved_metric_transforms_alike(tmp_path, make, rows):
    items, labels = make()
    learner = gdl.LogDetMetric().fit(items[:rows], labels[:rows])
    learner.save(tmp_path / "metric")
    assert gdl.LogDetMetric.load(tmp_path / "metric").transform(items) == pytest.approx(
        learner.transform(items)
    )


def test_a_stored_metric_keeps_its_descriptor_and_is_checked(fitted):
    metric = replace(fitted.metric_, descriptor="appearance/1")
    read = Metric.read(io.BytesIO(metric.to_bytes()))
    assert (read.descriptor, read.side) == ("appearance/1", 4)
    axes, gains, _ = metric.stretch
    for stretch in (
        Stretch(axes, -gains),
        Stretch(axes / 2, gains),
        Stretch(axes, gains[1:]),
        Stretch.identity(6),
    ):
        with pytest.raises(gdl.InputError, match="damaged"):
            Metric.read(io.BytesIO(replace(metric, stretch=stretch).to_bytes()))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: gdl.LogDetMetric().fit(np.eye(3), [0, 1]), "3 rows"),
        (lambda _: gdl.LogDetMetric().fit(np.eye(2), [None, "a"]), "all numbers or all text"),
        (lambda _: gdl.LogDetMetric().fit(np.eye(2), [0, np.nan]), "NaN"),
        (lambda _: gdl.LogDetMetric().fit(np.empty((0, 3, 3)), []), "no labelled rows"),
        (lambda _: gdl.LogDetMetric().fit(np.zeros((2, 3, 3)), [0, 1]), "not positive definite"),
        (lambda learner: learner.transform(np.eye(3)), "4×4"),
        (lambda learner: learner.metric_.embed(np.ones((1, 6))), "not on 3×3"),
    ],
)
def test_mistakes_are_named(fitted, call, cause):
    with pytest.raises(gdl.InputError, match=cause):
        call(fitted)


def test_the_experiment_covers_the_sizes_that_the_classes_allow():
    (factors, labels), vectors = noisy_factors(members=15), noisy_vectors(members=15)[0]
    labels[0] = 99
    outcomes = nearest_neighbour_experiment(factors, labels, vectors @ vectors.T)
    assert [each[:2] for each in outcomes] == [(5, "metric"), (5, "kernel"), (10, "metric"), (10, "kernel")]
    assert all(each.learned_accuracy > each.original_accuracy for each in outcomes[2:])
    assert nearest_neighbour_experiment(factors[:12], labels[:12]) == []
    assert nearest_neighbour_experiment(factors[:0], []) == []


def test_labels_that_mean_nothing_teach_nothing():
    random = np.random.default_rng(1)
    fits = [
        gdl.LogDetMetric().fit(random.normal(size=(80, 6)), random.integers(3, size=80)) for _ in range(20)
    ]
    assert not any(learner.report_.helped for learner in fits)


def test_approximate_axes_hold_as_much_variance_as_the_exact_ones():
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 200)) / np.arange(1, 201) @ np.linalg.qr(random.normal(size=(200, 200))).Q
    axes, exact = leading_axes(rows, 20, lambda _: None), principal_axes(rows, 20)[1]
    assert axes.T @ axes == pytest.approx(np.eye(20))
    assert ((rows @ axes) ** 2).sum() == pytest.approx(((rows @ exact) ** 2).sum(), rel=1e-3)
