import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import gdl_gui as gdl
from gdl_gui.counting import teaching
from gdl_gui.counting.accuracy import accuracy_of
from gdl_gui.counting.changes import Change
from gdl_gui.counting.count import Count
from gdl_gui.counting.rules import Rules
from gdl_gui.finding.lessons import said_of_classes
from gdl_gui.finding.pipeline import last_stage
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.storage.checks import Check
from tests.crowds import BLUE, DISC, RED, STAR, crowd, mistakes, write_crowds


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """Stars and discs, taught by one box each. The last picture has no discs."""
    root = tmp_path_factory.mktemp("taught")
    kinds = [[(STAR, RED, 14), (DISC, BLUE, count)] for count in (12, 9, 0)]
    stars, discs = write_crowds(root / "in", kinds, radius=(12, 17), size=(300, 240))
    with gdl.Library(root / "library").index(root / "in") as library:
        library.draw("0.png", stars["0.png"][0], "star")
        library.draw("0.png", discs["0.png"][0], "disc")
        library.counter.set_rules(Rules(("star", "disc")))
        library.counter.save_recipe(root / "shapes.recipe", library.count())
    return root, stars, discs


@pytest.fixture
def library(taught, tmp_path):
    with gdl.Library(shutil.copytree(taught[0] / "library", tmp_path / "library")) as opened:
        yield opened


@pytest.fixture
def no_teaching(monkeypatch):
    monkeypatch.setattr(teaching, "train_class", lambda *_, **__: pytest.fail("It was taught again."))


def listed(objects):
    return [(one.region.image.path, one.region.box, one.label, one.confidence) for one in objects]


def rows(count):
    return [list(row.values()) for row in count.table().values()]


def test_a_reopened_library_gives_the_table_with_its_zeros_and_no_teaching(library, taught, no_teaching):
    count = library.count()
    assert rows(count) == [[14, 12], [14, 9], [14, 0]]
    assert count.totals() == {"star": 42, "disc": 21} and len(count) == 63
    assert mistakes([one for one in count if one.label == "star"], taught[1]) == (0, 0)
    assert count.accuracy() == {}


def test_each_correction_shows_at_once_and_can_be_undone(library, no_teaching):
    counter, before = library.counter, library.count()
    image = before.images[1]
    first, second, third = before.objects(image)[:3]
    moved = Box(third.region.box.x, third.region.box.y, 9, 9)
    count, undoing = before, []
    for change, expected in (
        (lambda: counter.removing(first), [13, 9]),
        (lambda: counter.relabelling(second, "disc"), [12, 10]),
        (lambda: counter.moving(third, moved), [12, 10]),
        (lambda: counter.drawing(Region(image, Box(0, 0, 8, 8), "disc")), [12, 11]),
        (lambda: counter.checking(counter.refreshed(before), image), [12, 11]),
    ):
        undoing.append(counter.apply(change()))
        count = counter.refreshed(count)
        assert rows(count) == [[14, 12], expected, [14, 0]]
    assert moved in [one.region.box for one in count.objects(image)]
    assert count.is_checked(image) and count.next_to_check() != image
    strict = replace(count, rules=replace(count.rules, thresholds=1.0))
    assert rows(strict) == [[1, 1], [12, 11], [0, 0]]
    for change in reversed(undoing):
        counter.apply(change)
    assert listed(counter.refreshed(count)) == listed(before) and not library.checked()


def test_a_click_brings_back_the_box_of_a_removed_object(library, no_teaching):
    counter, count = library.counter, library.count()
    gone = count.objects(count.images[1])[0]
    image, (x, y, w, h) = gone.region[:2]
    counter.apply(counter.removing(gone))
    count = counter.refreshed(count)
    counter.apply(counter.adding(count, image, x + w / 2 + 2, y + h / 2 - 2, "star"))
    assert listed(counter.refreshed(count).objects(image))[0] == ("1.png", (x, y, w, h), "star", 1)


