import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.measure import regionprops

import gdl_gui as gdl
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.outlines import outlining
from gdl_gui.finding.outlines.measurements import measurement_of
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline


def shape(name, radius=15, side=64, centre=None):
    x, y = centre or (side / 2, side / 2)
    v, u = (np.mgrid[:side, :side] + 0.5 - np.reshape([y, x], (2, 1, 1))) / radius
    return {
        "disc": np.hypot(u, v) < 1,
        "leaning": np.hypot(u + v, 3 * (u - v)) < 1.6,
        "square": np.maximum(abs(u), abs(v)) < 1,
        "cross": (np.minimum(abs(u), abs(v)) < 0.25) & (np.maximum(abs(u), abs(v)) < 1),
        "corner": (np.maximum(abs(u), abs(v)) < 1) & (np.minimum(u, v) < -0.4),
        "triangle": (v > -0.6) & (v < 1.1 - 1.7 * abs(u)),
    }[name]


def box_of(mask):
    return Outline.tight(mask)[0]


def painted(mask, ground=(30,), colour=(200,), noise=4):
    pixels = np.where(mask[:, :, None], colour, ground)
    return pixels + np.random.default_rng(0).normal(0, noise, pixels.shape)


def placed(pixels, boxes, **options):
    """Each outline as a mask of the whole picture."""
    whole = Box(0, 0, *pixels.shape[1::-1])
    masks = gdl.outline(pixels, boxes, **options)
    assert [(one.dtype, one.shape) for one in masks] == [(bool, (h, w)) for _, _, w, h in boxes]
    return np.array(
        [Outline.of(one).reframed(Box(*box), whole).mask for one, box in zip(masks, boxes, strict=True)]
    )


def overlap(mask, true):
    return (mask & true).sum() / (mask | true).sum()


@pytest.mark.parametrize("name", ["disc", "leaning", "square", "cross", "corner", "triangle"])
@pytest.mark.parametrize(("radius", "side"), [(7, 40), (15, 64), (150, 500)])
@pytest.mark.parametrize("slack", [0, 0.15])
def test_a_clear_shape_is_outlined_to_the_pixel(name, radius, side, slack):
    true = shape(name, radius, side)
    box = np.add(box_of(true), np.multiply((-1, -1, 2, 2), int(slack * radius)))
    assert overlap(placed(painted(true), [box])[0], true) > 0.99


@pytest.mark.parametrize(
    ("ground", "colour", "noise", "dtype"),
    [
        ((220,), (60,), 5, "uint8"),
        ((150, 90, 120), (90, 150, 120), 5, "uint8"),
        ((1000, 300), (1000, 340), 4, "uint16"),
        ((5000,) * 9, (5000,) * 8 + (5080,), 10, "uint16"),
        ((-3e-6,), (-1e-6,), 1e-7, "float32"),
        ((-900,), (70000,), 50, "int32"),
    ],
)
def test_any_polarity_depth_and_channels(ground, colour, noise, dtype):
    true = shape("triangle")
    assert overlap(placed(painted(true, ground, colour, noise).astype(dtype), [box_of(true)])[0], true) > 0.95


def test_a_blurred_faint_disc_keeps_its_area():
    true = shape("disc")
    pixels = cv2.GaussianBlur(true * 40.0, (0, 0), 1.5) + painted(true, (0,), (0,), 10)[:, :, 0]
    mask = placed(pixels, [box_of(true)])[0]
    assert overlap(mask, true) > 0.9 and mask.sum() == pytest.approx(true.sum(), rel=0.06)


@pytest.mark.parametrize("centre", [(2, 30), (60, 61), (32, 0)])
def test_an_object_cut_by_the_edge_whether_or_not_its_box_is(centre):
    true = shape("disc", centre=centre)
    for box in (box_of(true), (centre[0] - 15, centre[1] - 15, 30, 30)):
        assert overlap(placed(painted(true), [box])[0], true) > 0.98


def test_an_object_that_fills_the_picture():
    true = shape("disc", 32)
    assert overlap(placed(painted(true), [(0, 0, 64, 64)])[0], true) > 0.98


def test_touching_discs_are_parted_at_their_necks_in_any_order():
    centres = [(30, 30), (54, 33), (40, 53), (66, 56)]
    discs = np.array([shape("disc", 14, 96, centre) for centre in centres])
    distances = [np.hypot(*(np.mgrid[:96, :96] + 0.5 - np.reshape([y, x], (2, 1, 1)))) for x, y in centres]
    pixels, boxes = painted(discs.any(axis=0)), list(map(box_of, discs))
    masks = placed(pixels, boxes)
    assert masks.sum(axis=0).max() == 1 and overlap(masks.any(axis=0), discs.any(axis=0)) > 0.99
    for number, mask in enumerate(masks):
        assert overlap(mask, discs[number] & (np.argmin(distances, axis=0) == number)) > 0.96
    assert np.array_equal(placed(pixels, boxes[::-1])[::-1], masks)


def test_a_cell_in_a_clump_of_its_own_colour_is_round():
    true = shape("disc")
    texture = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 40, true.shape), (0, 0), 2)
    pixels = 100 + texture - 25 * (true & ~shape("disc", 14))
    assert overlap(placed(pixels[:, :, None], [box_of(true)])[0], true) > 0.85


