"""Files that each released format wrote, which must open for ever."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gdl_gui as gdl
from gdl_gui.base.errors import InputError
from tests.scenes import ground
from tests.storage.contents import class_numbers, file_contents, saved
from tests.stored.make import outlines


@pytest.fixture(params=["format-1", "format-2", "format-3"])
def stored(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "stored")


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


def test_the_library_opens_with_all_that_the_user_made(stored, expected):
    with gdl.Library(stored / "library") as library:
        library.relink(stored / "pictures")
        assert saved(library) == [(path, tuple(box), label) for path, box, label in expected["saved"]]
        assert [region.id for region in library.regions(windows=False)] == expected["ids"]
        assert library.store.labels.classes.given() == {"ball": 7}
        assert library.dictionary.atoms.tolist() == expected["atoms"]
        assert library.metric.side == 5
        assert outlines(library) == expected.get("outlines", [])
        assert [image.path for image in library.excluded()] == expected.get("excluded", [])
        assert library.store.database.document_names("dismissal") == expected.get("dismissed", [])
        for name in ("tiles", stored / "search.npz"):
            query = library.saved_search(name)
            assert query.examples[0].region.id == expected["example"]
            assert [(mark.region.id, mark.relevant) for mark in query.marks] == [(expected["marked"], False)]
            assert len(library.search(query, k=5)) == 5


def test_the_library_keeps_its_checks_and_takes_more(stored, expected):
    with gdl.Library(stored / "library") as library:
        library.relink(stored / "pictures").check("c.png")
        checked = {image.path: sorted(labels) for image, labels in library.checked().items()}
    assert checked == expected.get("checked", {}) | {"c.png": ["ball", "bälle", "tile"]}


@pytest.mark.parametrize("stored", ["format-2"], indirect=True)
def test_annotation_files_are_read_again_for_their_outlines(stored):
    with gdl.Library(stored / "library") as library:
        assert library.store.images.annotations_signature(Path("/gone/pictures")) is None


def test_classes_keep_the_numbers_of_the_last_export(stored):
    with gdl.Library(stored / "library") as library:
        library.relink(stored / "pictures").draw("b.png", (1, 1, 9, 9), "ant")
        library.export(stored / "out.json", "coco")
    assert class_numbers(stored / "out.json") == {"ball": 7, "bälle": 8, "tile": 9, "ant": 10}


def test_a_picture_that_was_labelled_then_is_told_from_its_successor(stored):
    with gdl.Library(stored / "library") as library:
        library.relink(stored / "pictures")
        Image.fromarray(ground(9, 80, 60)).save(stored / "pictures/a.png")
        regions = library.index().regions(windows=False)
    assert {one.label: one.image.missing for one in regions} == {"ball": True, "tile": True, "bälle": False}


def test_fitted_files_give_the_answers_they_gave(stored, expected):
    queries = np.array(expected["queries"])
    codes = gdl.DictionaryLearner.load(stored / "dictionary.npz").transform(queries)
    np.testing.assert_allclose(codes, expected["codes"], atol=1e-6)
    vectors = gdl.LogDetMetric.load(stored / "metric.npz").transform(queries)
    np.testing.assert_allclose(vectors, expected["vectors"], atol=1e-6)
    assert gdl.SPDIndex.load(stored / "index.npz").kneighbors(queries, 1)[1].tolist() == expected["nearest"]


@pytest.mark.parametrize("kind", ["dictionary", "metric", "index", "search"])
@pytest.mark.parametrize("fault", ["newer gdl-gui", "damaged"])
def test_newer_and_pickled_files_are_refused_untouched(kind, fault, stored):
    with np.load(file := stored / f"{kind}.npz") as archive:
        arrays = dict(archive)
    if fault == "damaged":
        arrays["extra"] = np.array([{}], object)
    else:
        arrays["header"] = json.dumps(json.loads(str(arrays["header"])) | {"version": 99})
    np.savez(file, **arrays)
    # Opening an older library upgrades it.
    gdl.Library(stored / "library").close()
    before = file_contents(stored)
    with gdl.Library(stored / "library") as library, pytest.raises(InputError, match=fault):
        loaders = {"dictionary": library.load_dictionary, "metric": library.load_metric}
        (loaders | {"index": gdl.SPDIndex.load, "search": library.saved_search})[kind](file)
    assert file_contents(stored) == before
