import numpy as np
import pytest
from PIL import Image, ImageEnhance
from pyriemann.geometry.distance import distance_riemann

import gdl_gui as gdl
from tests.scenes import BALLS, TILES


def test_a_new_box_gets_the_weighted_vote_of_its_five_nearest(library, folder):
    new = library.draw(folder / "a.png", BALLS["a.png"])
    assert library.suggest_label(new) is None
    known = [(name, BALLS[name], "ball") for name in ("b.png", "c.png")]
    known += [(name, box, "tile") for name, box in TILES.items()]
    for name, box, label in known:
        library.draw(folder / name, box, label)
    library.draw(folder / "a.png", np.add(BALLS["a.png"], 1), "on the same place")

    own = gdl.describe(folder / "a.png", [new.box])[0]
    nearest = sorted(
        (distance_riemann(own, gdl.describe(folder / name, [box])[0]), label) for name, box, label in known
    )[:5]
    found = library.suggest_label(new)
    assert found.label == "ball" and [one.label for one in found.neighbours] == [one[1] for one in nearest]
    share = sum(1 / d for d, label in nearest if label == "ball") / sum(1 / d for d, _ in nearest)
    assert found.share == pytest.approx(share, rel=1e-3)


def test_only_the_planted_mislabel_is_listed(library, folder):
    assert library.likely_mislabels() == []
    for name in BALLS:
        library.draw(folder / name, BALLS[name], "tile" if name == "c.png" else "ball")
        library.draw(folder / name, TILES[name], "rare" if name == "b.png" else "tile")
    (found,) = library.likely_mislabels()
    assert (found.region.image.path, found.region.label, found.label) == ("c.png", "tile", "ball")


def test_resized_and_brightened_copies_are_found_but_not_the_same_things_elsewhere(library, folder):
    assert library.near_duplicates() == []
    with Image.open(folder / "a.png") as a, Image.open(folder / "b.png") as b:
        a.resize((200, 150)).save(folder / "small.jpg", quality=60)
        ImageEnhance.Brightness(b).enhance(1.1).save(folder / "light.png")
        Image.new("RGB", (64, 64), "white").save(folder / "blank.png")
    found = library.index().near_duplicates()
    pairs = sorted(sorted([one.image.path, one.original.path]) for one in found)
    assert pairs == [["a.png", "small.jpg"], ["b.png", "light.png"]]


def test_a_repeated_matrix_is_a_duplicate(tmp_path):
    samples = np.random.default_rng(0).normal(size=(40, 5, 20))
    matrices = samples @ samples.swapaxes(1, 2)
    matrices[31] = 1.001 * matrices[4]
    with gdl.Library(tmp_path / "library") as library:
        (found,) = library.import_matrices(matrices, names=[f"m{n:02}" for n in range(40)]).near_duplicates()
    assert {found.image.path, found.original.path} == {"m04", "m31"}
    assert found.difference == pytest.approx(distance_riemann(matrices[4], matrices[31]))
