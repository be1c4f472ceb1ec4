import pytest

import gdl_gui as gdl
from tests.scenes import BALLS, TILES


def checked(library):
    return {image.path: labels for image, labels in library.checked().items()}


@pytest.fixture
def balls(library):
    drawn = [library.draw(name, BALLS[name], "ball") for name in ("a.png", "b.png")]
    library.check("a.png")
    return drawn


def test_a_check_covers_the_labels_that_exist_then_and_can_be_undone(library, balls, folder):
    library.draw("b.png", TILES["b.png"], "tile")
    library.check(folder / "c.png")
    with gdl.Library(library.path) as again:
        assert checked(again) == {"a.png": {"ball"}, "c.png": {"ball", "tile"}}
    library.check(library.images()[0])
    library.check(["b.png", "c.png"], False)
    assert checked(library) == {"a.png": {"ball", "tile"}}


def test_a_picture_can_be_checked_before_there_is_any_label(library):
    library.check("a.png")
    assert checked(library) == {"a.png": set()}


def test_checks_follow_a_rename_and_its_undoing(library, balls):
    undoing = library.boxes.apply(library.boxes.renaming("ball", "sphere"))
    assert checked(library) == {"a.png": {"sphere"}}
    library.boxes.apply(undoing)
    assert checked(library) == {"a.png": {"ball"}}
    library.label(balls, "orb")
    assert checked(library) == {"a.png": {"orb"}}


def test_two_spellings_of_an_accent_are_one_label(library, balls):
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    library.label(balls[:1], decomposed)
    assert library.draw("c.png", TILES["c.png"], composed).label == composed
    assert library.delete_label(decomposed) == 2
    # As an earlier version may have stored it.
    library.boxes.apply(library.boxes.drawing(balls[0]._replace(label=decomposed)))
    assert library.draw("c.png", TILES["c.png"], composed).label == decomposed


def test_relabelling_some_boxes_is_no_rename(library, balls):
    library.label(balls[:1], "sphere")
    assert checked(library) == {"a.png": {"ball"}}


def test_a_merged_label_gains_no_checks_and_undoing_loses_none(library, balls):
    library.draw("c.png", TILES["c.png"], "thing")
    library.check("c.png")
    undoing = library.boxes.apply(library.boxes.renaming("ball", "thing"))
    assert checked(library) == {"a.png": set(), "c.png": {"thing"}}
    library.boxes.apply(undoing)
    assert checked(library) == {"a.png": {"ball"}, "c.png": {"ball", "thing"}}


def test_a_check_stays_with_a_picture_that_goes_and_comes_back_renamed(library, balls, folder, tmp_path):
    away = (folder / "a.png").rename(tmp_path / "away.png")
    assert checked(library.index()) == {}
    away.rename(folder / "back.png")
    assert checked(library.index()) == {"back.png": {"ball"}}


def test_the_command_checks_all_or_none(cli, library, balls):
    code, _, error = cli("check", "b.png", "nowhere.png", "-l", library.path)
    assert code == 1 and "nowhere.png is not" in error and checked(library).keys() == {"a.png"}
    assert cli("check", "b.png", "more/d.png", "-l", library.path)[0] == 0
    assert cli("check", "a.png", "--undo", "-l", library.path)[0] == 0
    assert checked(library) == {"b.png": {"ball"}, "more/d.png": {"ball"}}
