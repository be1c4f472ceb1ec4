import csv
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image
from threadpoolctl import threadpool_limits

import gdl_gui as gdl
from gdl_gui.finding.detector import ellipses
from gdl_gui.finding.detector.windows import Judged
from gdl_gui.finding.results import Stage
from tests.crowds import BAR, BLUE, DISC, NEEDLE, PURPLE, RED, SQUARE, STAR, crowd, mistakes, write_crowds
from tests.scenes import ground


@pytest.fixture
def library(tmp_path):
    with gdl.Library(tmp_path / "library") as opened:
        yield opened


@pytest.fixture(scope="module")
def stars(tmp_path_factory):
    """Stars among squares of their own colour; the last picture has only squares. No test changes it."""
    root = tmp_path_factory.mktemp("stars")
    kinds = [[(STAR, PURPLE, count), (SQUARE, PURPLE, 14)] for count in (14, 14, 14, 0)]
    truth, squares = write_crowds(root / "in", kinds, radius=(14, 19))
    with gdl.Library(root / "library").index(root / "in") as opened:
        yield opened, opened.find("0.png", truth["0.png"][0]), truth, squares


def listed(hits):
    return [(hit.region.image.path, hit.region.box, hit.confidence) for hit in hits]


def typical(boxes):
    return sorted(boxes, key=lambda box: box[2] * box[3])[len(boxes) // 2]


def test_each_is_found_once_and_a_picture_with_none_gets_none(stars):
    _, found, truth, _ = stars
    assert mistakes(found, truth) == (0, 0)
    assert {image.path: count for image, count in found.counts().items()} == {
        "0.png": 14,
        "1.png": 14,
        "2.png": 14,
    }
    assert "42 found" in found.summary() and "looked at all 4 pictures" in found.summary()


def test_a_hit_has_its_confidence_distance_and_tuple(stars):
    library, found, truth, _ = stars
    confidences = [hit.confidence for hit in found]
    assert confidences == sorted(confidences, reverse=True) and confidences[-1] >= 0.5
    assert (found[0].region.box, found[0].confidence) == (truth["0.png"][0], 1) and confidences[1] < 1
    example = gdl.describe(found[0].region.image.file, truth["0.png"][0])[0]
    for hit in found[1::8]:
        matrix = gdl.describe(hit.region.image.file, hit.region.box)
        assert hit.distance == pytest.approx(gdl.geodesic_distance(matrix[0], example), rel=1e-3)
        assert hit.sct == gdl.DictionaryLearner.of(library.dictionary).tuples(matrix)[0]


def test_a_threshold_k_and_filters_only_choose_among_the_same_hits(stars):
    library, found, _, _ = stars
    every = library.find(found.query, min_confidence=0)
    assert len(every) > len(found) and listed(every[: len(found)]) == listed(found)
    assert listed(library.find(found.query, k=7)) == listed(found[:7])
    assert listed(library.find(found.query, min_confidence=1)) == listed(found[:1])
    others = [hit for hit in found if hit.region.image.path != "0.png"]
    assert listed(library.find(found.query, other_images=True)) == listed(others)


def test_the_detector_is_the_same_on_any_number_of_threads(stars, monkeypatch):
    library, found, truth, _ = stars
    monkeypatch.setenv("GDL_THREADS", "5")
    with threadpool_limits(3):
        assert listed(library.find("0.png", truth["0.png"][0])) == listed(found)


def test_once_trained_its_answer_for_a_picture_needs_no_other(stars, library, tmp_path):
    _, found, _, _ = stars
    (tmp_path / "in").mkdir()
    shutil.copy(found[0].region.image.root / "2.png", tmp_path / "in")
    Image.fromarray(ground(0)).save(tmp_path / "in" / "other.png")
    alone = library.index(tmp_path / "in").find(found.query)
    assert listed(alone) == [one for one in listed(found) if one[0] == "2.png"]


def test_workers_find_the_same(stars):
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, *call):
            sent.append(call)
            return super().submit(*pickle.loads(pickle.dumps(call)))

    library, found, _, _ = stars
    with gdl.Library.open(library.path) as again, Elsewhere(2) as executor:
        sent = []
        assert listed(again.find(found.query, executor=executor)) == listed(found) and len(sent) == 4


