"""A saved search knows its own pictures and matrices from others of the same name."""

import numpy as np
import pytest
import tifffile

import gdl_gui as gdl
from gdl_gui.storage.store import Store
from tests.scenes import ground


def of_stack(library, folder, seed):
    folder.mkdir()
    pages = np.array([ground(seed + page)[:40, :40] for page in range(3)])
    tifffile.imwrite(folder / "s.tif", pages, photometric="rgb")
    return library.index(folder, regions="whole")


def of_matrices(library, _, seed):
    roots = np.random.default_rng(seed).normal(size=(3, 4, 9))
    return library.import_matrices(roots @ roots.mT, names=["a", "b", "c"])


def marked_query(library):
    _, example, marked = library.regions()
    return library.search(example, relevant=[marked]).query


def places(query):
    return [one.region and one.region.id for one in (*query.examples, *query.marks)]


@pytest.mark.parametrize("filled", [of_stack, of_matrices])
def test_a_namesake_is_not_taken_for_the_example_or_a_mark(filled, tmp_path):
    with gdl.Library(tmp_path / "first") as first:
        query = marked_query(filled(first, tmp_path / "pictures", 0))
        first.export_search(tmp_path / "search", query)
        assert all(places(query)) and places(first.saved_search(tmp_path / "search")) == places(query)
    for seed, expected in ((0, places(query)), (5, [None, None])):
        with gdl.Library(tmp_path / f"library {seed}") as other:
            assert places(marked_query(filled(other, tmp_path / str(seed), seed))) == places(query)
            assert places(other.saved_search(tmp_path / "search")) == expected


@pytest.mark.parametrize("filled", [of_stack, of_matrices])
def test_a_search_saved_without_fingerprints_opens_whole(filled, tmp_path, monkeypatch):
    with gdl.Library(tmp_path / "library") as library:
        query = marked_query(filled(library, tmp_path / "pictures", 0))
        with monkeypatch.context() as as_before:
            as_before.setattr(Store, "fingerprint_of", lambda _, image: image.fingerprint)
            library.save_search("old", query)
        assert places(library.saved_search("old")) == places(query)


def test_a_page_that_changed_before_saving_is_not_the_example(tmp_path):
    with gdl.Library(tmp_path / "library") as library:
        query = marked_query(of_stack(library, tmp_path / "pictures", 0))
        pages = tifffile.imread(tmp_path / "pictures/s.tif")
        tifffile.imwrite(tmp_path / "pictures/s.tif", pages // 2, photometric="rgb", description="darker")
        library.index().save_search("late", query)
        assert places(library.saved_search("late")) == [None, None]