def test_the_threshold_sizes_and_edges_decide_exactly(library, no_teaching):
    counter, count = library.counter, library.count()
    for box in ((0, 100, 9, 9), (291, 100, 9, 9)):
        counter.apply(counter.drawing(Region(count.images[2], Box(*box), "disc")))
    every = list(counter.refreshed(count))
    middle = sorted(one.confidence for one in every)[20]

    def cut(one, sides):
        x, y, w, h = one.region.box
        return min((300 - x - w, 240 - y - h, x, y)[:sides]) <= 1

    for rules, passes in (
        ({"thresholds": middle}, lambda one: one.confidence >= middle),
        ({"min_size": 24, "max_size": 30}, lambda one: 24**2 <= np.prod(one.region.box[2:]) <= 30**2),
        ({"edges": "half"}, lambda one: not cut(one, 2)),
        ({"edges": "drop"}, lambda one: not cut(one, 4)),
    ):
        counter.set_rules(Rules(count.classes, **rules))
        limited = counter.refreshed(count)
        assert list(limited) == list(filter(passes, every)) and 0 < len(limited) < len(every)


def test_a_check_keeps_the_objects_that_the_edge_rule_hides(library, no_teaching, monkeypatch):
    monkeypatch.setattr("gdl_gui.counting.objects._EDGE_SLACK", 30)
    count = library.count(edges="drop")
    assert rows(count)[1] < [14, 9]
    library.counter.apply(library.counter.checking(count, count.images[1]))
    assert rows(library.counter.refreshed(count))[1] == [14, 9]


def test_what_the_size_limits_hid_from_a_check_returns_to_be_checked(library, no_teaching):
    counter, count = library.counter, library.count()
    image, whole = count.images[1], listed(count.objects(count.images[1]))
    counter.set_rules(Rules(count.classes, min_size=27))
    shown = (count := counter.refreshed(count)).objects(image)
    counter.apply(counter.checking(count, image))
    assert counter.refreshed(count).is_checked(image)
    assert 0 < len(library.boxes.on(image)) == len(shown) < len(whole)
    counter.set_rules(Rules(count.classes))
    count = counter.refreshed(count)
    assert rows(count)[1] == [14, 9] and not count.is_checked(image)
    returned = [one for one in count.objects(image) if not one.is_saved]
    assert set(listed(returned)) < set(whole)

    library.boxes.apply(library.boxes.renaming("star", "spike"))
    count = counter.refreshed(count)
    assert rows(count)[1] == [14, 9]
    counter.apply(counter.removing(count.objects(image)[-1]))
    undoing = counter.apply(counter.checking(counter.refreshed(count), image))
    assert counter.refreshed(count).is_checked(image) and len(library.boxes.on(image)) == 22
    counter.apply(undoing)
    count = counter.refreshed(count)
    assert sum(rows(count)[1]) == 22 and not count.is_checked(image)


def test_a_correction_reads_only_its_own_picture_again(library, no_teaching, monkeypatch):
    counter, count = library.counter, library.count()
    for image in count.images[1:]:
        counter.apply(counter.removing(count.objects(image)[0]))
        counter.apply(counter.checking(count := counter.refreshed(count), image))
    count, read, rows_read = counter.refreshed(count), library.store.database.read, []

    def spy(sql, *values):
        found = read(sql, *values)
        rows_read.extend(found if "rejections" in sql or "checks" in sql else ())
        return found

    counter.apply(counter.removing(count.objects(count.images[0])[-1]))
    monkeypatch.setattr(library.store.database, "read", spy)
    assert rows(counter.refreshed(count))[0] == [14, 11]
    assert {row[0] for row in rows_read} == {count.images[0].id}


def test_accuracy_comes_from_pictures_that_taught_nothing(library, monkeypatch):
    counter, train, seen = library.counter, teaching.train_class, []

    def spy(store, searchable, said, *others, left_out=()):
        seen.append(({one.image.id for one in said.objects + said.others} | said.checked, set(left_out)))
        return train(store, searchable, said, *others, is_draft=True, left_out=left_out)

    counter.set_rules(Rules(("star",)))
    count = library.count()
    image = count.images[1]
    # Four of the fourteen are declared false, so a detector that had seen this would look better.
    for one in count.objects(image)[:4]:
        counter.apply(counter.removing(one))
    counter.apply(counter.checking(counter.refreshed(count), image))
    monkeypatch.setattr(teaching, "train_class", spy)
    accuracy = counter.with_trust(counter.refreshed(count)).accuracy()["star"]
    assert seen == [({count.images[0].id}, {image.id})]
    assert accuracy == pytest.approx((10 / 14, 1, 0.4, 1, 10))


