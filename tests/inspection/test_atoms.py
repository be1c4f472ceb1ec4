import re
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann
from scipy.spatial.distance import cosine

import gdl_gui as gdl
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.semantic import network
from gdl_gui.inspection.bucket_tree import BucketTree
from gdl_gui.inspection.comparing import Comparison
from gdl_gui.inspection.locating import atoms_in_box
from gdl_gui.inspection.mosaics import usual_label
from gdl_gui.inspection.reconstruction import denser, share_kept
from gdl_gui.regions.boxes import Box, same_place
from gdl_gui.regions.records import Region
from gdl_gui.spd.factors import to_matrices
from tests.networks import ColourNetwork
from tests.scenes import BALLS, HEIGHT, TILES, WIDTH, scene


def matrix_of(library, region):
    return to_matrices(library.state.factor(region)[None])[0]


def reference_code(dictionary, matrix):
    """Problem (13) by SciPy: with β, it is least squares towards a shifted target."""
    whitened = dictionary.whitener @ matrix @ dictionary.whitener
    design = np.einsum("ik,jk->ijk", dictionary.atoms, dictionary.atoms).reshape(-1, dictionary.atom_count)
    root = np.linalg.cholesky(design.T @ design + 1e-13 * np.eye(dictionary.atom_count))
    linear = design.T @ (whitened / np.trace(whitened)).ravel() - dictionary.beta
    return scipy.optimize.nnls(root.T, np.linalg.solve(root, linear))[0]


@pytest.fixture(scope="module")
def codes(indexed):
    """Each region's coefficients above ε."""
    dictionary, regions = indexed.dictionary, indexed.regions()
    dense = np.array([reference_code(dictionary, matrix_of(indexed, region)) for region in regions])
    return dict(zip(regions, dense * (dense > dictionary.epsilon), strict=True))


@pytest.fixture
def stack(tmp_path):
    samples = np.random.default_rng(0).normal(size=(90, 12, 30))
    samples[:30, 0] *= 4
    with gdl.Library(tmp_path / "stack") as library:
        yield library.import_matrices(samples @ samples.swapaxes(1, 2), ["loud"] * 30 + ["quiet"] * 60)


def heaviest_first(code):
    return tuple(np.argsort(-code, kind="stable")[: np.count_nonzero(code)].tolist())


def overlap(first, second):
    return first.image == second.image and bool(same_place(first.box, second.box))


def test_examples_are_strong_distinct_and_from_different_pictures(indexed, codes):
    spread = 0
    for atom in range(indexed.dictionary.atom_count):
        users = sorted((one for one in codes if codes[one][atom]), key=lambda one: -codes[one][atom])
        places = []
        for region in users:
            if len(places) < 4 and not any(overlap(region, kept) for kept in places):
                places.append(region)
        examples = indexed.atoms.examples(atom, 4)
        assert len(examples) == len(places) and examples[:1] == users[:1]
        if places:
            floor = 0.6 * codes[places[-1]][atom]
            pictures = {one.image for one in users if codes[one][atom] >= floor}
            assert len({one.image for one in examples}) == min(4, len(pictures))
            assert all(codes[one][atom] >= floor for one in examples)
            assert sum(overlap(one, other) for one in examples for other in examples) == len(examples)
            spread += len({one.image for one in examples}) > len({one.image for one in places})
    assert spread


def test_a_search_by_atoms_finds_what_a_scan_does(indexed, codes):
    pairs = Counter(heaviest_first(code)[:2] for code in codes.values())
    first, second = next(pair for pair, _ in pairs.most_common() if len(pair) == 2)
    both = [one for one, code in codes.items() if code[first] and code[second]]
    others = Counter(atom for one in both for atom in heaviest_first(codes[one]))
    unwanted = next(atom for atom, count in others.most_common() if count < len(both))
    expected = [one for one in both if not codes[one][unwanted]]
    expected.sort(key=lambda one: -codes[one][first] * codes[one][second])
    places = []
    for region in expected:
        places += [region] * (not any(overlap(region, kept) for kept in places))
    assert indexed.atoms.search([first, second], [unwanted], k=1000) == places != []
    assert not any(codes[one][first] for one in indexed.atoms.search(without=[first]))


def test_buckets_narrow_atom_by_atom_and_leave_the_query_out(indexed, codes):
    keys = {region: heaviest_first(code) for region, code in codes.items()}
    for query in list(codes)[::97]:
        buckets = indexed.atoms.buckets(query)
        assert list(buckets) == [keys[query][: depth + 1] for depth in range(len(keys[query]))]
        for key, members in buckets.items():
            assert set(members) == {
                one for one in keys if keys[one][: len(key)] == key and not overlap(one, query)
            }
    snapshot, searcher = indexed.state.searchable()
    tree = BucketTree(searcher.table.codes, snapshot.live)
    branches = tree.children(tree.children(tree.root)[0])
    expected = Counter(key[:2] for key in keys.values() if len(key) > 1 and key[0] == branches[0].key[0])
    assert [len(one.rows) for one in branches] == sorted(expected.values(), reverse=True)
    assert {one.key: len(one.rows) for one in branches} == expected


