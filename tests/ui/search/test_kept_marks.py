import gc
import json
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from gdl_gui.finding.marked_searches import KEPT_SEARCHES
from gdl_gui.regions.boxes import Box
from tests.scenes import BALLS, TILES


@pytest.fixture
def app(app, library):
    app.open(library.path)
    app.draw(BALLS["a.png"])
    return app


def marks(query):
    return [(mark.region.id, mark.relevant) for mark in query.marks]


def mark(app, row, relevant):
    app.finder.mark(app.grid.hits[row : row + 1], relevant)
    return marks(app.finder.query)


def reopen(app, library):
    app.window.close_library()
    app.open(library.path)


def test_marks_come_back_although_the_window_closed_at_once(app, library):
    mark(app, 0, True)
    made = mark(app, 6, False)
    reopen(app, library)
    assert marks(app.finder.query) == made and "1 ✓  1 ✗" in app.results.caption.text()
    app.finder.clear_marks()
    reopen(app, library)
    assert marks(app.finder.query) == [] and not library.marked_searches.all()


def test_marks_are_in_the_library_before_the_window_closes_and_follow_undo(app, library):
    made = mark(app, 0, True)
    mark(app, 6, False)
    app.session.undo_stack.undo()
    app.settle()
    (kept,) = library.marked_searches.all()
    assert marks(library.marked_searches.read(kept.query_id)) == made


def test_marks_survive_a_killed_window(app, library):
    app.window.close_library()
    command = [sys.executable, "-m", "tests.ui.search.victim", library.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[3]) as window:
        try:
            made = [tuple(one) for one in json.loads(window.stdout.readline())]
            assert window.poll() is None
        finally:
            window.kill()
    app.open(library.path)
    assert len(made) == 2 and marks(app.finder.query) == made


def test_new_boxes_and_another_descriptor_lose_no_marks(app, library):
    of_balls = mark(app, 0, True)
    app.settle()
    app.show("b.png")
    app.draw(TILES["b.png"])
    of_tiles = mark(app, 6, False)
    app.draw(BALLS["b.png"])
    app.window.close_library()
    app.open(library.index(descriptor="texture").path)
    assert app.finder.query.origins[0].box == BALLS["b.png"] and app.grid.hits
    app.choose(app.window.commands.menus["/marked"], "b.png: 0 ✓")
    app.settle()
    assert marks(app.finder.query) == of_tiles and app.session.image.path == "b.png" and app.grid.hits
    app.choose(app.window.commands.menus["/marked"], "a.png: 1 ✓")
    app.settle()
    assert marks(app.finder.query) == of_balls and app.session.image.path == "a.png"
    app.choose(app.window.commands.menus["/marked"], "b.png: 0 ✓")
    app.settle()
    app.finder.step(1)
    assert marks(app.finder.query) == of_balls


def test_marks_can_be_undone_and_redone_after_a_change_of_descriptor(app):
    first, both = mark(app, 0, True), mark(app, 6, False)
    for descriptor, step, expected in (("texture", "undo", first), ("objects", "redo", both)):
        app.session.index(descriptor=descriptor)
        app.settle()
        getattr(app.session.undo_stack, step)()
        app.settle()
        assert marks(app.finder.query) == expected and app.grid.hits and not app.finder.scheduler.problem


def test_a_card_left_from_the_descriptor_before_can_be_marked(app):
    made, descriptor = [], app.finder.query.descriptor

    def mark_at_once():
        if app.finder.query.descriptor != descriptor and not made:
            made.append((app.grid.hits[1].region.id, True))
            app.finder.mark(app.grid.hits[1:2], True)

    app.finder.query_changed.connect(mark_at_once)
    app.session.index(descriptor="texture")
    app.settle()
    assert made and marks(app.finder.query) == made and app.grid.hits and not app.finder.scheduler.problem


def test_a_read_only_library_can_be_marked(app, library, read_only):
    made = mark(app, 0, True)
    read_only(library.path)
    reopen(app, library)
    assert len(mark(app, 6, False)) == 2
    reopen(app, library)
    assert marks(app.finder.query) == made


def test_the_oldest_marked_search_makes_room(quick):
    region, ids = quick.regions()[1], []
    for _ in range(KEPT_SEARCHES + 1):
        query = quick.query("a.png").with_mark(region, quick.state.factor(region), True)
        quick.marked_searches.keep(query)
        ids.append(query.id)
    assert [one.query_id for one in quick.marked_searches.all()] == ids[:0:-1]


def test_old_searches_are_let_go_although_their_marks_can_be_undone(app, monkeypatch):
    monkeypatch.setattr("gdl_gui.ui.search.remembering._HISTORY_BYTES", 2**20)
    mark(app, 0, True)
    app.settle()
    pixels = weakref.ref(app.finder.query.examples[0].patch.pixels)
    for shift in range(1, 11):
        app.finder.search_box(Box(40 + shift, 50, 60, 60))
        app.settle()
    gc.collect()
    assert pixels() is None
    app.session.undo_stack.undo()
    assert not app.finder.query.marks


def test_a_box_drawn_before_its_picture_was_indexed_comes_back_on_it(quick):
    region = quick.regions()[0]
    early = region._replace(image=region.image._replace(fingerprint=""))
    quick.save_search("early", quick.queries.of([quick.queries.example_of(early)]))
    assert [one.id for one in quick.saved_search("early").origins] == [region.id]