def test_accuracy_counts_a_doubled_box_as_false_and_errors_do_not_cancel():
    boxes = np.array([(20 * number, 0, 10, 10) for number in range(6)])
    accuracy = accuracy_of([(boxes[[0, 0, 1, 2, 3, 4, 5]], boxes), (boxes[:5], boxes)])
    assert accuracy == pytest.approx((11 / 12, 11 / 12, 2 / 12, 2, 12))
    assert accuracy_of([(boxes, boxes)]) is None


def test_a_recipe_gives_identical_results_in_another_folder(library, taught, tmp_path, cli, no_teaching):
    (other := tmp_path / "other").mkdir()
    for name in ("1.png", "2.png"):
        shutil.copy(taught[0] / "in" / name, other)
    count = library.count(threshold={"disc": 0.7}, min_size=24)
    library.counter.save_recipe(tmp_path / "own.recipe", count)
    code, out, _ = cli("find", "--recipe", tmp_path / "own.recipe", "-l", other, "--json")
    found = [
        (one["image"], Box(*one["box"]), one["label"], one["confidence"])
        for one in json.loads(out)["results"]
    ]
    assert code == 0 and found == [one for one in listed(count) if one[0] != "0.png"]
    with gdl.Library.open(other) as second:
        second.counter.use_recipe(tmp_path / "own.recipe")
        assert listed(last_stage(second.counter.in_stages())) == found
        second.counter.apply(second.counter.checking(second.count(), second.images()[0]))
        assert second.count().accuracy()["star"].count_error == 0
        with pytest.raises(gdl.InputError, match="counted by a recipe"):
            second.boxes.renaming("star", "spike")


def test_a_recipe_sees_its_own_channel_at_its_own_range(tmp_path):
    """The other channels hold look-alikes in other places, and the second library is ten times as wide."""
    (folder := tmp_path / "in").mkdir()
    planes, boxes = zip(
        *(crowd(seed, [(DISC, (0, 0, 0), 14)], size=(260, 200)) for seed in range(4)), strict=True
    )
    stack = np.array([(255 - plane[..., 0]) * np.uint16(12) for plane in planes])
    tifffile.imwrite(folder / "a.ome.tif", stack, photometric="minisblack", metadata={"axes": "CYX"})
    with gdl.Library(tmp_path / "one").index(folder) as library:
        library.draw("a.ome.tif", boxes[2][0][0], "spot")
        count = library.count(channels=[2])
        assert mistakes(count, {"a.ome.tif": boxes[2][0]}) == (0, 0)
        library.counter.save_recipe(tmp_path / "spots.recipe", count)
        with pytest.raises(gdl.InputError, match="no channel 4"):
            library.count(channels=[4])
    with gdl.Library(tmp_path / "two").index(folder, intensity_range=(0, 40_000)) as library:
        again = listed(library.count(recipe=tmp_path / "spots.recipe"))
    assert len(again) == 14 and set(listed(count)[1:]) < set(again)


def test_a_damaged_recipe_is_refused_before_any_kernel_sees_it(library, taught, tmp_path):
    with np.load(taught[0] / "shapes.recipe") as stored:
        arrays = dict(stored)
    for name in ("proposer_whitening", "judge_weights", "examples_factors", "mixing"):
        with (tmp_path / "bad.recipe").open("wb") as file:
            np.savez(file, **arrays | {f"detector_0/{name}": arrays[f"detector_0/{name}"][..., :-1]})
        with pytest.raises(gdl.InputError, match="recipe is damaged"):
            library.count(recipe=tmp_path / "bad.recipe")


def test_a_renamed_class_keeps_its_rules_and_removals(library):
    counter, count = library.counter, library.count()
    counter.set_rules(Rules(count.classes, {"star": 0.3}))
    counter.apply(counter.removing(count.objects(count.images[1])[0]))
    library.boxes.apply(library.boxes.renaming("star", "spike"))
    assert counter.rules() == Rules(("spike", "disc"), {"spike": 0.3})
    assert counter.refreshed(count).is_partial
    assert library.count().totals() == {"spike": 41, "disc": 21}
    assert library.store.database.document_names("detector") == ["disc", "spike"]


