"""The estimators under scikit-learn's own checks and tools, beside pyRiemann's."""

import copy
import functools
import pickle
import subprocess
import sys
from unittest import SkipTest

import joblib
import numpy as np
import pytest
from pyriemann.classification import KNearestNeighbor
from pyriemann.estimation import Covariances
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import TSNE
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import estimator_checks_generator

import gdl_gui as gdl
from gdl_gui.learning.strategies import STRATEGIES
from gdl_gui.search.methods import METHODS
from tests.learning.samples import error_on_second_half, noisy_matrices, noisy_vectors
from tests.matrices import clustered_spd, reference_distances


def on_rows(base):
    """The checks make (n, d) tables, so each row becomes the d×d matrix with such a diagonal."""

    def lifted(method):
        @functools.wraps(method)
        def call(self, X, *arguments, **options):
            if (rows := np.asarray(X)).ndim == 2 and rows.dtype.kind in "fiu":
                X = np.where(np.eye(rows.shape[1]), np.exp(np.arcsinh(rows.astype(float)))[:, None], 0)
            return method(self, X, *arguments, **options)

        return call

    names = [name for name in ("fit", "partial_fit", "transform", "predict_proba") if hasattr(base, name)]
    members = {name: lifted(getattr(base, name)) for name in names}
    made = type(base.__name__, (base,), {"_inputs": ("vectors",), "__module__": "gdl_rows", **members})
    setattr(ROWS, base.__name__, made)
    return made


# Where pickle can find those classes.
ROWS = sys.modules["gdl_rows"] = type(sys)("gdl_rows")
# These feed bad input and want scikit-learn's own wording, or that it be converted. Ours must refuse it.
REFUSED = {
    "check_n_features_in_after_fitting",
    "check_complex_data",
    "check_dtype_object",
    "check_estimators_empty_data_messages",
    "check_supervised_y_2d",
}
# One vector or matrix is taken as a stack of one.
NOT_APPLICABLE = {"check_fit2d_predict1d"}
# These two round or shift the kernel until it is indefinite.
INDEFINITE = {"check_estimators_dtypes", "check_positive_only_tag_during_fit"}
# They take HyperplaneIndex's argument `transform` for a method, or one vector for a mistake.
OF_TRANSFORMERS = ("check_transformer", "check_n_features_in_after", "check_estimators_nan", "check_fit1d")


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
@pytest.mark.parametrize(
    "estimator",
    [
        on_rows(gdl.DictionaryLearner)(6, 0.05, n_iter=2),
        on_rows(gdl.SPDIndex)(),
        ROWS.SPDIndex("multiprobe", dictionary=gdl.DictionaryLearner(6, 0.05, n_iter=2), coverage=0.5),
        on_rows(gdl.SPDClassifier)(),
        gdl.LogDetMetric(),
        gdl.LogDetKernel(),
        gdl.OnlineMetric(),
        gdl.HyperplaneIndex(),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator, monkeypatch):
    # The checks fit some hundred times, and are not about which recipe wins.
    monkeypatch.setattr("gdl_gui.learning.supervised.STRATEGIES", STRATEGIES[1:2])
    refused, passed = REFUSED | (INDEFINITE if isinstance(estimator, gdl.LogDetKernel) else set()), 0
    for instance, check in estimator_checks_generator(estimator):
        name = getattr(check.func, "func", check.func).__name__ if hasattr(check, "func") else check.__name__
        if name in NOT_APPLICABLE or (
            type(estimator) is gdl.HyperplaneIndex and name.startswith(OF_TRANSFORMERS)
        ):
            continue
        try:
            check(instance)
            passed += 1
        except SkipTest:
            pass
        except (AssertionError, gdl.InputError) as error:
            if name not in refused or not isinstance(error.__cause__ or error, gdl.InputError):
                raise
    assert passed >= 32


@pytest.fixture(scope="module")
def trials():
    """Signals whose first channel's power tells the class."""
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    signals = random.normal(size=(90, 4, 60))
    signals[:, 0] *= 2.0 ** labels[:, None]
    return signals, np.array(["rest", "left", "right"])[labels]


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        ([gdl.SPDClassifier()], {"spdclassifier__n_neighbors": [59, 3]}),
        (
            [gdl.DictionaryLearner(12, n_iter=10), KNeighborsClassifier()],
            {"dictionarylearner__beta": [0.99, 0.01]},
        ),
        ([gdl.LogDetMetric(), KNeighborsClassifier()], {"kneighborsclassifier__n_neighbors": [59, 3]}),
        (
            [
                gdl.SPDIndex("bucket", dictionary=gdl.DictionaryLearner(12, 0.05, n_iter=5)),
                KNeighborsClassifier(metric="precomputed"),
            ],
            {"spdindex__method": ["multiprobe"], "spdindex__dictionary__n_atoms": [8]},
        ),
    ],
)
def test_a_grid_search_after_pyriemann_finds_the_setting_that_works(trials, steps, grid):
    search = GridSearchCV(make_pipeline(Covariances(), *steps), grid, cv=3, error_score="raise").fit(*trials)
    assert search.best_params_ == {name: values[-1] for name, values in grid.items()}
    assert search.best_score_ > 0.85 and type(steps[0]).__name__ in estimator_html_repr(search)


