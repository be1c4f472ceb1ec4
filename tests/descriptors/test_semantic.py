from types import SimpleNamespace

import numpy as np
import pytest

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled
from gdl_gui.base.progress import silent
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.semantic import codes, fit_projection, grids, network
from tests.networks import ColourNetwork

SEMANTIC = descriptor_named("semantic")


@pytest.fixture(autouse=True)
def model(monkeypatch):
    model = ColourNetwork()
    monkeypatch.setattr(network, "pretrained", lambda: model)
    return model


def blocks(width, height, side=40):
    colours = np.random.default_rng(1).integers(0, 256, (height // side, width // side, 3), np.uint8)
    return colours.repeat(side, axis=0).repeat(side, axis=1)


def random_boxes(width, height, count):
    random = np.random.default_rng(2)
    sizes = np.exp(random.uniform(0, np.log([width, height]), (count, 2))).astype(np.int64)
    return np.hstack([random.integers(0, (width, height) - sizes + 1), sizes])


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((1, 1), np.uint8),
        np.full((30, 50, 3), 255, np.uint8),
        np.arange(20_000, dtype=np.uint16).reshape(1, -1),
        np.arange(6000, dtype=np.uint16).reshape(2000, 3),
        blocks(80, 80)[:, :, :2],
        np.tile(blocks(80, 80), 3) / 255,
        np.where(np.eye(40) > 0, np.nan, -3e38).astype(np.float32),
        np.full((9, 9), np.nan),
    ],
    ids=["one pixel", "flat", "one row", "narrow", "two channels", "nine channels", "no-data", "all missing"],
)
def test_any_picture_and_box_give_a_valid_matrix(pixels, model):
    height, width = pixels.shape[:2]
    matrices = gdl.describe(
        pixels, [(0, 0, width, height), (0, 0, 1, 1), (width - 1, height - 1, 1, 1)], "semantic"
    )
    assert matrices.shape == (3, SEMANTIC.side, SEMANTIC.side)
    np.testing.assert_array_equal(matrices, matrices.swapaxes(1, 2))
    assert np.linalg.eigvalsh(matrices).min() > 0.01
    assert all(colours.dtype == np.float32 and np.abs(colours).max() < 2 for colours in model.inputs)


def test_bit_depth_does_not_matter():
    pixels, boxes = blocks(200, 160), random_boxes(200, 160, 20)
    deep = gdl.describe(pixels * np.uint16(16), boxes, "semantic", intensity_range=(0, 255 * 16))
    assert gdl.geodesic_distance(deep, gdl.describe(pixels, boxes, "semantic")).max() < 0.05


def test_a_thing_is_nearest_to_its_like_at_another_place_and_size():
    pixels = np.zeros((480, 640, 3), np.uint8)
    boxes = [(40, 60, 80, 80), (400, 240, 160, 160), (200, 60, 80, 80), (40, 300, 80, 80)]
    for (x, y, w, h), colour in zip(boxes, [(200, 30, 30), (200, 30, 30), (30, 200, 30)], strict=False):
        pixels[y : y + h, x : x + w] = colour
    query, *others = gdl.describe(pixels, boxes, "semantic")
    alike, *unlike = gdl.geodesic_distance(others, query)
    assert alike < 0.1 * min(unlike)


def test_stored_tokens_replace_the_model_and_the_pixels(model):
    picture, boxes = Picture(blocks(640, 480)), random_boxes(640, 480, 30)
    expected = SEMANTIC.describe(picture, boxes)
    stored = picture.derived[SEMANTIC.fingerprint]
    stored.flags.writeable = False
    bare = SimpleNamespace(width=640, height=480, derived={SEMANTIC.fingerprint: stored})
    np.testing.assert_array_equal(SEMANTIC.describe(bare, boxes), expected)
    assert SEMANTIC.describe(bare, boxes[:0]).shape == (0, 39, 39)
    assert (len(model.inputs), stored.nbytes) == (1, 145_920)


def test_stored_tokens_of_the_wrong_shape_are_made_again():
    picture, boxes = Picture(blocks(120, 80)), random_boxes(120, 80, 5)
    expected = SEMANTIC.describe(picture, boxes)
    picture.derived[SEMANTIC.fingerprint] = picture.derived[SEMANTIC.fingerprint][:-1]
    np.testing.assert_array_equal(SEMANTIC.describe(picture, boxes), expected)