def test_a_merged_class_brings_its_removals_and_undoing_takes_them_back(library, no_teaching):
    counter, count = library.counter, library.count()
    star, *_, disc = count.objects(image := count.images[1])
    for one in (star, disc):
        counter.apply(counter.removing(one))

    def taught_against(label):
        (said,) = said_of_classes(library.store, library.store.space.snapshot(), [label])
        return {one.box for one in said.others if one.image == image}

    undoing = library.boxes.apply(library.boxes.renaming("star", "disc"))
    assert taught_against("disc") == {star.region.box, disc.region.box}
    library.boxes.apply(undoing)
    assert (taught_against("star"), taught_against("disc")) == ({star.region.box}, {disc.region.box})
    assert rows(counter.refreshed(count))[1] == [13, 8]


def test_a_class_whose_examples_are_excluded_is_not_counted_as_none(library, taught, tmp_path):
    library.exclude("0.png")
    for refused in (library.count, lambda: library.find(labels="star")):
        with pytest.raises(gdl.InputError, match="'star' is on a picture that is excluded"):
            refused()
    as_shown = last_stage(library.counter.in_stages())
    assert (
        "'star', so it was not looked for" in library.export(tmp_path / "c.csv", "counts", as_shown).notes[0]
    )
    library.exclude(library.images())
    with pytest.raises(gdl.InputError, match="Every picture is excluded"):
        library.find("0.png", taught[1]["0.png"][0])


def test_excluding_a_checked_picture_takes_its_lesson_back(library, monkeypatch):
    trained = {one.trained.label: one.trained for one in library.count().taught}
    monkeypatch.setattr(teaching, "train_class", lambda _, __, said, *___: trained[said.label])
    library.check("2.png")
    assert library.count("disc", accuracy=False).taught[0].checked_pictures == 1
    library.exclude("2.png")
    assert library.count("disc", accuracy=False).taught[0].checked_pictures == 0


def test_correcting_the_only_box_of_a_class_loses_no_check(library):
    library.delete_label("disc")
    counter, image = library.counter, library.images()[2]
    counter.apply(Change(checks=[(image.id, Check(frozenset({"star", "disc"})))]))
    library.label(library.boxes.labelled("star"), "disc")
    assert counter.refreshed(Count(counter.rules(), (), {}, 0)).is_checked(image)


def test_a_picture_that_cannot_be_read_has_no_row(taught, tmp_path):
    folder = shutil.copytree(taught[0] / "in", tmp_path / "in")
    with gdl.Library(tmp_path / "library").index(folder, regions="whole") as library:
        library.draw("1.png", taught[1]["1.png"][0], "star")
        library.catch_up()
    (folder / "1.png").write_bytes(b"gone")
    with gdl.Library(tmp_path / "library") as library:
        count = library.count(recipe=taught[0] / "shapes.recipe")
    assert [image.path for image in count.table()] == ["0.png", "2.png"]
    assert "could not read 1.png" in count.summary()
    assert len(count) == np.sum(rows(count))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": ["stra"]}, "No box has the label 'stra'"),
        ({"threshold": 0}, "from 0.01 to 1"),
        ({"threshold": {"moon": 0.4}}, "'moon' is not counted"),
        ({"min_size": 9, "max_size": 3}, "small to large"),
        ({"edges": "no"}, "no edge rule"),
    ],
)
def test_bad_rules_are_named(library, options, cause):
    with pytest.raises(gdl.InputError, match=cause):
        library.count(**options)


def test_a_saved_search_keeps_its_cut_off(library, taught):
    box = taught[2]["0.png"][0]
    cutoff = library.search("0.png", box, 3, refine=False)[-1].distance + 1e-6
    library.save_search("near", library.search("0.png", box, cutoff=cutoff, refine=False).query)
    again = library.search(library.saved_search("near"), refine=False)
    assert (again.cutoff, len(again)) == (cutoff, 3)
    assert len(library.search(library.saved_search("near"), k=5, refine=False)) == 5
