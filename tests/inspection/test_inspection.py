from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
import scipy.linalg
from pyriemann.geometry.distance import distance_riemann

import gdl_gui as gdl
from gdl_gui.base.progress import silent
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.places import one_for_each_place
from gdl_gui.indexing.training_record import record_of
from gdl_gui.inspection import atoms, buckets, grouping
from gdl_gui.inspection.channels import feature_planes
from gdl_gui.inspection.explaining import explain_distance
from gdl_gui.inspection.mapping import library_map, rasterised
from gdl_gui.inspection.reconstruction import preview_codes, reconstruction
from gdl_gui.regions.boxes import Box, same_place
from gdl_gui.spd.factors import factorize, to_matrices
from tests.scenes import BALLS, scene


@pytest.fixture
def searchable(indexed):
    return indexed.store.space.searchable()


def live_tuples(snapshot, dictionary):
    rows = np.flatnonzero(snapshot.live)
    tuples = gdl.DictionaryLearner.of(dictionary).tuples(to_matrices(snapshot.factors[rows]))
    return dict(zip(rows.tolist(), tuples, strict=True))


def random_spd(seed, side):
    samples = np.random.default_rng(seed).normal(size=(side, 3 * side))
    return samples @ samples.T


@pytest.mark.parametrize("side", [1, 5, 40])
def test_the_terms_are_the_generalised_eigenvalues_whatever_the_units(side):
    pair = np.array([random_spd(0, side), random_spd(1, side)])
    found = explain_distance(*factorize(pair))
    np.testing.assert_allclose(np.sort(np.exp(found.logs)), scipy.linalg.eigvalsh(pair[1], pair[0]))
    assert found.distance == pytest.approx(distance_riemann(*pair))
    assert found.shares.sum() == pytest.approx(1) and (np.diff(found.shares) <= 0).all()
    units = np.logspace(-3, 3, side)
    rescaled = explain_distance(*factorize(pair * np.outer(units, units)))
    np.testing.assert_allclose(rescaled.directions**2, found.directions**2, atol=1e-8)


@pytest.mark.parametrize("feature", range(5))
def test_the_feature_that_was_given_more_variance_is_named(feature):
    query = random_spd(2, 5)
    result = query + np.diag(np.eye(5)[feature] * 8 / np.linalg.inv(query)[feature, feature])
    names = "abcde"
    assert explain_distance(*factorize(np.array([query, result]))).in_words(0, names) == (
        "9.0× more",
        names[feature],
    )
    assert explain_distance(*factorize(np.array([result, query]))).in_words(0, names)[0] == "9.0× less"
    assert explain_distance(*factorize(np.array([query, 0.8 * query]))).in_words(0, names)[0] == "20% less"


