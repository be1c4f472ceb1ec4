from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import gdl_gui as gdl
from gdl_gui.finding.choices import MEASURES
from gdl_gui.regions.boxes import intersection_over_union, same_place
from gdl_gui.search.methods import METHODS
from tests.matrices import reference_distances
from tests.scenes import BALLS, TILES, ground, scene

BALL = ("a.png", BALLS["a.png"])


def lands_on(hit, things, overlap=0.6):
    return intersection_over_union(hit.region.box, things[hit.region.image.path]) >= overlap


def test_unrefined_results_are_the_suppressed_brute_force_ranking(library, folder):
    regions, query = library.regions(), gdl.describe(folder / "a.png", BALLS["a.png"])[0]
    matrices = [
        gdl.describe(image.file, [r.box for r in regions if r.image == image]) for image in library.images()
    ]
    distances = reference_distances(np.concatenate(matrices), query)
    taken, expected = [BALL], []
    for row in np.argsort(distances):
        path, box = regions[row].image.path, regions[row].box
        if not any(path == other and same_place(box, place) for other, place in taken):
            taken.append((path, box))
            expected.append((regions[row].id, distances[row]))
    for method in ("exact", "scan", "tree"):
        hits = library.search(*BALL, 1000, refine=False, method=method)
        assert [hit.region.id for hit in hits] == [id for id, _ in expected]
        np.testing.assert_allclose(
            [hit.distance for hit in hits], [distance for _, distance in expected], rtol=1e-4
        )
    assert library.search(*BALL, 1)[0].distance <= expected[0][1] * (1 + 1e-4)


@pytest.mark.parametrize("things", [BALLS, TILES])
def test_boxes_are_tight_and_report_their_own_distance_and_tuple(library, folder, things):
    hits = library.search("a.png", things["a.png"], 5)
    learner, query = (
        gdl.DictionaryLearner.of(library.dictionary),
        gdl.describe(folder / "a.png", things["a.png"]),
    )
    assert all(lands_on(hit, things, 0.75) for hit in hits) and hits.sct == learner.tuples(query)[0]
    refined = [hit for hit in hits if hit.region.source == "refined"]
    assert refined
    for hit in refined:
        matrix = gdl.describe(hit.region.image.file, hit.region.box)
        assert hit.distance == pytest.approx(reference_distances(matrix, query[0])[0], rel=1e-6)
        assert hit.sct == learner.tuples(matrix)[0]


def test_a_refined_hit_can_be_marked_labelled_and_exported_by_id_after_reopening(library, tmp_path):
    hit = next(hit for hit in library.search(*BALL) if hit.region.source == "refined")
    with gdl.Library.open(library.path) as again:
        again.label([hit.region.id], "ball")
        (found,) = again.search(*BALL, label="ball", relevant=[hit.region.id])
        assert (found.region.id, found.region.source, found.region.label) == (
            hit.region.id,
            "refined",
            "ball",
        )
        assert (
            again.export(tmp_path / "out.csv", "csv") == 1
            and hit.region.id in (tmp_path / "out.csv").read_text()
        )


@pytest.mark.parametrize("size", [(14, 14), (150, 10), (9, 100)])
def test_small_and_long_things_are_found(tmp_path, size):
    random, places = np.random.default_rng(0), {}
    patch = np.where(np.indices(size[::-1]).sum(axis=0)[:, :, None] % 4 < 2, (190, 120, 60), (90, 140, 170))
    (tmp_path / "in").mkdir()
    for number in range(4):
        pixels, (x, y) = ground(number, 640, 480), random.integers(20, (450, 350))
        pixels[y : y + size[1], x : x + size[0]] = patch
        Image.fromarray(pixels).save(tmp_path / "in" / f"{number}.png")
        places[f"{number}.png"] = (x, y, *size)
    with gdl.Library(tmp_path / "library") as library:
        hits = library.index(tmp_path / "in").search("0.png", places["0.png"], 3)
    # Half of an even bar has the covariance of the whole, so its box may be short.
    assert sorted(hit.region.image.path for hit in hits if lands_on(hit, places, 0.4)) == list(places)[1:]
    assert "looked at all 4 pictures" in hits.summary()


def test_a_top_k_that_cannot_look_at_everything_takes_the_promising_pictures_and_says_so(
    library, folder, monkeypatch
):
    for number in range(12):
        Image.fromarray(ground(50 + number)).save(folder / f"0-empty-{number}.png")
    monkeypatch.setattr("gdl_gui.finding.pipeline._SEARCH_POSITIONS", 135_000)
    asked = library.index().query("a.png", (214, 150, 40, 12))
    results = library.search(asked, k=5)
    work_on = library._cache.for_work(library._cache.draft(asked.examples, None))
    assert {image.path for image in library.images() if work_on(image).found} == set(TILES)
    assert "looked at 6 of 18 pictures, so there may be more" in results.summary()
    for options in ({"k": 5, "thorough": True}, {"cutoff": 1}):
        assert "looked at all 18 pictures" in library.search(asked, **options).summary()


