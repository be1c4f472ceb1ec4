import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, nnls

import gdl_gui as gdl
from gdl_gui.dictionary.coding import SOLVERS
from gdl_gui.dictionary.online import code_batch, dictionary_gradient
from tests.matrices import random_spd


def problem(seed, p, atoms, count=4):
    random = np.random.default_rng(seed)
    D = random.normal(size=(p, atoms))
    return random_spd(random, count, p), D / np.linalg.norm(D, axis=0)


def objective(S, D, codes, beta):
    return np.sum((S - np.einsum("ik,nk,jk->nij", D, codes, D)) ** 2, axis=(1, 2)) / 2 + beta * codes.sum(
        axis=1
    )


@given(
    st.integers(0, 2**32),
    st.integers(1, 9),
    st.integers(1, 70),
    st.sampled_from([0, 1e-4, 0.05, 1, 100]),
    st.sampled_from([1e-9, 1, 1e9]),
)
def test_codes_meet_the_optimality_conditions(seed, p, atoms, beta, scale):
    S, D = problem(seed, p, atoms)
    # Repeated, opposite, rescaled and zero atoms.
    D = np.hstack([D, D[:, :2], -2 * D[:, :1], np.zeros((p, 1))])
    codes = gdl.sparse_code(scale * S, D, scale * beta) / scale
    gradient = np.einsum("ik,nij,jk->nk", D, gdl.reconstruct(codes, D) - S, D) + beta
    assert codes.min() >= 0 and gradient.min() > -1e-6 and np.abs(gradient * codes).max() < 1e-6


def test_without_a_penalty_it_is_scipys_nnls():
    S, D = problem(0, 8, 20)
    basis = np.einsum("ik,jk->ijk", D, D).reshape(64, 20)
    np.testing.assert_allclose(
        gdl.sparse_code(S, D, 0), [nnls(basis, one.ravel())[0] for one in S], atol=1e-9
    )


@pytest.mark.parametrize(
    ("p", "atoms", "beta"), [(5, 50, 0.4), (7, 28, 0.05), (5, 50, 0.01), (20, 80, 0.65), (4, 9, 1e3)]
)
@pytest.mark.parametrize("solver", SOLVERS[1:])
def test_every_solver_reaches_the_same_optimum(solver, p, atoms, beta):
    S, D = problem(p, p, atoms)
    ours, theirs = (
        objective(S, D, gdl.sparse_code(S, D, beta, name), beta) for name in ("active-set", solver)
    )
    np.testing.assert_allclose(theirs, ours, rtol=1e-6)


def test_the_dictionary_gradient_matches_finite_differences():
    S, D = problem(1, 5, 9, count=12)
    expected = np.zeros_like(D)
    for place in np.ndindex(D.shape):
        step = np.zeros_like(D)
        step[place] = 1e-6
        up, down = (
            objective(S, moved, gdl.sparse_code(S, moved, 0.2), 0.2).sum() for moved in (D + step, D - step)
        )
        expected[place] = (up - down) / 2e-6
    coded = code_batch(S, D, 0.2)
    np.testing.assert_allclose(dictionary_gradient(S, D, coded.codes), expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(coded.objectives, objective(S, D, coded.codes, 0.2))


@pytest.mark.parametrize("atoms", [3, 8])
def test_the_low_rank_code_is_what_a_general_optimiser_finds(atoms):
    (S,), D = problem(2, 4, atoms, count=1)

    def value(flat):
        half = D @ flat.reshape(atoms, -1)
        return np.sum((S - half @ half.T) ** 2) / 2 + 0.9 * flat @ flat

    (factor,) = gdl.low_rank_code(S, D, 0.9)
    found = minimize(value, np.random.default_rng(0).normal(size=atoms * atoms), tol=1e-10)
    assert 0 < factor.shape[1] < 4
    assert value(factor.ravel()) == pytest.approx(found.fun, rel=1e-7)
    np.testing.assert_allclose(gdl.reconstruct(factor[None], D)[0], D @ factor @ factor.T @ D.T)


def test_bad_input_names_its_cause():
    S, D = problem(0, 4, 6)
    for arguments, cause in (
        ((S, D[:3], 0.1), "shape"),
        ((S, D, -1), "β"),
        ((S, D, 0.1, "newton"), "solver"),
    ):
        with pytest.raises(gdl.InputError, match=cause):
            gdl.sparse_code(*arguments)
    S[2, 1, 1] = np.nan
    with pytest.raises(gdl.InputError, match="row 2: NaN"):
        gdl.sparse_code(S, D, 0.1)
