import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled
from gdl_gui.descriptors import appearance, filtered
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.moments import add_moments
from gdl_gui.descriptors.picture import Picture
from gdl_gui.descriptors.windows import window_budget, windows
from gdl_gui.regions.boxes import intersection_over_union
from tests.scenes import BALLS, ground, scene

SIDES = {"appearance": 16, "appearance-any-angle": 16, "objects": 7, "texture": 5, "faces": 40}
PIXELS = scene("a.png")
UNIT = PIXELS / 255
GREY = UNIT @ [0.299, 0.587, 0.114]
BOX = (30, 41, 57, 48)


def covariance(planes):
    x, y, w, h = BOX
    return np.cov(np.array(planes)[:, y : y + h, x : x + w].reshape(len(planes), -1))


def derivatives(plane, taps):
    return [ndimage.correlate1d(plane, taps, axis) for axis in (1, 0)]


def test_the_papers_small_descriptors_are_covariances_of_their_features():
    first, second = derivatives(GREY, [-0.5, 0, 0.5]), derivatives(GREY, [1, -2, 1])
    rows, columns = np.indices(GREY.shape)
    for name, planes in (
        ("objects", [*np.moveaxis(UNIT, 2, 0), *first, *second]),
        ("texture", [columns / BOX[2], rows / BOX[3], GREY, *first]),
    ):
        expected = covariance(planes) + 1e-6 * np.eye(len(planes))
        np.testing.assert_allclose(gdl.describe(PIXELS, [BOX], name)[0], expected, rtol=1e-4, atol=1e-8)


def test_faces_is_the_covariance_of_gabor_magnitudes():
    planes = []
    for k in np.pi / 2 / np.sqrt(2) ** np.arange(5):
        reach = round(6 * np.pi / k)
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        envelope = np.exp(-(k**2) * (x**2 + y**2) / (8 * np.pi**2))
        envelope /= envelope.sum()
        for angle in np.arange(8) * np.pi / 8:
            wave = envelope * np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle)))
            planes.append(
                abs(signal.fftconvolve(np.pad(GREY, reach, "reflect"), wave - wave.sum() * envelope, "valid"))
            )
    assert (
        gdl.geodesic_distance(gdl.describe(PIXELS, [BOX], "faces")[0], covariance(planes) + 5e-7 * np.eye(40))
        < 0.05
    )


def test_appearance_is_what_its_documentation_says():
    logs = np.log(UNIT + 0.15) / np.log(1.15 / 0.15)
    red, green, blue = np.moveaxis(logs, 2, 0)
    light = logs @ [0.299, 0.587, 0.114]

    def shape(sigma, radius):
        smooth = ndimage.gaussian_filter(light, sigma, radius=radius)
        (dx, dy), (dxx, dyy) = derivatives(smooth, [-0.5, 0, 0.5]), derivatives(smooth, [1, -2, 1])
        stretch = np.hypot((dxx - dyy) / 2, derivatives(dx, [-0.5, 0, 0.5])[1])
        return smooth, np.hypot(dx, dy) * sigma, (dxx + dyy) * sigma**2, stretch * sigma**2

    (_, slope, bend, stretch), (smooth, coarse_slope, _, coarse_stretch) = shape(1.2, 4), shape(3.5, 10)
    fine = [*derivatives(light, [-0.25, 0, 0.25]), *derivatives(light, [0.25, -0.5, 0.25])]
    energies = [
        np.sqrt(abs(v) + 1e-4)
        for v in (*fine, slope, bend, bend / 2 + stretch, bend / 2 - stretch, coarse_slope, coarse_stretch)
    ]
    energies.insert(8, bend / np.sqrt(abs(bend) + 1e-3))
    planes = np.array(
        [
            light,
            red - green,
            (red + green) / 2 - blue,
            *(ndimage.uniform_filter(e, 13) for e in energies),
            smooth,
        ]
    )
    descriptor, (x, y, w, h) = descriptor_named("appearance"), BOX
    mean = planes[:, y : y + h, x : x + w].mean(axis=(1, 2)) * descriptor.mean_weights
    expected = np.outer([*mean, 1], [*mean, 1])
    expected[:15, :15] += covariance(planes) + np.diag(descriptor.ridges)
    assert gdl.geodesic_distance(gdl.describe(PIXELS, [BOX])[0], expected) < 2e-3


