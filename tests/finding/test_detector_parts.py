import numpy as np
import pytest
from scipy import linalg, ndimage

from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.detector import ellipses
from gdl_gui.finding.detector.features import POLAR, SQUARE, cells_of
from gdl_gui.finding.detector.judge import Judge
from gdl_gui.finding.detector.patches import Colours
from gdl_gui.finding.detector.proposer import Proposer
from gdl_gui.finding.detector.scene import Scales, Scene
from gdl_gui.finding.detector.threshold import Checked, choose_threshold
from gdl_gui.finding.detector.tokens import GrowingDetector, TokenGrid
from gdl_gui.finding.detector.training import Survey, _best_across_tiles
from gdl_gui.finding.detector.windows import Judged
from gdl_gui.regions.boxes import intersection_over_union
from tests.scenes import scene as scene_pixels


@pytest.fixture
def scene():
    colours = Colours(np.ones(3, np.float32), np.eye(3, dtype=np.float32))
    return Scene(
        Picture(scene_pixels("a.png")), np.array([0, 0, 320, 240]), Scales(np.array([16.0]), 0), colours
    )


def network_of(kind, scene):
    random = np.random.default_rng(0)
    pixels = scene.pixels(random.uniform(0, 240, (300, 2)), np.tile(20 * np.eye(2), (300, 1, 1)), kind.grid)
    network = kind(*kind.whitening_of(pixels), random)
    for parameter in network.parameters:
        parameter += random.normal(0, 0.02, parameter.shape)
    return network, pixels


def test_an_ellipse_is_the_logarithm_of_its_matrix():
    random = np.random.default_rng(0)
    shapes, maps = random.normal(size=(20, 5)), random.normal(size=(20, 2, 2))
    for (_, _, size, along, across), matrix in zip(shapes, ellipses.matrices(shapes), strict=True):
        np.testing.assert_allclose(
            matrix, linalg.expm(np.array([[size + along, across], [across, size - along]])), 1e-6
        )
    roots = ellipses.matrices(ellipses.images_of_disc(shapes[:, :2], maps))
    np.testing.assert_allclose(roots, [linalg.sqrtm(one @ one.T) for one in maps], atol=1e-6)
    boxes = random.uniform(1, 90, (20, 4))
    np.testing.assert_allclose(ellipses.bounding_boxes(ellipses.inscribed(boxes, 0.7)), boxes, atol=1e-5)


def test_sampling_is_bilinear_and_repeats_the_edges(scene):
    centre, frame = np.array([10.3, 100.6]), np.array([[25.0, 9], [-7, 30]])
    xs, ys = np.tensordot(frame, POLAR.points, 1) + centre[:, None, None] - 0.5
    expected = [
        ndimage.map_coordinates(scene.levels[0][..., n], [ys, xs], order=1, mode="nearest") for n in range(3)
    ]
    np.testing.assert_allclose(scene.pixels(centre[None], frame[None], POLAR)[0], expected, atol=1e-4)


