import numpy as np
import pytest

import gdl_gui as gdl

_ROOTS = np.random.default_rng(0).normal(size=(40, 3, 8))
S, D, POINTS = _ROOTS @ _ROOTS.mT, _ROOTS[0], _ROOTS[:, 0, :3]
SLIPS = {
    r"shape \(n, 8\) or \(n, 8, r\), not \(2, 1\)": lambda: gdl.reconstruct(np.ones((2, 1)), D),
    r"not \(2, 3, 8\)": lambda: gdl.reconstruct(np.ones((2, 3, 8)), D),
    "none negative": lambda: gdl.reconstruct(-np.ones((2, 8)), D),
    r"D must have shape \(p, n_atoms\)": lambda: gdl.reconstruct(np.ones((2, 8)), D[0]),
    "D must hold real numbers": lambda: gdl.sparse_code(S, D * 1j, 0.1),
    "max_queries must be at least 1": lambda: gdl.evaluate(S, ["exact"], max_queries=0),
    "at most 1, not 5": lambda: gdl.evaluate(S, ["exact"], coverage=5),
    "at most 1, not nan": lambda: gdl.select_dictionary(S, coverage=np.nan),
    "multiples must hold at least one": lambda: gdl.select_dictionary(S, ()),
    "multiples must be a list": lambda: gdl.select_dictionary(S, 3),
    "must be a gdl.Constraints, not list": lambda: gdl.LogDetKernel().fit_constraints(S[0], [1]),
    "k must be a whole number": lambda: gdl.HyperplaneIndex().fit(POINTS).kneighbors(POINTS, 2.5),
    "prior must be one matrix, not 40": lambda: gdl.bregman_projections(
        gdl.Constraints.at_most(POINTS, 1), S
    ),
}


@pytest.mark.parametrize("cause", SLIPS)
def test_slips_are_named(cause):
    with pytest.raises(gdl.InputError, match=cause):
        SLIPS[cause]()


def test_one_method_may_be_evaluated_by_its_name():
    assert [score.method for score in gdl.evaluate(S, "exact")] == ["exact"]


@pytest.mark.parametrize(("nearer", "farther"), [(POINTS[1], POINTS[2:]), (POINTS[2:], POINTS[1])])
def test_one_point_serves_for_every_relative_constraint(nearer, farther):
    anchor = POINTS[0]
    expected = ((anchor - nearer) ** 2).sum(axis=-1) - 0.5 * ((anchor - farther) ** 2).sum(axis=-1) - 0.1
    constraints = gdl.Constraints.relative(anchor, nearer, farther, 0.5, 0.1)
    assert constraints.excess(np.eye(3)) == pytest.approx(expected)
    assert len(constraints + constraints) == 76 == len((constraints + constraints).shorter)
