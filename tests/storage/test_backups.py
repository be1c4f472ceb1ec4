"""A library that is restored from a backup, or that may only be read."""

import shutil
import tempfile
from pathlib import Path

import pytest
from PIL import Image

import gdl_gui as gdl
from tests.scenes import BALLS, ground
from tests.storage.contents import file_contents, saved

A = BALLS["a.png"]


def test_a_restored_backup_uses_no_cache_of_the_rows_that_it_lost(library, folder, tmp_path):
    def add(name, tint):
        Image.fromarray((ground(len(name)) * tint).astype("uint8")).save(folder / name)
        with gdl.Library(library.path) as reopened:
            reopened.index()

    library.close()
    backup = shutil.copy(library.path / "library.sqlite", tmp_path / "backup")
    add("monday.png", (1, 0.3, 0.3)), add("tuesday.png", (0.3, 1, 0.3))
    shutil.copy(backup, library.path / "library.sqlite")
    add("friday.png", (0.2, 0.2, 1))
    with gdl.Library(library.path) as restored:
        snapshot, searcher = restored.store.space.searchable()
        for row in range(0, len(snapshot.factors), 20):
            assert searcher.nearest("exact", snapshot.factors[row].astype(float), 1).rows.tolist() == [row]
        codes = searcher.table.codes
    for cache in library.path.rglob("*.codes.npz"):
        cache.unlink()
    with gdl.Library(library.path) as afresh:
        assert codes.log_traces == pytest.approx(
            afresh.store.space.searchable().searcher.table.codes.log_traces
        )


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("owner_is_at_work", [False, True])
def test_a_read_only_library_is_searched_and_exported_untouched(
    owner_is_at_work, library, read_only, scratch, tmp_path
):
    expected = [hit.region.box for hit in library.search("a.png", A, 5, other_images=True)]
    # It has no matrix yet, so the reader has rows to add.
    library.draw("a.png", A, "ball")
    if not owner_is_at_work:
        library.close()
    read_only(library.path)
    before = file_contents(library.path)
    with gdl.Library.open(library.path) as reader:
        assert [hit.region.box for hit in reader.search("a.png", A, 5, other_images=True)] == expected
        assert (saved(reader), reader.export(tmp_path / "out", "yolo")) == ([("a.png", A, "ball")], 1)
    assert file_contents(library.path) == before and not list(scratch.iterdir())


def test_an_older_read_only_library_is_not_upgraded(read_only, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/format-1/library", tmp_path / "old")
    read_only(stored)
    before = file_contents(stored)
    with gdl.Library.open(stored) as reader:
        assert reader.export(tmp_path / "out.csv", "csv") == 3
        assert len(reader.search(reader.saved_search("tiles"), k=5, refine=False)) == 5
    assert file_contents(stored) == before


def test_a_read_only_library_refuses_what_it_could_not_keep(quick, read_only, folder, tmp_path):
    quick.close()
    read_only(quick.path)
    with gdl.Library.open(quick.path) as reader:
        for change in (
            lambda: reader.draw("a.png", A, "ball"),
            lambda: reader.check("a.png"),
            lambda: reader.save_search("balls", reader.query("a.png", A)),
            lambda: reader.add_folder(tmp_path),
            lambda: reader.relink(folder),
            lambda: reader.train(10),
            reader.index,
        ):
            with pytest.raises(gdl.InputError, match="is read-only"):
                change()