@pytest.mark.parametrize("name", SIDES)
def test_a_box_has_one_descriptor(name, monkeypatch):
    boxes = [BOX, (0, 0, 320, 240), (300, 200, 20, 40), (101, 3, 190, 133), (5, 5, 1, 1)]
    together = gdl.describe(PIXELS, boxes, name)
    assert together.shape == (5, SIDES[name], SIDES[name]) and together.dtype == np.float64
    monkeypatch.setattr(filtered, "_TILE", 70)
    alone = np.concatenate([gdl.describe(PIXELS, box, name) for box in boxes])
    assert gdl.geodesic_distance(together, alone).max() < 1e-3


@pytest.mark.parametrize("name", SIDES)
def test_the_scanner_agrees_with_describe_on_its_grid(name):
    descriptor, picture = descriptor_named(name), Picture(PIXELS)
    boxes = np.array([(32, 40, 56, 48), (16, 8, 160, 120), (120, 80, 8, 8)])
    scanned = descriptor.scanner(picture, np.array([16, 8, 200, 160]), np.array([8, 8]))(boxes)
    assert gdl.geodesic_distance(scanned, descriptor.describe(picture, boxes)).max() < 1e-3


@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from(["flat", "noise", "nan"]),
    st.sampled_from([1, 2, 3, 5]),
    st.sampled_from(list(SIDES)),
)
def test_any_picture_gives_valid_matrices(width, height, content, channels, name):
    pixels = np.random.default_rng(0).random((height, width, channels), np.float32)
    if content == "flat":
        pixels[:] = 1
    elif content == "nan":
        pixels[: height // 2 + 1] = np.nan
    boxes = np.vstack([windows(Picture(pixels), "normal"), [(width - 1, 0, 1, 1)]])
    assert np.linalg.eigvalsh(gdl.describe(pixels, boxes, name)).min() > 1e-8


def test_bit_depth_does_not_matter():
    expected = gdl.describe(PIXELS, [BOX])
    for pixels in (PIXELS * np.uint16(257), (UNIT * 4095).round().astype(np.uint16), UNIT, UNIT * 255):
        assert gdl.geodesic_distance(gdl.describe(pixels, [BOX]), expected) < 0.05
    assert (
        gdl.geodesic_distance(gdl.describe(UNIT * 40 + 273, [BOX], intensity_range=(273, 313)), expected)
        < 0.05
    )


def test_nan_pixels_do_not_spread():
    holed = UNIT.copy()
    holed[150:154, 60:64] = holed[0, 0] = np.nan
    boxes = [(40, 130, 60, 60), BOX]
    near, far = gdl.geodesic_distance(gdl.describe(holed, boxes), gdl.describe(UNIT, boxes))
    assert near < 0.3 and far < 1e-3


def test_each_scientific_channel_is_a_feature_of_its_own():
    pixels = np.dstack([ground(0), ground(1)]).astype(np.uint16) * 16
    changed = pixels.copy()
    changed[:, :, 5] //= 2
    before, after = gdl.describe(pixels, [BOX]), gdl.describe(changed, [BOX])
    assert before.shape == (1, 19, 19) and gdl.geodesic_distance(before, after) > 1


def test_what_appearance_ignores_and_what_it_sees():
    ball = [BALLS["a.png"]]
    own, other = gdl.describe(PIXELS, [*ball, (200, 20, 60, 60)])
    apart = gdl.geodesic_distance(own, other)
    assert gdl.geodesic_distance(own, gdl.describe((PIXELS * 0.8).astype(np.uint8), ball)) < apart / 4
    assert (
        gdl.geodesic_distance(
            *(gdl.describe(np.full((20, 20, 3), colour, np.uint8)) for colour in ((200, 0, 0), (0, 0, 200)))
        )
        > 3
    )
    turned = [(50, 320 - 40 - 60, 60, 60)]
    moved = {
        name: gdl.geodesic_distance(
            gdl.describe(PIXELS, ball, name), gdl.describe(np.rot90(PIXELS), turned, name)
        )
        for name in list(SIDES)[:2]
    }
    assert moved["appearance-any-angle"] < 0.01 and moved["appearance"] > 1


def test_windows_cover_the_picture_keep_to_their_budget_and_sit_on_things():
    boxes = windows(Picture(PIXELS), "normal")
    assert (
        boxes[0].tolist() == [0, 0, 320, 240]
        and len(np.unique(boxes, axis=0)) == len(boxes) <= window_budget(320, 240, "normal") + 1
    )
    covered = np.zeros((240, 320), bool)
    for x, y, w, h in boxes[boxes[:, 2] <= 64]:
        assert x >= 0 and y >= 0 and x + w <= 320 and y + h <= 240
        covered[y : y + h, x : x + w] = True
    assert covered.all() and intersection_over_union(BALLS["a.png"], boxes).max() > 0.7
    assert window_budget(20_000, 20_000, "normal") == 4 * window_budget(10_000, 10_000, "normal")


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [([(400, 0, 9, 9)], "outside the 320×240"), ([(1, 1, 0, 5)], "no area"), ([(1, 2, 3)], "four")],
)
def test_bad_boxes_name_their_cause(boxes, cause):
    with pytest.raises(gdl.InputError, match=cause):
        gdl.describe(PIXELS, boxes)


