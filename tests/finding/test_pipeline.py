import gc

import pytest
from PIL import Image

from gdl_gui.finding.nearest import NearestSearch
from gdl_gui.finding.results import Stage
from gdl_gui.search.searcher import Stream
from tests.scenes import BALLS, ground

BALL = "a.png", BALLS["a.png"]


def listed(results):
    return [(hit.region.id, hit.distance) for hit in results]


def test_search_returns_the_last_stage(library):
    stages = list(library.search_in_stages(library.query(*BALL), 8, thorough=True))
    assert [results.stage for results in stages] == [Stage.INDEXED, Stage.FITTED, Stage.LOOKED]
    assert {hit.region.source for hit in stages[0]} <= {"window", "whole"}
    assert listed(stages[-1]) == listed(library.search(*BALL, 8, thorough=True))


@pytest.mark.parametrize("options", [{"k": 30}, {"cutoff": 4.0}, {"thorough": True}], ids=str)
def test_earlier_searches_do_not_change_an_answer(library, options):
    used = library.search(*BALL, 100, thorough=True).query
    assert listed(library.search(used, **options)) == listed(library.search(*BALL, **options))


def test_a_reused_query_does_not_return_what_has_gone(library, folder):
    before = library.search(*BALL, 5, thorough=True)
    (gone,) = (hit for hit in before if hit.region.image.path == "b.png")
    marked = library.search(before.query, relevant=[gone]).query
    Image.fromarray(ground(9)).save(folder / "b.png")
    library.index()
    assert listed(library.search(before.query, thorough=True)) == listed(library.search(*BALL, thorough=True))
    assert "b.png" not in {hit.region.image.path for hit in library.search(marked, k=4)}


def test_an_adjustment_belongs_to_the_new_query_alone(library):
    before = library.search(*BALL, 5)
    hit, query = before[0].region, before.query
    for wider in (3, 6):
        moved = hit._replace(box=hit.box._replace(w=before[0].region.box.w + wider), source="drawn")
        query, hit = query.with_adjustment(hit, moved), moved
        assert moved in [one.region for one in library.search(query)]
    assert listed(library.search(before.query, k=5)) == listed(before)


def test_a_search_is_freed_without_the_collector_whose_full_pass_the_window_never_runs(library):
    query = library.query(*BALL)
    library.search(query)
    gc.collect()
    gc.disable()
    try:
        library.search(query)
        next(library.search_in_stages(query))
        assert not [one for one in gc.get_objects() if type(one) in (NearestSearch, Stream)]
    finally:
        gc.enable()


def test_a_query_is_made_again_if_the_descriptor_changes_meanwhile(quick):
    region, changes = quick.draw("a.png", (40, 50, 60, 60)), [{"descriptor": "texture"}, {}]

    def make():
        example = quick.queries.example_of(region)
        quick.index(**changes.pop(0))
        return quick.queries.of([example])

    assert len(quick.queries.made_by(make).factor) == 15
