import json
from pathlib import Path

import pytest

import gdl_gui as gdl
from gdl_gui.base.arguments import choices_for
from tests.scenes import BALLS

BALL = "a.png", BALLS["a.png"]


def test_slips_are_named(library, folder, tmp_path):
    hits, out = library.search(*BALL, k=3), tmp_path / "out"
    for call, cause in [
        (lambda: gdl.Library(5), "path must be a path, not int"),
        (lambda: gdl.Library.open(None), "path must be a path, not NoneType"),
        (lambda: gdl.describe(folder / "a.png", intensity_range=5), "two numbers"),
        (lambda: library.index([folder, 5]), "folder must be a path"),
        (lambda: library.index(descripter="texture"), "no option 'descripter'.*'descriptor'"),
        (lambda: library.index(progress=True), "progress must be a function"),
        (lambda: library.search(*BALL, otherimages=True), "no option 'otherimages'.*'other_images'"),
        (lambda: library.search(*BALL, 2.5), "k must be a whole number"),
        (lambda: library.search(*BALL, label=3), "label must be text"),
        (lambda: library.search(*BALL, cutoff="far"), "cutoff must be a number"),
        (lambda: library.index(density=4), "density must be text"),
        (lambda: library.train(n_iter=2.5), "n_iter must be a whole number"),
        (lambda: library.label(3, "ball"), "a region, a hit or an id"),
        (lambda: library.draw("a.png", [BALL[1], (1, 1, 9, 9)]), "one box at a time"),
        (lambda: library.train(natoms=5), "no option 'natoms'.*'n_atoms'"),
        (lambda: library.evaluate(coverage=5), "at most 1"),
        (lambda: library.save_search("balls", hits), "results.query"),
        (lambda: library.export(out, "html", hits[:2]), "whole results"),
        (lambda: library.export(out, "csv", library.regions()), "Only a count or the hits"),
    ]:
        with pytest.raises(gdl.InputError, match=cause):
            call()
    assert not out.exists() and not library.regions(windows=False)


def test_folders_may_come_in_a_list(folder, tmp_path):
    other = (folder / "more").rename(tmp_path / "other")
    with gdl.Library(tmp_path / "library") as library:
        assert library.index([folder, other], regions="whole").folders() == [folder, other]


def test_natural_spellings_work(library):
    hits = library.search(*BALL, folder="more")
    for folder in (Path("more"), "./more/"):
        assert [hit.region for hit in library.search(*BALL, folder=folder)] == [hit.region for hit in hits]
    assert library.search(hits[:2]).query.origins == [hit.region for hit in hits[:2]]
    assert [score.method for score in library.evaluate("exact")] == ["exact"]


@pytest.mark.parametrize(("option", "named"), [("--label", "'ball'"), ("--folder", "'more'")])
def test_an_unknown_filter_names_what_there_is(cli, library, option, named):
    library.draw("b.png", BALLS["b.png"], "ball")
    code, out, error = cli("search", "a.png", option, "nope", "--json", "-l", library.path)
    assert (code, json.loads(out)["results"]) == (0, []) and f"'nope'; choose from {named}." in error


def test_of_many_choices_the_closest_are_named():
    labels = [f"class {number}" for number in range(100)] + ["platelet"]
    assert choices_for("platlet", labels).startswith("the closest of 101 are 'platelet', ")
