import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.dictionary.online import OnlineDescent
from tests.matrices import clustered_spd


@pytest.fixture(scope="module")
def S():
    return clustered_spd(np.random.default_rng(0), 3000, 6)


@pytest.fixture(scope="module")
def learner(S):
    return gdl.DictionaryLearner().fit(S)


def test_training_lowers_the_objective_converges_and_gives_short_tuples(S, learner):
    report = learner.report_
    assert report.converged and report.held_out_objectives[-1][1] < report.held_out_objectives[0][1]
    assert 5 <= np.mean([len(one) for one in learner.tuples(S)]) <= 10
    assert np.linalg.norm(learner.dictionary_.atoms, axis=0).max() <= 1 + 1e-12
    assert not gdl.DictionaryLearner(n_iter=10).fit(S).report_.converged


def test_codes_solve_13_for_the_whitened_matrices_and_tuples_are_their_support(S, learner):
    dictionary = learner.dictionary_
    whitened = dictionary.whitener @ S[:200] @ dictionary.whitener
    whitened /= np.trace(whitened, axis1=1, axis2=2)[:, None, None]
    codes = learner.transform(S[:200])
    np.testing.assert_allclose(codes, gdl.sparse_code(whitened, dictionary.atoms, dictionary.beta), atol=1e-8)
    assert learner.tuples(S[:200]) == [tuple(np.flatnonzero(code > dictionary.epsilon)) for code in codes]
    assert learner.tuples(1e9 * S[:200]) == learner.tuples(S[:200])


def test_planted_atoms_are_recovered():
    random = np.random.default_rng(0)
    planted = np.linalg.qr(random.normal(size=(6, 6)))[0]
    codes = np.eye(6)[random.integers(6, size=2000)] * 5 + random.uniform(0.05, 0.1, (2000, 6))
    found = gdl.DictionaryLearner(12, 0.05).fit(gdl.reconstruct(codes, planted)).dictionary_.atoms
    assert np.abs(planted.T @ found).max(axis=1).min() > 0.99


def test_one_seed_gives_one_dictionary_on_any_number_of_threads(S, learner, monkeypatch):
    monkeypatch.setenv("GDL_THREADS", "1")
    assert gdl.DictionaryLearner().fit(S).dictionary_.key == learner.dictionary_.key
    assert gdl.DictionaryLearner(random_state=1).fit(S).dictionary_.key != learner.dictionary_.key


def test_streaming_comes_close_to_fitting_at_once(S, learner):
    streamed = gdl.DictionaryLearner(beta=learner.dictionary_.beta)
    for part in np.split(S, 6) * 5:
        streamed.partial_fit(part)
    assert streamed.report_.iterations == 30
    assert np.mean(streamed.report_.batch_objectives[-6:]) < 1.05 * np.mean(
        learner.report_.batch_objectives[-10:]
    )


def test_an_unused_atom_is_replaced():
    batch = np.tile(np.diag([0.6, 0.4, 1e-4]), (500, 1, 1))
    descent = OnlineDescent(np.eye(3)[:, [0, 2]], 0.05)
    for _ in range(8):
        descent.step(batch)
    assert descent.replaced == 1 and abs(descent.atoms[1, 1]) > 0.99


@pytest.mark.parametrize(
    "matrices", [np.eye(4)[None], np.tile(np.eye(3), (300, 1, 1)), np.arange(1, 9.0).reshape(8, 1, 1)]
)
def test_degenerate_sets_still_give_tuples(matrices):
    assert all(gdl.DictionaryLearner().fit(matrices).tuples(matrices))


def test_a_saved_dictionary_gives_the_same_codes(S, learner, tmp_path):
    learner.save(tmp_path / "any.name")
    loaded = gdl.DictionaryLearner.load(tmp_path / "any.name")
    np.testing.assert_array_equal(loaded.transform(S[:50]), learner.transform(S[:50]))
    assert loaded.partial_fit(S).dictionary_.key != learner.dictionary_.key


def test_mistakes_name_their_cause(S, learner):
    with pytest.raises(gdl.InputError, match="not been fitted"):
        gdl.DictionaryLearner().transform(S)
    with pytest.raises(gdl.InputError, match="3×3 matrices, but 6×6"):
        learner.transform(np.eye(3))
    with pytest.raises(gdl.InputError, match="no matrices"):
        gdl.DictionaryLearner().fit(S[:0])
    with pytest.raises(gdl.InputError, match="below 1"):
        gdl.DictionaryLearner(beta=2).fit(S)


def test_numpy_numbers_as_settings_can_be_saved(S, tmp_path):
    learner = gdl.DictionaryLearner(beta=np.float32(0.125), epsilon=np.float32(0.25), n_iter=1)
    index = gdl.SPDIndex("multiprobe", dictionary=learner, coverage=np.float32(0.5), random_state=np.int64(3))
    index.fit(S).save(tmp_path / "index")
    loaded = gdl.SPDIndex.load(tmp_path / "index")
    assert (loaded.dictionary.beta, loaded.coverage, loaded.random_state) == (0.125, 0.5, 3)


def test_a_tuple_does_not_depend_on_its_company_even_when_atoms_tie():
    """The only training matrix whitens to the identity, which many tuples fit equally well."""
    for seed in range(30):
        samples = np.random.default_rng(seed).normal(size=(21, 5, 9))
        matrices = samples @ samples.mT
        learner = gdl.DictionaryLearner(n_iter=40).fit(matrices[:1])
        assert learner.tuples(matrices)[0] == learner.tuples(matrices[:1])[0]