def test_cross_validation_cuts_a_kernel_both_ways_and_the_vector_learners_pipe():
    vectors, labels = noisy_vectors()
    plain = cross_val_score(KNeighborsClassifier(1), vectors, labels, cv=2).mean()
    for learner, items in ((gdl.LogDetKernel(), vectors @ vectors.T), (gdl.OnlineMetric(), vectors)):
        pipeline = make_pipeline(learner, KNeighborsClassifier(1))
        assert (
            1 - cross_val_score(pipeline, items, labels, cv=2, error_score="raise").mean() < (1 - plain) / 2
        )


def test_online_learning_goes_on_after_a_read_only_load_and_fit_starts_afresh(tmp_path):
    vectors, labels = noisy_vectors()
    learner = gdl.OnlineMetric().fit(vectors[:45], labels[:45])
    first = learner.matrix
    joblib.dump(learner, tmp_path / "learner")
    loaded = joblib.load(tmp_path / "learner", mmap_mode="r").partial_fit(vectors[45:90], labels[45:90])
    assert loaded.matrix == pytest.approx(learner.partial_fit(vectors[45:90], labels[45:90]).matrix)
    assert error_on_second_half(loaded.transform(vectors), labels) < error_on_second_half(vectors, labels) / 2
    assert np.array_equal(learner.fit(vectors[:45], labels[:45]).matrix, first)


@pytest.fixture(scope="module")
def S():
    return clustered_spd(np.random.default_rng(0), 160, 4)


@pytest.fixture(scope="module")
def table(S):
    return np.array([reference_distances(S, one) for one in S])


@pytest.fixture(scope="module")
def learner(S):
    return gdl.DictionaryLearner(24, 0.002, n_iter=30).fit(S)


@pytest.mark.parametrize("method", METHODS)
def test_a_pickled_index_answers_alike_even_without_a_seed(S, learner, method):
    index = (
        gdl.SPDIndex(method, dictionary=learner, coverage=0.1, random_state=None).fit(S[:40]).add(S[40:60])
    )
    for one, other in zip(pickle.loads(pickle.dumps(index)).kneighbors(S), index.kneighbors(S), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-12)


def test_an_index_leaves_its_dictionary_argument_alone(S, learner):
    blank = gdl.DictionaryLearner(8, 0.05, n_iter=2)
    index = gdl.SPDIndex("bucket", dictionary=blank)
    assert index.fit(S).dictionary_.key != index.fit(S[:80]).dictionary_.key and not blank.is_fitted
    frozen = clone(gdl.SPDIndex("bucket", dictionary=FrozenEstimator(learner)))
    assert frozen.fit(S[:80]).dictionary_.key == learner.dictionary_.key


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_the_classifier_votes_as_scikit_learns_does(S, table, weights):
    labels = np.random.default_rng(1).choice(["a", "b", "c"], len(S))
    ours = gdl.SPDClassifier(4, weights=weights).fit(S[:100], labels[:100])
    theirs = KNeighborsClassifier(4, weights=weights, metric="precomputed").fit(
        table[:100, :100], labels[:100]
    )
    np.testing.assert_allclose(ours.predict_proba(S), theirs.predict_proba(table[:, :100]), atol=1e-9)
    importance = np.arange(len(S))
    assert ours.score(S, labels, importance) == pytest.approx(
        theirs.score(table[:, :100], labels, importance)
    )


def test_the_classifier_agrees_with_pyriemann(S):
    labels = np.random.default_rng(1).integers(3, size=60)
    ours, theirs = (kind(n_neighbors=5).fit(S[:60], labels) for kind in (gdl.SPDClassifier, KNearestNeighbor))
    assert ours.predict(S[60:90]).tolist() == theirs.predict(S[60:90]).tolist()


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_the_graph_is_scikit_learns(S, table, mode):
    ours, theirs = gdl.SPDIndex().fit(S[:100]), NearestNeighbors(metric="precomputed").fit(table[:100, :100])
    for Q, X in ((None, None), (S[90:], table[90:, :100])):
        graph, expected = ours.kneighbors_graph(Q, 7, mode=mode), theirs.kneighbors_graph(X, 7, mode=mode)
        assert graph.shape == expected.shape and graph.indices.tolist() == expected.indices.tolist()
        np.testing.assert_allclose(graph.data, expected.data, atol=1e-9)