def test_a_nucleus_nests_in_a_cell_only_if_their_classes_differ():
    cell, nucleus = shape("disc", 24), shape("disc", 10, centre=(36, 30))
    pixels, boxes = painted(cell, colour=(90,)) + 140 * nucleus[:, :, None], [box_of(cell), box_of(nucleus)]
    nested, parted = placed(pixels, boxes, labels=["cell", "nucleus"]), placed(pixels, boxes)
    assert min(map(overlap, [*nested, *parted], [cell, nucleus, cell & ~nucleus, nucleus])) > 0.98
    assert parted.sum(axis=0).max() == 1


def test_only_the_chosen_channels_are_seen():
    disc, cross = shape("disc"), shape("cross")
    pixels = np.dstack([painted(disc), painted(cross)])
    for channel, true in enumerate((disc, cross)):
        assert overlap(placed(pixels, [box_of(disc)], channels=[channel])[0], true) > 0.99


@given(
    st.lists(st.tuples(*[st.integers(0, 8)] * 2, *[st.integers(1, 12)] * 2), min_size=1, max_size=6),
    st.sampled_from([0, 1, np.nan, -3e38]),
)
def test_no_outline_is_empty_and_none_overlap_whatever_the_boxes(boxes, filling):
    boxes = [box for box in boxes if box[2] * box[3] >= len(boxes)]
    pixels = np.random.default_rng(0).random((20, 20), np.float32)
    pixels[:10] = filling
    masks = placed(pixels, boxes).reshape(-1, 20, 20)
    assert masks.any(axis=(1, 2)).all() and masks.sum(axis=0).max() <= 1


def test_a_file_gives_what_its_pixels_do_and_slips_are_named(tmp_path):
    pixels, boxes = painted(shape("cross")).astype(np.uint8)[:, :, 0], [box_of(shape("cross"))]
    PIL.Image.fromarray(pixels).save(file := tmp_path / "a.png")
    assert np.array_equal(gdl.outline(file, boxes), gdl.outline(pixels, boxes))
    for given_boxes, options, cause in (
        ([(70, 0, 5, 5)], {}, "outside"),
        ([(0, 0, 10**9, 10**9)], {}, "three times"),
        (boxes, {"labels": ["a", "b"]}, "one label for each"),
        (boxes, {"channels": [1]}, "no channel 1"),
    ):
        with pytest.raises(gdl.InputError, match=cause):
            gdl.outline(file, given_boxes, **options)


def test_a_stored_outline_stays_and_a_correction_outlines_only_its_neighbours(monkeypatch):
    discs = [shape("disc", 12, 128, (x, 30)) for x in (20, 42, 100)]
    picture, boxes = Picture(painted(np.any(discs, axis=0))), list(map(box_of, discs))
    square = Outline.of(np.ones(boxes[0][2:]))
    kept, beside, _ = outlining.outlines_in(picture, boxes, "aaa", {boxes[0]: square})
    assert kept == square and not (beside.reframed(boxes[1], boxes[0]).mask).any()

    memo, outlined, object_mask = {}, [], outlining.object_mask
    outlining.outlines_in(picture, boxes, "aaa", {}, memo=memo)
    afresh = outlining.outlines_in(picture, boxes[1:], "aa", {})
    monkeypatch.setattr(
        outlining, "object_mask", lambda *given: outlined.append(given[1]) or object_mask(*given)
    )
    assert (outlining.outlines_in(picture, boxes[1:], "aa", {}, memo=memo), outlined) == (afresh, [boxes[1]])


@given(
    arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)), fill=st.nothing()).filter(np.any),
    st.sampled_from([(1, 1), (0.3, 0.3), (0.5, 2)]),
)
def test_measurements_are_those_of_regionprops(mask, pixel_size):
    pixels = np.random.default_rng(0).integers(0, 65536, (20, 24, 2), np.uint16)
    box, numbers = Box(5, 3, *mask.shape[::-1]), np.zeros((20, 24), int)
    numbers[3 : 3 + box.h, 5 : 5 + box.w] = mask
    own = measurement_of(Picture(pixels), box, mask, pixel_size)
    (true,) = regionprops(numbers, pixels, spacing=pixel_size[::-1])
    assert (own.centre_y, own.centre_x, own.area, own.major_axis, own.minor_axis) == pytest.approx(
        (*true.centroid, true.area, true.axis_major_length, true.axis_minor_length), abs=1e-5
    )
    assert own.means == pytest.approx(true.intensity_mean)
    assert own.totals == tuple(true.image_intensity.sum(axis=(0, 1), dtype=np.int64))
    if pixel_size[0] == pixel_size[1]:
        assert own.perimeter == pytest.approx(true.perimeter)


def test_the_perimeter_in_oblong_pixels():
    """scikit-image has none, so it is held to polygons through the outermost pixels' middles."""
    picture, diamond = Picture(np.zeros((30, 30))), abs(np.mgrid[-5:6, -5:6]).sum(axis=0) <= 5
    assert measurement_of(picture, Box(0, 0, 21, 11), np.ones((11, 21), bool), (3, 4)).perimeter == 200
    assert measurement_of(picture, Box(0, 0, 11, 11), diamond, (3, 4)).perimeter == 100


def test_pixels_with_no_data_are_left_out_of_intensities():
    picture = Picture(np.array([[2, 4, np.nan]]))
    assert measurement_of(picture, Box(0, 0, 3, 1), np.ones((1, 3), bool))[-2:] == ((3,), (6,))
    assert np.isnan(measurement_of(picture, Box(2, 0, 1, 1), np.ones((1, 1), bool)).means[0])