def test_a_cutoff_gives_the_set_and_its_counts(library):
    ranked = library.search(*BALL, 6)
    found = library.search(*BALL, cutoff=(ranked[4].distance + ranked[5].distance) / 2)
    assert {image.path: count for image, count in found.counts().items()} == dict.fromkeys(BALLS, 1)
    assert all(lands_on(hit, BALLS) for hit in found)
    everything = library.search(*BALL, cutoff=1e9)
    assert len(everything) > 60 and not everything.has_more


def test_filters(library):
    library.draw("b.png", BALLS["b.png"], "ball")
    library.draw("c.png", TILES["c.png"])

    def found(**filters):
        return [hit.region for hit in library.search(*BALL, 40, **filters)]

    assert {one.image.path for one in found()} == set(BALLS)
    assert {one.image.path for one in found(other_images=True)} == set(BALLS) - {"a.png"}
    assert {one.image.path for one in found(folder="more")} == {"more/d.png", "more/e.png", "more/f.png"}
    assert [one.box for one in found(label="ball")] == [BALLS["b.png"]]
    assert [one.box for one in found(source="drawn")] == [BALLS["b.png"], TILES["c.png"]]
    assert [one.source for one in found(source="whole")] == ["whole"] * 5
    on_b = [one.box for one in found(unlabelled=True) if one.image.path == "b.png"]
    assert on_b and intersection_over_union(BALLS["b.png"], on_b).max() < 0.4


def test_queries_from_outside_and_of_several_boxes(library, folder, tmp_path):
    x, y, w, h = BALLS["c.png"]
    Image.fromarray(scene("c.png")[y : y + h, x : x + w]).save(tmp_path / "crop.png")
    for query in ((tmp_path / "crop.png", None), (scene("c.png"), BALLS["c.png"])):
        assert all(lands_on(hit, BALLS, 0.5) for hit in library.search(*query, 6))
    boxes = [BALLS["a.png"], TILES["a.png"]]
    (hit, *_) = library.search("a.png", boxes)
    mean = gdl.karcher_mean(gdl.describe(folder / "a.png", boxes))
    assert hit.distance == pytest.approx(
        gdl.geodesic_distance(mean, gdl.describe(hit.region.image.file, hit.region.box)[0]), rel=1e-4
    )


@pytest.mark.parametrize(
    "choice", [{"method": name} for name in METHODS] + [{"measure": name} for name in MEASURES], ids=str
)
def test_every_method_and_measure_finds_a_copy_first(library, choice):
    library.draw("b.png", BALLS["b.png"])
    hits = library.search(scene("b.png"), BALLS["b.png"], 5, **choice)
    assert hits[0].region.image.path == "b.png" and lands_on(hits[0], BALLS, 0.99)
    assert [hit.value for hit in hits] == sorted(hit.value for hit in hits)
    assert (hits[0].score is None) == (choice.get("measure", "geodesic") == "geodesic")
    if choice == {"method": "bucket"}:
        assert {hit.sct for hit in hits} == {hits.sct}


@pytest.mark.parametrize("method", ["nested", "multiprobe"])
def test_marks_and_filters_do_not_widen_a_shortlist(library, method):
    good, bad = (library.draw("b.png", things["b.png"]).id for things in (BALLS, TILES))
    for choices in ({}, {"relevant": [good], "irrelevant": [bad]}, {"other_images": True}):
        hits = library.search(*BALL, 1000, method=method, refine=False, **choices)
        assert 0 < len(hits) <= hits.compared <= hits.shortlisted == 100 < hits.indexed / 2
        assert f"a shortlist of 100 of {hits.indexed:,}" in hits.summary()
    assert "a.png" not in {hit.region.image.path for hit in hits}


def test_marks_steer_an_ambiguous_query_either_way(library):
    query = library.query("a.png", [BALLS["a.png"], TILES["a.png"]])
    ids = [[library.draw(name, things[name]).id for name in ("b.png", "c.png")] for things in (BALLS, TILES)]
    for things, good, bad in ((BALLS, *ids), (TILES, *ids[::-1])):
        hits = library.search(query, k=5, relevant=good, irrelevant=bad)
        assert all(lands_on(hit, things, 0.3) for hit in hits) and not {hit.region.id for hit in hits} & set(
            bad
        )
    for marks in (
        {"relevant": ids[0] * 2},
        {"irrelevant": ids[0]},
        {"relevant": ids[0], "irrelevant": ids[0]},
    ):
        hits = library.search(*BALL, **marks)
        assert len(hits) == 20 and np.isfinite([hit.score for hit in hits]).all()


