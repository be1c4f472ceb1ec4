import errno
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled, InputError
from gdl_gui.base.files import replacing
from gdl_gui.indexing.describing import describe_pending, pending_work
from gdl_gui.storage import database
from gdl_gui.storage.caches import read_cache, write_cache
from tests.scenes import BALLS
from tests.storage.contents import cancel_at, factors_by_id, file_contents, indexed_by, saved

A = BALLS["a.png"]


def victim(*arguments):
    command = [sys.executable, Path(__file__).with_name("victim.py"), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def answers(library):
    searches = (library.search("a.png", A, 10, method=one, refine=False) for one in ("exact", "multiprobe"))
    return [[(hit.region.id, hit.sct) for hit in results] for results in searches]


@pytest.mark.parametrize(("work", "kills"), [("index", 4), ("train", 2), ("label", 3)])
def test_a_killed_process_loses_nothing_confirmed(work, kills, library, folder, tmp_path):
    def run(point):
        path = tmp_path / f"killed at {point}"
        if work != "index":
            shutil.copytree(library.path, path)
        process = victim(path, folder, work, point)
        return path, process.communicate()[0].split(), process.returncode

    expected = factors_by_id(library)
    library.close()
    points = int(run(0)[1][-1])
    for stretch in np.array_split(np.arange(1, points + 1), kills):
        path, confirmed, code = run(np.random.default_rng(0).choice(stretch))
        assert code == 9
        with gdl.Library(path) as survivor:
            # Each edit labels six boxes, and the last may have been saved without being confirmed.
            assert len(saved(survivor)) in (6 * len(confirmed), 6 * len(confirmed) + 6)
            found = factors_by_id(survivor.index(folder))
            assert expected.items() <= found.items()
            assert found.keys() == expected.keys() | {one.id for one in survivor.regions(windows=False)}
            assert all(answers(survivor))
            assert survivor.store.database.read("PRAGMA integrity_check") == [("ok",)]
        assert not list(path.rglob("*.partial"))


def test_two_processes_make_one_library(library, folder, tmp_path):
    processes = [victim(tmp_path / "shared", folder, "index", 0) for _ in range(2)]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0]
    with gdl.Library(tmp_path / "shared") as shared:
        assert factors_by_id(shared) == factors_by_id(library)
        labeller = victim(shared.path, folder, "label", 0)
        for number in range(20):
            shared.draw("a.png", (number, 100, 30, 30), "y")
            shared.catch_up()
        labeller.communicate()
        assert (labeller.returncode, len(saved(shared))) == (0, 68)
        assert len(factors_by_id(shared.index())) == len(factors_by_id(library)) + 68


def test_work_that_another_has_done_meanwhile_is_not_stored_twice(library, folder):
    library.draw("a.png", A, "ball")
    shutil.copy(folder / "b.png", folder / "copy.png")
    with gdl.Library(library.path) as other:

        def overtake(step):
            if step.stage == "Recognising moved files" or step.stage == "Indexing":
                other.index()

        os.utime(folder / "b.png", (1, 1))
        library.index(progress=overtake)
        assert len(library.images()) == 7
        library.draw("b.png", A, "ball")
        pending = pending_work(library.store)
        other.catch_up()
        describe_pending(library.store, pending)
    assert len(factors_by_id(library)) == len(library.store.space.snapshot().factors)


def test_rows_go_to_the_descriptor_that_made_them(library, folder, tmp_path):
    with gdl.Library(tmp_path / "second") as second:
        with pytest.raises(Cancelled):
            second.index(folder, progress=cancel_at("Indexing", 0))
        pending = pending_work(second.store)
        texture = factors_by_id(second.index(descriptor="texture"))
        describe_pending(second.store, pending)
        assert factors_by_id(second) == texture
        assert factors_by_id(second.index(descriptor="appearance")) == factors_by_id(library)


