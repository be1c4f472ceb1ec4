"""A library that version 0.2.0 made of files which are now read differently."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.indexing import describing
from tests.stored.make_misread import BOX

UNCHANGED = {"album.tif", "album.tif [2]", "slide.svs", "known-void.tif", "opaque.tif", "plain.png"}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("misread"), tmp_path / "stored")


@pytest.fixture
def old(stored):
    with gdl.Library(stored / "library") as library:
        yield library.relink(stored / "pictures", index=False)


def boxes(library):
    return {one.label: (one.image.title, one.image.missing, one.id) for one in library.regions(windows=False)}


def test_only_the_pictures_that_differ_are_described_again(old, monkeypatch):
    described, describe = [], describing.describe_file
    monkeypatch.setattr(
        describing, "describe_file", lambda task, *rest: described.append(task[:2]) or describe(task, *rest)
    )
    images = old.index().index().images()
    assert sorted(described) == [(one.file, one.page) for one in images if one.title not in UNCHANGED]
    assert len(described) == len(images) - len(UNCHANGED)
    for region in old.regions():
        if region.image.is_usable:
            np.testing.assert_allclose(old.state.factor(region), old.store.describe(region), atol=1e-4)
    assert [(one.title, one.channels) for one in old.images() if one.path == "rows.tif"] == [("rows.tif", 2)]


def test_boxes_follow_their_page_and_those_with_none_are_kept_and_listed(old):
    before = boxes(old)
    moved = {
        "on album.tif": ("album.tif [2]", False),
        "on slide.svs": ("slide.svs [1]", True),
        "on map.tif.ovr": ("map.tif.ovr", True),
    }
    assert boxes(old.index()) == before | {name: (*now, before[name][2]) for name, now in moved.items()}
    for _ in range(2):
        assert [problem.path for problem in old.index().problems()] == [".", "map.tif.ovr", "slide.svs"]
        assert len(old.images(missing=True)) == 2


def test_a_picture_that_was_away_is_looked_at_when_it_returns(old, stored):
    (stored / "pictures/album.tif").rename(stored / "album.tif")
    old.index()
    (stored / "album.tif").rename(stored / "pictures/back.tif")
    assert boxes(old.index())["on album.tif"][:2] == ("back.tif [2]", False)


def test_the_dictionary_metric_and_searches_stay_until_the_user_agrees(old, cli):
    atoms, made_with = old.dictionary.atoms, old.state.fingerprint

    def assert_usable():
        assert np.array_equal(old.dictionary.atoms, atoms) and old.metric is not None
        saved = old.search(old.saved_search("stain"), k=3, refine=False)
        fresh = old.search("stain-0.tif", BOX, k=3, refine=False)
        assert [hit.distance for hit in saved] == pytest.approx([hit.distance for hit in fresh], abs=1e-3)

    assert "4 channels" in cli("index", "-l", old.path)[1]
    assert old.state.proposed_refit == (4, {"int16": (0, 1023), "uint16": (0, 4095)})
    assert_usable()
    assert "4 channels" not in cli("index", "-l", old.path, "--no-refit")[1]
    assert old.index().state.proposed_refit is None
    assert_usable()
    assert cli("index", "-l", old.path, "--refit")[0] == 0
    assert (old.store.channels, old.store.intensity_range("int16")) == (4, (0, 1023))
    assert old.state.fingerprint != made_with and old.dictionary.side > len(atoms)
    assert (old.state.proposed_refit, len(boxes(old))) == (None, 5)
    assert np.array_equal(old.index(channels=3).dictionary.atoms, atoms)


def test_the_window_asks_before_it_indexes_again(old, app):
    from tests.ui.shell.test_problems import settle_first_problem

    app.open(old.path)
    assert old.store.channels == 3
    settle_first_problem(app, "Index again")
    assert (old.store.channels, old.state.proposed_refit) == (4, None)


def test_a_saved_search_outlives_its_picture(old, stored):
    (stored / "pictures/stain-0.tif").unlink()
    assert (
        len(old.index(regions="all", density="sparse").search(old.saved_search("stain"), k=3, thorough=True))
        == 3
    )