def test_a_saved_search_runs_again_here_and_on_another_library(library, folder, tmp_path):
    first = library.search(*BALL, 8)
    marked = library.search(*BALL, 8, relevant=first[:2], irrelevant=first[6:])
    library.save_search("<balls>", marked.query)
    library.export_search(tmp_path / "balls", marked.query)
    again = library.search(library.saved_search("<balls>"), k=8)
    assert [(hit.region, hit.score) for hit in again] == [
        (hit.region, pytest.approx(hit.score, rel=1e-4)) for hit in marked
    ]
    with gdl.Library(tmp_path / "other") as other:
        query = other.index(folder / "more").saved_search(tmp_path / "balls")
        assert len(query.marks) == 4 and not query.origins
        assert {hit.region.image.path for hit in other.search(query, k=3) if hit.region.box.w > 45} == {
            "d.png",
            "e.png",
            "f.png",
        }
        with pytest.raises(gdl.InputError, match=r"made for the descriptor appearance.*uses texture"):
            other.index(descriptor="texture").saved_search(tmp_path / "balls")


def test_the_heat_map_is_hottest_on_the_thing(library):
    image = next(image for image in library.images() if image.path == "b.png")
    grid = library.queries.heat(library.query(*BALL), library.store.picture(image), lambda step: None)
    boxes, distances = grid.listed()
    assert intersection_over_union(boxes[distances.argmin()], BALLS["b.png"]) > 0.6


def test_a_picture_that_has_gone_keeps_its_indexed_boxes(library, folder):
    (folder / "b.png").unlink()
    assert {hit.region.source for hit in library.search(*BALL) if hit.region.image.path == "b.png"} == {
        "window"
    }


def test_pyramid_match_puts_a_picture_that_cannot_be_read_last(quick, folder):
    (folder / "b.png").write_bytes(b"damaged")
    *others, last = quick.search("a.png", measure="pyramid-match")
    assert (last.region.image.path, last.score) == ("b.png", 1)
    assert others and all(hit.score < 1 for hit in others)


def test_mistakes_name_their_cause(library):
    for arguments, options, cause in (
        (("nowhere.png",), {}, "does not exist"),
        (("a.png", (900, 0, 5, 5)), {}, "outside the 320×240"),
        (BALL, {"relevant": ["junk"]}, "no region with the id"),
        (BALL, {"measure": "cosine"}, "no measure"),
        (BALL, {"source": "moon"}, "no source"),
        ((replace(library.query(*BALL), descriptor="old"),), {}, "no longer uses"),
    ):
        with pytest.raises(gdl.InputError, match=cause):
            library.search(*arguments, **options)


def test_two_things_side_by_side_stay_two(library, folder):
    x, y, w, h = BALLS["a.png"]
    pixels = ground(9)
    pixels[90 : 90 + h, 100 : 100 + 2 * w] = np.tile(scene("a.png")[y : y + h, x : x + w], (1, 2, 1))
    Image.fromarray(pixels).save(folder / "pair.png")
    boxes = [
        hit.region.box for hit in library.index().search(*BALL, 7) if hit.region.image.path == "pair.png"
    ]
    assert (
        intersection_over_union(np.array([[(100, 90, w, h)], [(160, 90, w, h)]]), boxes).max(axis=1) > 0.6
    ).all()


def test_marked_results_and_the_query_obey_the_filters(library):
    ball, tile = library.draw("b.png", BALLS["b.png"], "ball"), library.draw("c.png", TILES["c.png"], "tile")
    tiles = library.search(*BALL, label="tile", relevant=ball)
    assert [hit.region.id for hit in tiles] == [tile.id] and sum(tiles.counts().values()) == 1
    assert ball.id not in [hit.region.id for hit in library.search(*BALL, unlabelled=True, relevant=ball.id)]
    assert sum(library.search("a.png", [BALL[1]] * 2, cutoff=0.01).counts().values()) == 1
    for source in ("window", "refined"):
        assert {hit.region.source for hit in library.search(*BALL, source=source)} == {source}
    with pytest.raises(gdl.InputError, match="its own box"):
        library.search(ball.id, (1, 1, 9, 9))


def test_a_shorter_list_is_the_start_of_a_longer_one(library):
    short, long = ([hit.region.id for hit in library.search("a.png", (90, 150, 70, 70), k)] for k in (5, 20))
    assert short == long[:5]