def test_in_the_graph_copies_are_neighbours_and_short_rows_stay_short():
    index = gdl.SPDIndex().fit(np.tile(np.eye(2), (6, 1, 1)))
    for k, each in ((2, 2), (10**12, 5)):
        graph = index.kneighbors_graph(k=k, mode="distance").tocoo()
        assert np.bincount(graph.row).tolist() == [each] * 6 and (graph.row != graph.col).all()


def test_clustering_and_tsne_take_the_graph(S, table):
    clusters = DBSCAN(np.sort(table)[:, 4].mean(), metric="precomputed")
    expected = clusters.fit_predict(table).tolist()
    assert make_pipeline(gdl.SPDIndex(n_neighbors=60), clusters).fit_predict(S).tolist() == expected
    assert max(expected) > 1
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250, random_state=0)
    points = make_pipeline(gdl.SPDIndex(n_neighbors=16), tsne).fit_transform(S[:60])
    nearest = NearestNeighbors().fit(points).kneighbors(n_neighbors=1)[1]
    assert np.take_along_axis(table[:60], nearest, 1).mean() < 0.7 * table.mean()


def test_codes_turn_back_into_their_matrices(S, learner):
    back = learner.inverse_transform(learner.transform(S), like=S)
    errors = np.linalg.norm(back - S, axis=(1, 2)) / np.linalg.norm(S, axis=(1, 2))
    assert np.median(errors) < 0.05
    mean = gdl.karcher_mean(S)
    assert gdl.geodesic_distance(learner.inverse_transform(learner.transform(7 * mean)), mean) < 0.1


@pytest.mark.parametrize("make", [noisy_matrices, noisy_vectors])
def test_the_metric_inverts_exactly(make):
    items, labels = make()
    metric = gdl.LogDetMetric().fit(items[:60], labels[:60])
    assert metric.report_.helped
    np.testing.assert_allclose(metric.inverse_transform(metric.transform(items)), items, atol=1e-9)


def test_mistakes_are_named(S, learner):
    labels = np.arange(len(S)) % 2
    for call, cause in [
        (lambda: gdl.SPDIndex().set_params(metod="tree"), "'metod'.*'method'"),
        (
            lambda: gdl.SPDIndex("bucket", dictionary=learner.dictionary_).fit(S),
            "must be a DictionaryLearner",
        ),
        (lambda: gdl.SPDIndex().fit(S).kneighbors_graph(mode="distances"), "no mode"),
        (lambda: gdl.SPDIndex().fit(S).kneighbors(S, 2.5), "whole number"),
        (lambda: gdl.SPDClassifier(0).fit(S, labels), "at least 1"),
        (lambda: gdl.SPDClassifier(weights="near").fit(S, labels), "'uniform' or 'distance'"),
        (lambda: gdl.SPDClassifier().fit(S[:3], labels[:3]).predict(S), "only 3 training"),
        (lambda: gdl.SPDClassifier().fit(S, labels).score(S, labels[:1]), "160 rows"),
        (lambda: learner.inverse_transform(np.ones((2, 5))), r"shape \(n, 24\)"),
        (lambda: learner.inverse_transform(-np.ones(24)), "negative"),
        (lambda: learner.inverse_transform(np.ones(24), like=S), "160 matrices"),
    ]:
        with pytest.raises(gdl.InputError, match=cause):
            call()


def test_the_unfitted_error_is_both_libraries_and_crosses_processes():
    with pytest.raises(NotFittedError) as caught:
        gdl.SPDClassifier().predict(np.eye(2))
    for error in (pickle.loads(pickle.dumps(caught.value)), copy.copy(caught.value)):
        assert isinstance(error, NotFittedError) and isinstance(error, gdl.InputError)


def test_nothing_needs_or_imports_scikit_learn():
    program = """
import pickle, sys
import numpy as np, gdl_gui as gdl
everything = [getattr(gdl, name) for name in gdl.__all__]
S = np.arange(1, 7)[:, None, None] * np.eye(2)
classifier = gdl.SPDClassifier().set_params(n_neighbors=1)
assert not hasattr(gdl.LogDetMetric(), "metric_")
assert pickle.loads(pickle.dumps(classifier.fit(S, range(6)))).score(S, range(6)) == 1
assert gdl.SPDIndex().fit_transform(S).shape == (6, 6)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