@pytest.mark.parametrize("grid", [SQUARE, POLAR], ids=["square", "polar"])
def test_cells_hold_what_plain_arrays_give(grid):
    pixels = np.random.default_rng(0).random((3, *grid.points.shape[1:]), np.float32)
    slopes = (pixels[:, 1:-1, 2:] - pixels[:, 1:-1, :-2]) * grid.aspects[:, None] + 1j * (
        pixels[:, 2:, 1:-1] - pixels[:, :-2, 1:-1]
    )

    def pooled(plane):
        return plane.reshape(-1, grid.cell, plane.shape[1] // grid.cell, grid.cell).mean(axis=(1, 3))

    strength = np.abs(slopes[0])
    edges = [
        pooled(strength * np.exp(2j * n * np.angle(slopes[0]))) / np.sqrt(pooled(strength) + 0.02)
        for n in range(3)
    ]
    expected = [
        *map(pooled, pixels[:, 1:-1, 1:-1]),
        *(edges[0].real, edges[1].real, edges[1].imag),
        *(np.sqrt(pooled(np.linalg.norm(slopes[1:], axis=0)) + 0.005), pooled(np.sqrt(strength))),
        *(edges[2].real, edges[2].imag),
    ]
    np.testing.assert_allclose(
        cells_of(pixels[None], grid)[0], np.dstack(expected[: grid.channels]), atol=1e-4
    )


@pytest.mark.parametrize("kind", [Proposer, Judge])
def test_gradients_equal_finite_differences(scene, kind):
    (network, pixels), random = network_of(kind, scene), np.random.default_rng(1)
    parameters = [parameter.astype(float) for parameter in network.parameters]
    inputs, errors = network.inputs(pixels[:8]).astype(float), random.normal(size=(8, 6))
    gradients = network.backward(parameters, inputs, network.forward(parameters, inputs)[1:], errors)
    for number, gradient in enumerate(gradients):
        step = 1e-7 * random.normal(size=gradient.shape)
        ahead, behind = (
            network.forward(
                [one + sign * step if n == number else one for n, one in enumerate(parameters)], inputs
            )[0]
            for sign in (1, -1)
        )
        assert ((ahead - behind) * errors).sum() / 2 == pytest.approx((gradient * step).sum(), rel=1e-4)


@pytest.mark.parametrize("turns", [1, 4, 7])
def test_the_judge_sees_the_same_through_a_turned_window(scene, turns):
    judge, angle = network_of(Judge, scene)[0], turns * np.pi / 8
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    upright, turned = judge(
        judge.inputs(scene.pixels(np.full((2, 2), 60.0), 30 * np.array([np.eye(2), turn]), POLAR))
    )
    expected = [upright[0], *turn.T @ upright[1:3], upright[3], *turn.T @ turn.T @ upright[4:]]
    np.testing.assert_allclose(turned, expected, atol=2e-3)


def test_scoring_everywhere_equals_scoring_each_window(scene):
    proposer, places = network_of(Proposer, scene)[0], np.array([[0, 0], [17, 9], [79, 3], [80, 60]])
    each = proposer(proposer.inputs(scene.pixels(4.0 * places, np.tile(16 * np.eye(2), (4, 1, 1)), SQUARE)))
    np.testing.assert_allclose(
        proposer.output_maps(scene)[0][:, places[:, 1], places[:, 0]].T, each[:, :4], atol=0.02
    )


@pytest.mark.parametrize(("objects", "clutter"), [(6, -1), (0, -9), (3, -5)])
def test_the_threshold_falls_between_objects_and_clutter(objects, clutter):
    random = np.random.default_rng(0)
    high, low = random.normal(objects, 0.7, 80), random.normal(clutter, 0.7, 600)
    assert low.max() < choose_threshold(np.concatenate([high, low]), []) < high.min()


def test_a_few_objects_are_told_from_the_long_slope_of_much_clutter():
    clutter = np.repeat(np.arange(-14, 3.0), np.geomspace(400, 3, 17).astype(int))
    assert 1.5 < choose_threshold(np.concatenate([np.linspace(3, 11, 15), clutter]), []) < 3


def test_examples_are_adopted_from_a_picture_that_scores_lower_throughout():
    def survey(scores):
        found = Judged(*[scores] * len(Judged._fields))
        return Survey(None, found, found, scores, scores < 10)

    bright, dim = _best_across_tiles([survey(np.linspace(10, 6, 30)), survey(np.linspace(5, 1, 30))], 12)
    assert len(bright.logits) + len(dim.logits) == 12 and bright.logits.max() < 10
    assert 2 <= len(dim.logits) < len(bright.logits) and dim.logits[0] == 5


def test_checked_pictures_move_the_threshold_to_where_they_are_right():
    scores, boxes = np.linspace(6, -8, 200), np.array([(20 * n, 0, 9, 9) for n in range(200)])
    few, many = (choose_threshold(scores, [Checked(boxes, scores, boxes[:count])]) for count in (60, 150))
    assert abs(few - scores[60]) < 1 and abs(many - scores[150]) < 1


def test_an_object_is_grown_whole_from_its_tokens_whatever_its_size():
    random = np.random.default_rng(0)
    ground, thing, other = np.linalg.qr(random.normal(size=(40, 3))).Q.T
    tokens = np.tile(ground, (24, 32, 1))
    tokens[2:6, 3:7], tokens[9:22, 10:30], tokens[1:6, 20:25] = thing, thing, other
    tokens += random.normal(0, 0.05, tokens.shape)
    grid = TokenGrid(
        (tokens / np.linalg.norm(tokens, axis=2, keepdims=True)).astype(np.float32), np.array([10, 10])
    )
    found = GrowingDetector(None, grid.signature(np.array([25.0, 15, 50, 50])), np.empty((0, 40))).grown(grid)
    sure = found.boxes[found.logits > 0]
    assert (
        len(sure) == 2
        and (intersection_over_union(sure, [(100, 90, 200, 130), (30, 20, 40, 40)]) > (0.85, 0.55)).all()
    )