@pytest.mark.parametrize("name", ["objects", "faces"])
def test_the_channels_covariance_is_the_descriptor(name):
    pixels, box, descriptor = scene("a.png"), Box(*BALLS["a.png"]), descriptor_named(name, 3)
    planes = feature_planes(descriptor, Picture(pixels), box)
    expected = gdl.describe(pixels, [box], name)[0] - np.diag(descriptor.ridges)
    np.testing.assert_allclose(np.cov(planes.reshape(len(planes), -1)), expected, rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize("name", ["appearance", "objects"])
def test_the_channels_of_a_box_whose_picture_has_shrunk(name):
    descriptor, picture = descriptor_named(name, 3), Picture(scene("a.png"))
    inside = feature_planes(descriptor, picture, Box(300, 230, 20, 10))
    np.testing.assert_array_equal(feature_planes(descriptor, picture, Box(300, 230, 50, 50)), inside)
    for x in (320, 330, 900):
        with pytest.raises(gdl.InputError, match="outside the 320×240"):
            feature_planes(descriptor, picture, Box(x, 5, 20, 20))


def test_the_reconstruction_is_the_papers_in_either_view(indexed, searchable):
    dictionary, factor = indexed.dictionary, searchable.snapshot.factors[0].astype(np.float64)
    matrix, W, D = to_matrices(factor[None])[0], dictionary.whitener, dictionary.atoms
    trace = np.trace(W @ matrix @ W)
    expected = D * gdl.sparse_code([W @ matrix @ W / trace], D, dictionary.beta)[0] @ D.T
    coded, plain = (reconstruction(factor, dictionary, whitened) for whitened in (True, False))
    count, deviations = len(coded.atoms), np.sqrt(np.diag(matrix))
    np.testing.assert_allclose(coded.built_from(count), expected, atol=1e-8)
    restored = plain.built_from(count) * np.outer(deviations, deviations)
    np.testing.assert_allclose(W @ restored @ W / trace, expected, atol=1e-8)
    assert coded.error(0) == 1 > coded.error(1) >= coded.error(count)
    assert reconstruction(factor, None, True).error(0) == 1


def test_a_preview_gives_the_bucket_of_a_library_coded_afresh(indexed, searchable):
    snapshot, searcher = searchable
    tuples = live_tuples(snapshot, replace(indexed.dictionary, beta=0.1, epsilon=0.02))
    commonest = Counter(tuples.values()).most_common(1)[0][0]
    rows = [row for row, own in tuples.items() if own == commonest]
    preview = preview_codes(snapshot, searcher.table, snapshot.live, snapshot.factors[rows[:1]], 0.1, 0.02)
    assert preview.bucket.tolist() == rows and len(rows) > 1


def test_atoms_and_buckets_are_counted_over_live_rows(indexed, searchable):
    snapshot, table = searchable.snapshot, searchable.searcher.table
    tuples = live_tuples(snapshot, indexed.dictionary)
    assert not snapshot.live.all()
    usage = Counter(atom for own in tuples.values() for atom in own)
    assert Counter(dict(enumerate(atoms.atom_usage(table, snapshot.live).tolist()))) == usage
    atom = usage.most_common(1)[0][0]
    rows, weights = atoms.atom_users(table, snapshot.live, atom)
    assert set(rows.tolist()) == {row for row, own in tuples.items() if atom in own}
    expected = indexed.dictionary.coefficients(snapshot.factors[rows])[:, atom]
    np.testing.assert_allclose(weights, np.sort(expected)[::-1], atol=1e-6)
    listed = buckets.buckets_by_size(table, np.flatnonzero(snapshot.live))
    assert {listed.atoms(n): size for n, size in enumerate(listed.sizes)} == Counter(tuples.values())
    assert (np.diff(listed.sizes) <= 0).all()
    assert buckets.difference((1, 4, 9), (1, 2)) == "+4 +9 −2"


def test_a_balls_main_atom_is_most_active_on_the_ball(indexed):
    pixels, ball = scene("a.png"), BALLS["a.png"]
    atom = gdl.DictionaryLearner.of(indexed.dictionary).transform(gdl.describe(pixels, [ball]))[0].argmax()
    size = np.array(ball[2:])
    grid = atoms.atom_activity(
        indexed.store.descriptor, indexed.dictionary, atom, Picture(pixels), size, silent
    )
    row, column = np.unravel_index(grid.values.argmax(), grid.values.shape)
    assert np.abs(np.subtract((grid.lefts[column], grid.tops[row]), ball[:2])).max() < ball[2]


@pytest.mark.parametrize("method", ["exact", "multiprobe"])
def test_the_candidates_hold_what_the_search_returned(indexed, searchable, method):
    snapshot = searchable.snapshot
    results = indexed.search(snapshot.region(30), k=3, method=method, refine=False)
    candidates = snapshot.regions(buckets.candidate_rows(searchable, results))
    assert {hit.region.id for hit in results} <= {region.id for region in candidates}


def test_the_map_never_exaggerates_a_distance(searchable):
    shown, factors = library_map(searchable), searchable.snapshot.factors
    assert shown.rows[-1] >= shown.bounds.row_count
    np.testing.assert_allclose(shown.points, shown.place(factors[shown.rows]), atol=1e-4)
    matrices = to_matrices(factors[shown.rows])
    true = np.array([distance_riemann(matrices[0], matrix) for matrix in matrices])
    flat = np.linalg.norm(shown.points - shown.points[0], axis=1)
    assert (flat <= true + 1e-4).all() and np.corrcoef(flat, true)[0, 1] > 0.7


def test_a_lasso_agrees_with_opencv(searchable):
    shown = library_map(searchable)
    turns = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    star = (np.c_[np.cos(turns), np.sin(turns)] * np.tile([[6], [1]], (7, 1))).astype(np.float32)
    inside = [cv2.pointPolygonTest(star, point, False) > 0 for point in shown.points.tolist()]
    taken = shown.within(star)
    assert sorted(taken) == shown.rows[inside].tolist() and 0 < sum(inside) < len(inside)
    assert not len(shown.within(star + 1000)) and shown.nearest(np.full(2, 1000), np.ones(2)) is None
    assert shown.nearest(shown.points[9], np.ones(2)) == shown.rows[9]
    kept = shown.snapshot.regions(np.array(list(one_for_each_place(shown.snapshot, taken))))
    for region in shown.snapshot.regions(taken):
        count = sum(one.image == region.image and bool(same_place(one.box, region.box)) for one in kept)
        assert count == 1 if region in kept else count >= 1


def test_the_lowest_class_is_drawn_on_top():
    points, area = np.array([[2.5, 1.5], [3.5, 1.5], [-50, 0]]), np.array([[0, 0], [6, 4]])
    expected = np.full((4, 6), 255)
    expected[0:3, 2:5], expected[0:3, 1:4] = 2, 1
    np.testing.assert_array_equal(rasterised(points, np.array([1, 2, 0]), area, (6, 4), 3), expected)


def test_the_maps_groups(searchable):
    snapshot = searchable.snapshot
    rows = np.flatnonzero(snapshot.live)
    labels = grouping.by_label(snapshot)
    assert labels.names == ["ball"] and [snapshot.region(r).label for r in rows[labels.classes == 0]] == [
        "ball"
    ]
    sizes = np.bincount(grouping.by_bucket(snapshot, searchable.searcher.table).classes)[:-1]
    heaviest = searchable.searcher.table.dictionary.coefficients(snapshot.factors[rows]).argmax(axis=1)
    assert sizes.tolist() == [count for _, count in Counter(heaviest).most_common(7)]
    matrices = to_matrices(snapshot.factors[rows])
    order = np.argsort([distance_riemann(matrices[0], matrix) for matrix in matrices])
    bands = grouping.by_distance(snapshot, snapshot.factors[rows[0]], silent).classes[order]
    assert (np.diff(bands) >= 0).all() and bands[0] == 0 and bands[-1] == 6


def test_the_first_training_is_on_record_for_its_own_dictionary_only(indexed):
    report, trials = record_of(indexed.store.space, indexed.dictionary)
    iteration, size, used = report.held_out_usage[-1]
    assert iteration == report.iterations == len(report.batch_objectives) and not trials
    assert size == pytest.approx(report.mean_tuple_size, abs=1.5) and size < used
    assert record_of(indexed.store.space, replace(indexed.dictionary, beta=0.5)) is None