@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 99))
def test_filters_mirror_at_the_edges_of_any_picture(width, height, seed):
    random = np.random.default_rng(seed)
    pixels = random.random((height, width, 1), np.float32)
    (left, top), (right, bottom) = np.sort(random.integers(0, (width, height), (2, 2)), axis=0).tolist()
    planes = appearance.Appearance(1).features(Picture(pixels, (0, 1)), 0, (left, top, right + 1, bottom + 1))
    sharp = np.pad(np.log(pixels[:, :, 0] + 0.15) / np.log(1.15 / 0.15), 1, "reflect").astype(float)
    smooth = ndimage.gaussian_filter(sharp, 3.5, radius=10, mode="mirror")
    fine, coarse = derivatives(sharp, [0.25, -0.5, 0.25])[1], np.hypot(*derivatives(smooth, [-1.75, 0, 1.75]))
    expected = [
        *(
            ndimage.uniform_filter(np.sqrt(abs(v[1:-1, 1:-1]) + 1e-4), 13, mode="mirror")
            for v in (fine, coarse)
        ),
        smooth[1:-1, 1:-1],
    ]
    np.testing.assert_allclose(
        planes[[4, 10, 12]], np.array(expected)[:, top : bottom + 1, left : right + 1], atol=2e-5
    )


@pytest.mark.parametrize("shape", [(1, 1, 1), (129, 7, 3), (256, 40, 5), (391, 33, 2)])
def test_the_pyramid_has_no_seams(shape):
    pixels = np.random.default_rng(0).random(shape, np.float32)
    taps = np.array([1, 4, 6, 4, 1]) / 16
    expected = ndimage.correlate(pixels, np.outer(taps, taps)[:, :, None], mode="mirror")[::2, ::2]
    np.testing.assert_allclose(Picture(pixels).level(1), expected, atol=1e-6)


@given(st.integers(1, 700), st.integers(1, 9), st.integers(1, 17), st.booleans())
def test_moments_are_sums_of_outer_products_over_valid_pixels(width, height, channels, has_gaps):
    random = np.random.default_rng(0)
    planes = random.random((channels, height, width), np.float32)
    valid = random.random((height, width)) > 0.3 * has_gaps
    corners = np.sort(random.integers(0, (width, height), (6, 2, 2)), axis=1)
    rectangles = corners.reshape(6, 4) + np.array([0, 0, 1, 1])
    sums = np.zeros((6, *[channels // 8 * 8 + 8] * 2))
    add_moments(planes, valid if has_gaps else np.empty((0, 0), bool), rectangles, np.arange(6), sums)
    for (left, top, right, bottom), found in zip(rectangles, sums, strict=True):
        pixels = (np.array([*planes, np.ones(valid.shape)]) * valid)[:, top:bottom, left:right]
        expected = np.einsum("iyx,jyx->ij", pixels, pixels)
        np.testing.assert_allclose(np.tril(found[: channels + 1, : channels + 1]), np.tril(expected))


def test_scattered_boxes_filter_only_their_surroundings_and_lose_nothing(monkeypatch):
    pixels, areas = np.tile(PIXELS, (3, 2, 1)), []
    boxes = [(x, y, 20, 24) for x in (0, 300, 620) for y in (5, 340, 690)]
    alone = np.concatenate([gdl.describe(pixels, box) for box in boxes])
    features = appearance.Appearance.features

    def counting(self, picture, level, area):
        areas.append(pixels[self.surroundings(area)[0]].size)
        return features(self, picture, level, area)

    monkeypatch.setattr(appearance.Appearance, "features", counting)
    assert gdl.geodesic_distance(gdl.describe(pixels, boxes), alone).max() < 1e-3
    assert sum(areas) < pixels.size / 10


def test_shrinking_a_picture_for_its_windows_can_be_cancelled_part_way():
    picture, steps = Picture(ground(0, 640, 480)), []

    def cancel_at_the_second(step):
        steps.append(step)
        if len(steps) == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        windows(picture, "normal", cancel_at_the_second)
    np.testing.assert_array_equal(windows(picture, "normal"), windows(Picture(ground(0, 640, 480)), "normal"))