ON_AND_OFF = [
    (BALLS["a.png"], (38, 0, 64, 120), np.s_[8:14, 3:13], np.s_[:3]),
    (TILES["a.png"], (135, 135, 130, 60), np.s_[3:13, 10:15], np.s_[:, :5]),
]


@pytest.mark.parametrize(("thing", "around", "on", "off"), ON_AND_OFF)
def test_a_things_own_atom_lies_on_it(indexed, thing, around, on, off):
    image = indexed.images()[0]
    grids = indexed.atoms.locate(Region(image, Box(*around)))
    grid = grids[next(atom for atom in indexed.atoms.code(Region(image, Box(*thing))) if atom in grids)]
    assert grid[on].mean() > 5 * grid[off].mean()


def test_so_it_does_when_the_rows_come_from_a_network(monkeypatch):
    monkeypatch.setattr(network, "pretrained", ColourNetwork)
    descriptor, picture = descriptor_named("semantic"), Picture(scene("a.png"))
    windows = np.array([(x, y, 40, 40) for x in range(0, 281, 20) for y in range(0, 201, 20)])
    learner = gdl.DictionaryLearner(48, 0.033, n_iter=20).fit(descriptor.describe(picture, windows))
    for thing, around, on, off in ON_AND_OFF:
        atom = learner.transform(descriptor.describe(picture, np.array([thing])))[0].argmax()
        grid = atoms_in_box(descriptor, learner.dictionary_, range(48), picture, Box(*around))[atom]
        assert grid[on].mean() > 5 * grid[off].mean()


def test_a_large_box_is_explained_at_the_scale_that_described_it(indexed):
    large, atoms = Picture(scene("a.png")), range(indexed.dictionary.atom_count)
    descriptor, dictionary = indexed.state.descriptor, indexed.dictionary
    found = atoms_in_box(descriptor, dictionary, atoms, large, Box(0, 0, WIDTH, HEIGHT))
    small = Picture(cv2.pyrDown(cv2.pyrDown(scene("a.png"))))
    np.testing.assert_allclose(found, atoms_in_box(descriptor, dictionary, atoms, small, Box(0, 0, 80, 60)))


def test_a_comparison_has_the_shares_and_the_rank_of_a_reference(indexed, codes):
    query, result = (list(codes)[number] for number in (0, 300))
    found = indexed.atoms.compare(query, result)
    own, other = (codes[one] / codes[one].sum() for one in (query, result))
    assert tuple(found.query) == heaviest_first(own)
    assert found.overlap == pytest.approx(np.minimum(own, other).sum(), abs=1e-5)
    most_in_common = {np.minimum(own, other).argmax()} if found.overlap else set()
    assert set(found.more_in_result) == set(np.flatnonzero(other > 3 * own)) - most_in_common
    D = indexed.dictionary.atoms
    pairs = {(a, b) for a in found.query for b in found.result if a != b}
    assert found.twins == {(a, b) for a, b in pairs if (1 - cosine(D[:, a], D[:, b])) ** 2 >= 0.6}
    distances = [distance_riemann(matrix_of(indexed, query), matrix_of(indexed, one)) for one in codes]
    assert found.closeness == pytest.approx(np.mean(np.array(distances) > distances[300]), abs=0.05)
    assert indexed.atoms.compare(query, query).sentence() == "The result has the same matrix as the query."


def test_the_sentence():
    near = Comparison({1: 0.5, 2: 0.2, 3: 0.3}, {1: 0.4, 2: 0.2, 3: 0.01, 4: 0.39}, 2.0, 0.975, {1: "sky"})
    assert near.sentence() == (
        "The result is nearer to the query than 97% of the library: their codes overlap by 61%, with “sky” "
        "and atom 2 in both; the query has far more of atom 3, and only the result has atom 4."
    )
    assert near._replace(result={9: 1.0}, closeness=0.4).sentence() == (
        "The result is not a close match (about 60% of the library is nearer): the two have no atom in "
        "common; only the query has “sky”, and only the result has atom 9."
    )
    assert near._replace(twins={(3, 4)}).sentence().endswith("has atom 4, which is much like it.")
    assert ", although the two have no atom" in near._replace(result={9: 1.0}).sentence()


SHARES = st.dictionaries(st.integers(0, 7), st.floats(0.01, 1), max_size=5).map(
    lambda code: {atom: weight / sum(code.values()) for atom, weight in code.items()}
)