def test_the_open_picture_comes_first_and_a_partial_look_says_so(stars, monkeypatch):
    library, found, truth, _ = stars
    monkeypatch.setattr("gdl_gui.base.progress._SECONDS_BETWEEN_STAGES", -1)
    query, first = library.query("0.png", truth["0.png"][0]), library.images()[2]
    draft, looking, *_, last = library.find_in_stages(query, first=first)
    assert (draft.stage, looking.stage, last.stage) == (Stage.DRAFTED, Stage.LOOKING, Stage.LOOKED)
    for early in (draft, looking):
        assert set(early.counts()) == {first} and early.is_partial and "1 of 4 pictures" in early.summary()
    assert listed(last) == listed(found) and not last.is_partial


def test_only_a_top_k_may_leave_pictures_out(stars, monkeypatch):
    library, found, _, _ = stars
    monkeypatch.setattr("gdl_gui.finding.pipeline._FIND_POSITIONS", 1)
    assert "looked at 1 of 4 pictures, so there may be more" in library.find(found.query, k=30).summary()
    assert listed(library.find(found.query, k=30, thorough=True)) == listed(found[:30])
    assert listed(library.find(found.query)) == listed(found)


def test_it_can_be_cancelled_while_it_learns(stars):
    def cancel(step):
        if step.stage.startswith("Learning"):
            raise gdl.Cancelled

    with pytest.raises(gdl.Cancelled):
        stars[0].find("0.png", stars[2]["0.png"][0], progress=cancel)


@pytest.mark.parametrize(
    ("kinds", "options"),
    [
        pytest.param([(DISC, PURPLE, 110)], {"radius": (11, 14), "spacing": 0.95}, id="touching"),
        pytest.param(
            [(DISC, PURPLE, 80)], {"radius": (3.5, 3.5), "spacing": 1.6, "size": (240, 180)}, id="tiny"
        ),
        pytest.param([(DISC, PURPLE, 20)], {"radius": (8, 34)}, id="half to twice the size"),
        pytest.param([(STAR, PURPLE, 1)], {"radius": (115, 140)}, id="most of the picture"),
        pytest.param([(BAR, PURPLE, 14), (DISC / 2, PURPLE, 10)], {"radius": (20, 24)}, id="any angle"),
        pytest.param([(NEEDLE, PURPLE, 8)], {"radius": (38, 42)}, id="long"),
        pytest.param([(DISC, RED, 12), (DISC, BLUE, 50)], {}, id="other colours"),
    ],
)
def test_crowds_are_counted(library, tmp_path, kinds, options):
    truth = write_crowds(tmp_path / "in", [kinds] * 3, **options)[0]
    found = library.index(tmp_path / "in").find("0.png", typical(truth["0.png"]))
    assert sum(mistakes(found, truth, 0.5)) <= 0.01 * len(found)


@pytest.mark.parametrize("channels", [1, 6])
def test_deep_dim_and_many_channel_pictures(library, tmp_path, channels):
    (tmp_path / "in").mkdir()
    truth = {}
    for number in range(3):
        pixels, (truth[f"{number}.tif"], _) = crowd(
            number, [(DISC, (0, 200, 200), 25), (DISC, (200, 0, 200), 25)]
        )
        planes = np.random.default_rng(number).normal(100, 3, (channels, *pixels.shape[:2]))
        planes[0] += np.maximum(200.0 - pixels[..., 1], 0) * (channels > 1)
        planes[-1] += np.maximum(200.0 - pixels[..., 0], 0)
        tifffile.imwrite(
            tmp_path / "in" / f"{number}.tif", planes.astype(np.uint16), imagej=True, metadata={"axes": "CYX"}
        )
    found = library.index(tmp_path / "in", intensity_range=(0, 4095)).find("0.tif", truth["0.tif"][0])
    assert mistakes(found, truth) == (0, 0)