def test_a_box_has_one_matrix_however_it_is_asked_for():
    picture, boxes = Picture(blocks(1280, 960)), random_boxes(1280, 960, 30)
    together = SEMANTIC.describe(picture, boxes)
    np.testing.assert_allclose(
        [SEMANTIC.describe(picture, box[None])[0] for box in boxes], together, atol=1e-12
    )
    scanner = SEMANTIC.scanner(picture, np.array([0, 0, 1280, 960]), np.array([8, 8]))
    np.testing.assert_array_equal(scanner(boxes + 0.0), together)


def test_the_matrix_changes_smoothly_from_the_fine_grid_to_the_overview():
    growing = np.array([(300, 200, side, side) for side in range(100, 280)])
    matrices = SEMANTIC.describe(Picture(blocks(1280, 960, 20)), growing)
    assert gdl.geodesic_distance(matrices[1:], matrices[:-1]).max() < 0.5


def test_small_boxes_of_a_large_picture_get_fine_tokens_across_tile_seams():
    pixels = blocks(1280, 960, 20)
    boxes = np.array([(x, y, 20, 20) for x in (0, 620, 640, 1260) for y in (0, 460, 480, 940)])
    alone = [gdl.describe(pixels[y : y + h, x : x + w], None, "semantic")[0] for x, y, w, h in boxes]
    distances = gdl.geodesic_distance(gdl.describe(pixels, boxes, "semantic")[:, None], alone)
    assert distances.argmin(axis=1).tolist() == list(range(len(boxes)))


@pytest.mark.parametrize("size", [(1280, 960), (3000, 400), (90, 2000)])
def test_tiles_fill_every_grid_once(size, model):
    counts = [np.zeros(shape, int) for shape in grids.grid_shapes(*size)]
    for tile in grids.tiles(Picture(np.zeros(size[::-1], np.uint8)), model, silent):
        assert tile.patch_tokens.shape[:2] == counts[tile.depth][tile.rows, tile.columns].shape
        counts[tile.depth][tile.rows, tile.columns] += 1
    assert all((count == 1).all() for count in counts)
    assert max(max(colours.shape) for colours in model.inputs) <= 560


def test_tokens_grow_with_the_picture_up_to_a_cap():
    totals = [
        sum(map(np.prod, grids.grid_shapes(4 * unit, 3 * unit))) for unit in (160, 1000, 2000, 5000, 50_000)
    ]
    assert totals == [768, 3840, 16_128, 65_280, 65_280]


def test_cancelling_stops_between_tiles_and_keeps_nothing(model):
    def cancel_at_third(step):
        if step.done == 2:
            raise Cancelled

    picture = Picture(blocks(1280, 960))
    with pytest.raises(Cancelled):
        SEMANTIC.describe(picture, np.array([[0, 0, 9, 9]]), cancel_at_third)
    assert (len(model.inputs), picture.derived) == (2, {})


def test_box_moments_weigh_tokens_by_covered_area():
    grid = np.random.default_rng(3).integers(0, 256, (3, 4, codes.CODE_BYTES), np.uint8)
    grid.flags.writeable = False
    tokens = (np.dstack([grid % 16, grid // 16]).reshape(12, -1) - 7.5) * 0.335
    areas = np.outer([0.5, 1, 0], [0, 0.75, 1, 0.1]).ravel()
    weights = 0.5 * areas / areas.sum()
    means, products = np.zeros((1, codes.COORDINATES)), np.zeros((1, 20, 20))
    codes.add_box_moments(grid, np.array([[1.25, 0.5, 3.1, 2]]), np.array([0.5]), means, products)
    np.testing.assert_allclose(means[0], weights @ tokens, atol=1e-5)
    np.testing.assert_allclose(products[0], tokens[:, :20].T * weights @ tokens[:, :20], atol=1e-5)


def test_fitted_projection_ignores_position():
    random = np.random.default_rng(4)
    across = random.normal(size=384)
    ramp = np.cos(np.pi * (np.arange(16) + 0.5) / 16)[:, None] * across
    projection = fit_projection.fit([ramp + 0.1 * random.normal(size=(12, 16, 384)) for _ in range(6)])
    assert projection.shape == np.load(codes.PROJECTION_FILE).shape
    assert np.linalg.norm(across @ projection) < 0.02 * np.linalg.norm(random.normal(size=384) @ projection)