@given(SHARES, SHARES, st.dictionaries(st.integers(0, 7), st.sampled_from(["sky", "fur"])))
def test_the_sentence_says_one_true_thing_of_each_atom(query, result, names):
    sentence = Comparison(query, result, 1.0, 0.95, names).sentence()
    own, other = Counter(), Counter()
    for totals, code in ((own, query), (other, result)):
        for atom, share in code.items():
            totals[names.get(atom, str(atom))] += share
    truths = {
        "only the query": lambda name: name in own and name not in other,
        "only the result": lambda name: name in other and name not in own,
        "query has far more": lambda name: own[name] > 2 * other[name] > 0,
        "result has far more": lambda name: other[name] > 2 * own[name] > 0,
        "in both": lambda name: name in own and name in other,
    }
    spoken = re.compile(r"(?<=atom )\d|(?<=“)\w+").findall
    assert len(spoken(sentence)) == len(set(spoken(sentence)))
    for part in re.split("; |, and ", sentence):
        for name in spoken(part):
            assert [is_true(name) for words, is_true in truths.items() if words in part] == [True]
    assert ("no atom in common" in sentence) == (not own & other)


def test_most_examples_must_lie_on_a_label(indexed):
    snapshot, image = indexed.state.searchable().snapshot, indexed.images()[0]
    inside, around = Region(image, Box(50, 60, 30, 30)), Region(image, image.whole)
    assert usual_label(snapshot, [inside, inside, around]) == "ball"
    assert usual_label(snapshot, [inside, around]) == usual_label(snapshot, []) == ""


def test_each_class_has_the_atoms_of_its_matrices(stack):
    usage = stack.atoms.by_class()
    assert usage.labels == ["quiet", "loud"] and usage.sizes.tolist() == [60, 30]
    for label, shares in zip(usage.labels, usage.shares, strict=True):
        own = [matrix_of(stack, one) for one in stack.regions() if one.label == label]
        dense = np.array([reference_code(stack.dictionary, matrix) for matrix in own])
        np.testing.assert_allclose(shares, (dense > stack.dictionary.epsilon).mean(axis=0))
    np.testing.assert_allclose(usage.elsewhere, usage.shares[::-1])
    loud = stack.atoms.examples(atom := usage.atoms_of(1)[0], 1)[0]
    assert usage.typical_of(atom) == ["loud"]
    assert loud.label == "loud" and stack.atoms.locate(loud)[atom].argmax() == 0


def test_a_denser_code_keeps_more_and_can_be_adopted(stack):
    region, sparse = stack.regions()[70], stack.dictionary
    factor, size = stack.state.factor(region), len(stack.atoms.code(region))
    dense = denser(factor, sparse)
    assert share_kept(factor, dense) > share_kept(factor, sparse) + 0.2
    stack.atoms.rename(3, "kept")
    stack.atoms.recode(dense.beta, dense.epsilon)
    assert len(stack.atoms.code(region)) > size and stack.atoms.names() == {3: "kept"}
    with pytest.raises(gdl.InputError, match="tuples are empty"):
        stack.atoms.recode(0.99, 0.001)
    assert stack.dictionary.beta == dense.beta


def test_names_stay_with_their_dictionary(stack, tmp_path):
    stack.atoms.rename(np.int64(2), " <b>'é\n ")
    stack.atoms.rename(5, "gone")
    stack.atoms.rename(5, "")
    named = stack.dictionary
    stack.save_dictionary(tmp_path / "named.npz")
    samples = np.random.default_rng(1).normal(size=(200, 12, 30))
    stack.import_matrices(samples @ samples.swapaxes(1, 2), names=[f"more {n}" for n in range(200)])
    assert stack.dictionary.key == named.key
    stack.train(n_iter=2)
    assert stack.atoms.names() == {} and stack.atoms.names(replace(named, beta=0.5)) == {2: "<b>'é"}
    stack.load_dictionary(tmp_path / "named.npz")
    with gdl.Library.open(stack.path) as again:
        assert again.atoms.names() == {2: "<b>'é"}


def test_slips_are_named(indexed, tmp_path):
    for call, cause in [
        (lambda: indexed.atoms.examples(64), "no atom 64; they run from 0 to 63"),
        (lambda: indexed.atoms.examples(1, 0), "k must be"),
        (lambda: indexed.atoms.rename("sky", "sky"), "whole number"),
        (lambda: indexed.atoms.rename(1, "x" * 101), "at most 100"),
        (lambda: indexed.atoms.search(3), "list"),
        (lambda: indexed.atoms.search([3], [3]), "both with and without atom 3"),
        (lambda: indexed.atoms.code(3), "Expected a region"),
        (lambda: indexed.atoms.recode(float("nan"), 0), "at least 0"),
    ]:
        with pytest.raises(gdl.InputError, match=cause):
            call()
    with gdl.Library(tmp_path / "empty") as empty, pytest.raises(gdl.InputError, match="no dictionary"):
        empty.atoms.by_class()
