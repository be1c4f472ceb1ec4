"""The short cuts of the label aids give what the long way gives."""

import numpy as np
import pytest
from PIL import Image

import gdl_gui as gdl
from gdl_gui.labelling.suggestions import Voters, likely_mislabels
from tests.matrices import random_spd, reference_distances
from tests.scenes import BALLS, TILES


def test_duplicates_are_those_of_comparing_every_pair(tmp_path):
    random = np.random.default_rng(0)
    originals = random.uniform(60, 190, (150, 24, 24, 3))
    # The noise puts the copies on both sides of the limit.
    noise = random.normal(size=originals.shape) * np.linspace(3, 12, 150)[:, None, None, None]
    pictures = random.permutation(np.concatenate([originals, originals + noise])).astype(np.uint8)
    (folder := tmp_path / "pictures").mkdir()
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{number:03}.png")
    centred = pictures - pictures.mean(axis=(1, 2), keepdims=True)
    correlations = np.tril(np.corrcoef(centred.reshape(300, -1)), -1)
    expected = {(row, int(own.argmax())) for row, own in enumerate(correlations) if own.max() >= 0.98}

    with gdl.Library(tmp_path / "library") as library:
        assert library.near_duplicates() == []
        found = library.index(folder, regions="whole").near_duplicates()
    assert 30 < len(expected) < 120
    assert {(int(one.image.path[:3]), int(one.original.path[:3])) for one in found} == expected


def test_copies_are_found_among_more_matrices_than_are_sampled(tmp_path):
    samples = np.random.default_rng(0).normal(size=(4500, 5, 20))
    matrices = samples @ samples.swapaxes(1, 2)
    matrices[[2001, 4499]] = 1.001 * matrices[[2000, 0]]
    with gdl.Library(tmp_path / "library") as library:
        found = library.import_matrices(matrices, names=[f"{n:04}" for n in range(4500)]).near_duplicates()
    assert {(one.image.path, one.original.path) for one in found} == {("2001", "2000"), ("4499", "0000")}
    assert [one.difference for one in found] == pytest.approx([np.sqrt(5) * np.log(1.001)] * 2)


def test_mislabels_are_those_of_a_full_vote_also_after_relabelling(tmp_path):
    random, voters = np.random.default_rng(0), Voters()
    matrices = random_spd(random, 400, 2)
    table = np.array([reference_distances(matrices, one) for one in matrices]) + np.diag([np.inf] * 400)
    nearest = np.argsort(table)[:, :5]
    labels = (matrices[:, 0, 1] > 0) ^ (random.random(400) < 0.25)
    with gdl.Library(tmp_path / "library") as library:
        library.import_matrices(matrices, [str(one) for one in labels], names=[f"{n:03}" for n in range(400)])
        for _ in range(2):
            weights = 1 / np.take_along_axis(table, nearest, 1)
            against = np.average(labels[nearest] != labels[:, None], axis=1, weights=weights)
            found = voters.likely_mislabels(library.store.space.snapshot())
            shares = {int(one.region.image.path): one.share for one in found}
            assert shares == pytest.approx({row: against[row] for row in np.flatnonzero(against >= 0.7)})
            # Some are outvoted although their very nearest agrees.
            assert any(labels[nearest[row, 0]] == labels[row] for row in shares)
            labels[:100] = True
            library.label([one for one in library.regions() if int(one.image.path) < 100], "True")


def test_remembered_neighbours_follow_changes_of_label(library, folder):
    balls = [library.draw(folder / name, BALLS[name], "ball") for name in BALLS]
    for name in TILES:
        library.draw(folder / name, TILES[name], "tile")
    library.catch_up()
    voters = Voters()
    for changed, label, doubted in ((0, "ball", 0), (0, "tile", 1), (1, "", 1), (0, "ball", 0)):
        library.label([balls[changed]], label)
        snapshot = library.store.space.snapshot()
        found = voters.likely_mislabels(snapshot)
        assert found == likely_mislabels(snapshot) and len(found) == doubted