def test_nothing_is_lost_or_doubled_at_the_seams_of_tiles(library, tmp_path, monkeypatch):
    monkeypatch.setattr("gdl_gui.finding.detector.scene._TILE_SIDE", 1)
    (truth,) = write_crowds(tmp_path / "in", [[(DISC, PURPLE, 300)]], size=(900, 700))
    found = library.index(tmp_path / "in").find("0.png", truth["0.png"][0])
    assert len(found.query.trained[0].detector.scales.tiles_of(library.images()[0])) >= 12
    assert mistakes(found, truth) == (0, 0)


def test_classes_compete_and_a_checked_picture_stays_as_it_is(library, tmp_path):
    kinds = [(DISC, RED, 15), (DISC, (200, 70, 40), 15), (SQUARE, RED, 15)]
    red, orange, _ = write_crowds(tmp_path / "in", [kinds] * 3, radius=(11, 14))
    library.index(tmp_path / "in")
    for label, truth in (("red", red), ("orange", orange)):
        for box in truth["0.png"]:
            library.draw("0.png", box, label)
    library.check("0.png")
    found = library.find(labels=["red", "orange"])
    for label, truth in (("red", red), ("orange", orange)):
        assert mistakes([hit for hit in found if hit.label == label], truth) == (0, 0)
    every = library.find(found.query, min_confidence=0)
    saved = {(region.id, region.label, 1) for region in library.regions(windows=False)}
    assert {
        (hit.region.id, hit.label, hit.confidence) for hit in every if hit.region.image.path == "0.png"
    } == saved
    assert len(library.find(found.query, unlabelled=True)) == 60
    with gdl.Library(tmp_path / "unlabelled").index(tmp_path / "in") as other:
        assert mistakes([hit for hit in other.find(found.query) if hit.label == "red"], red) == (0, 0)


def test_marks_teach_it_what_else_is_wanted_and_what_is_not(library, tmp_path):
    kinds = [(DISC, RED, 12), (DISC, (200, 50, 40), 12), (STAR, BLUE, 12)]
    red, near, blue = write_crowds(tmp_path / "in", [kinds] * 3, radius=(12, 14))
    first = library.index(tmp_path / "in").find("0.png", red["0.png"][0])
    assert mistakes(first, near)[0] == 0 and mistakes(first, blue)[0] == 36
    right, wrong = ([library.draw("0.png", box) for box in own["0.png"][:4]] for own in (blue, near))
    second = library.find(first.query, relevant=right, irrelevant=wrong)
    assert mistakes(second, red)[0] == mistakes(second, blue)[0] == 0 and mistakes(second, near)[0] >= 30


def test_a_box_on_a_texture_finds_more_of_that_texture(library, tmp_path):
    (tmp_path / "in").mkdir()
    noise = np.random.default_rng(0).normal(0, 25, (3, 240, 320, 1))
    for number in range(3):
        pixels = ground(number)
        pixels[:, 160:] = (pixels + noise[number]).clip(0, 255)[:, 160:]
        Image.fromarray(pixels).save(tmp_path / "in" / f"{number}.png")
    found = library.index(tmp_path / "in").find("0.png", (220, 90, 48, 48))
    assert min(hit.region.box.x for hit in found) >= 150 and min(found.counts().values()) >= 8
    assert len(found.counts()) == 3


def test_a_dense_crowd_of_faint_cells_is_no_texture(library, tmp_path):
    (truth,) = write_crowds(tmp_path / "in", [[(DISC, (185, 180, 190), 600)]], spacing=1.0)
    found = library.index(tmp_path / "in").find("0.png", truth["0.png"][4])
    assert sum(mistakes(found, truth)) <= 0.05 * len(truth["0.png"])