DAMAGES = {
    "deleted": Path.unlink,
    "emptied": lambda file: file.write_bytes(b""),
    "halved": lambda file: os.truncate(file, file.stat().st_size // 2),
    "overwritten": lambda file: file.write_bytes(
        (content := file.read_bytes())[:5000] + b"\xff" * 3000 + content[8000:]
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_each_rebuildable_file_is_rebuilt(damage, library, tmp_path):
    library.draw("b.png", A, "kept")
    expected = answers(library.index()), factors_by_id(library), saved(library)
    library.close()
    files = [file.relative_to(library.path) for file in file_contents(library.path / "arrays")]
    assert len(files) >= 3
    for file in files:
        copy = shutil.copytree(library.path, tmp_path / file.name)
        DAMAGES[damage](copy / file)
        with gdl.Library(copy) as damaged:
            assert (answers(damaged), factors_by_id(damaged), saved(damaged)) == expected


def test_no_damaged_byte_of_a_cache_goes_unnoticed(tmp_path):
    arrays = {"first": np.arange(24).reshape(2, 12), "second": np.ones(2)}
    write_cache(file := tmp_path / "cache.npz", "key", **arrays)
    sound = file.read_bytes()
    for at in range(len(sound)):
        file.write_bytes(sound[:at] + bytes([sound[at] ^ 0x41]) + sound[at + 1 :])
        stored = read_cache(file, "key")
        assert stored is None or all(np.array_equal(stored[name], arrays[name]) for name in arrays)


@pytest.mark.parametrize("room", [100_000, 400_000])
def test_a_full_disk_stops_indexing_with_a_sentence(room, library, cli):
    resource = pytest.importorskip("resource")
    library.draw("a.png", A, "kept")
    count = len(library.regions())
    library.close()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    (rows,) = library.path.rglob("rows-*.bin")
    size = rows.stat().st_size
    # No file may grow past this, which fails a write half-way just as a full disk does.
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + room, limits[1]))
    try:
        code, out, error = cli("index", "-l", library.path, "--density", "dense")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert rows.stat().st_size < size + room
    with gdl.Library(library.path) as reopened:
        assert saved(reopened) == [("a.png", A, "kept")]
        assert indexed_by(reopened) > 0
        assert len(factors_by_id(reopened)) > count
        assert reopened.problems() == []


def test_edits_that_do_not_fit_are_refused_whole(library):
    library.draw("a.png", A, "kept")
    with library.store.database.transaction() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        library.label(library.regions()[1::20], "long" * 1000)
    assert saved(library) == [("a.png", A, "kept")]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (file := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(OSError, match="No space"), replacing(file) as opened:
        opened.write(b"new")
        raise OSError(errno.ENOSPC, "No space")
    assert file_contents(tmp_path) == {file: b"old"}


@pytest.mark.parametrize("crashed", [False, True])
def test_a_newer_library_is_refused_untouched(crashed, library, cli, tmp_path):
    library.close()
    with closing(sqlite3.connect(library.path / database.FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 99")
        with_log = shutil.copytree(library.path, tmp_path / "crashed")
    path = with_log if crashed else library.path

    def lasting():
        return {file: content for file, content in file_contents(path).items() if file.name[-4:] != "-shm"}

    before = lasting()
    code, _, error = cli("index", "-l", path)
    assert (code, "newer gdl-gui" in error, lasting() == before) == (1, True, True)


def test_a_migration_happens_wholly_or_not_at_all(library, monkeypatch):
    library.draw("a.png", A, "kept")
    library.close()
    before, released = file_contents(library.path), database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", [*released, "DELETE FROM edits; DROP TABLE absent"])
    with pytest.raises(InputError, match="is unchanged"):
        gdl.Library(library.path)
    assert file_contents(library.path) == before
    replacement = "CREATE TABLE new AS SELECT * FROM roots; DROP TABLE roots; ALTER TABLE new RENAME TO roots"
    monkeypatch.setattr(database, "MIGRATIONS", [*released, replacement])
    with gdl.Library(library.path) as migrated:
        assert saved(migrated) == [("a.png", A, "kept")]


@pytest.mark.parametrize("kept", [0, 3 * 4096])
def test_a_damaged_database_is_reported_and_left(kept, library, cli):
    library.close()
    file = library.path / database.FILE_NAME
    file.write_bytes(content := file.read_bytes()[:kept].ljust(file.stat().st_size, b"?"))
    code, _, error = cli("list", "-l", library.path)
    assert (code, "is damaged" in error, file.read_bytes() == content) == (1, True, True)