def test_a_saved_search_and_a_picture_from_outside_teach_it_too(stars, library, tmp_path):
    source, found, truth, _ = stars
    source.export_search(tmp_path / "stars", found.query)
    shutil.copytree(found[0].region.image.root, tmp_path / "in", ignore=shutil.ignore_patterns("0.png"))
    rest = {name: boxes for name, boxes in truth.items() if name != "0.png"}
    library.index(tmp_path / "in")
    assert mistakes(library.find(library.saved_search(tmp_path / "stars")), rest) == (0, 0)
    (tmp_path / "in" / "1.png").unlink()
    with gdl.Library.open(library.path) as reopened:
        again = reopened.find(found[0].region.image.file, truth["0.png"][0])
    assert mistakes(again, rest) == (14, 0) and "could not read 1.png" in again.summary()


def test_the_command_prints_and_exports_one_set(stars, cli, tmp_path):
    library, found, truth, _ = stars
    box, out = ",".join(map(str, truth["0.png"][0])), tmp_path / "hits.csv"
    code, printed, _ = cli("find", "0.png", "--box", box, "-l", library.path, "--json", "--export", out)
    results = json.loads(printed)["results"]
    assert code == 0 and [(one["image"], tuple(one["box"]), one["confidence"]) for one in results] == listed(
        found
    )
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [float(row["confidence"]) for row in rows] == pytest.approx(
        [hit.confidence for hit in found], abs=1e-4
    )
    assert "Give one of these" in cli("find", "-l", library.path)[2]


def test_mistakes_name_their_cause(stars):
    for arguments, options, cause in (
        ((), {}, "either a picture and a box, or the labels"),
        (("0.png",), {"labels": ["star"]}, "either"),
        ((), {"labels": ["star"]}, "No box has the label 'star'"),
        (("0.png", (1, 1, 9, 9)), {"min_confidence": 50}, "from 0 to 1"),
        (("0.png", (1, 1, 9, 9)), {"cutoff": 2}, "no option 'cutoff'"),
    ):
        with pytest.raises(gdl.InputError, match=cause):
            stars[0].find(*arguments, **options)


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (0, 0, 400, 300), (0, 150, 400, 1), (399, 0, 1, 300)], ids=str)
def test_any_box_gives_an_answer(stars, box):
    found = stars[0].find("3.png", box, k=5)
    assert found[0].region.box == box and all(hit.region.image.contains(hit.region.box) for hit in found)


def test_a_thing_that_is_there_only_once_is_not_found_in_others(library, tmp_path):
    red, _ = write_crowds(tmp_path / "in", [[(DISC, RED, count), (DISC, BLUE, 25)] for count in (1, 0, 0)])
    assert mistakes(library.index(tmp_path / "in").find("0.png", red["0.png"][0]), red) == (0, 0)


def test_one_stray_cross_removes_only_its_own_object(stars):
    library, found, _, _ = stars
    assert len(library.find(found.query, irrelevant=[found[10]])) == len(found) - 1


def test_an_example_that_the_edge_cuts_in_half_finds_whole_ones(library, tmp_path):
    (truth,) = write_crowds(tmp_path / "in", [[(DISC, PURPLE, 12)]] * 3, radius=(22, 26))
    x, y, w, h = min(truth.pop("0.png"))
    half = np.array(Image.open(tmp_path / "in" / "0.png"))[:, x + w // 2 :]
    Image.fromarray(half).save(tmp_path / "in" / "0.png")
    found = library.index(tmp_path / "in").find("0.png", (0, y, w - w // 2, h), other_images=True)
    assert mistakes(found, truth, 0.7) == (0, 0)


def test_a_perfect_likeness_is_not_counted_at_a_fifth_of_the_size(stars):
    """As a platelet beside white cells. At half the size, it is."""
    _, found, truth, _ = stars
    detector, size = found.query.trained[0].detector, np.sqrt(np.prod(truth["0.png"][0][2:]))
    shapes = ellipses.circles(np.zeros((2, 2)), size * np.array([0.5, 0.2]))
    distances, nothing = np.full(2, detector.usual_distance), np.empty((2, 0))
    logits = np.full(2, detector.threshold + 8)
    judged = Judged(shapes, nothing, logits, distances, distances + np.inf, nothing, nothing, nothing)
    assert (detector.scores(judged) > detector.threshold).tolist() == [True, False]
