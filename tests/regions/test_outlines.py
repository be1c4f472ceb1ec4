import numpy as np
import pytest
from skimage.measure import label, points_in_poly

from gdl_gui.base.errors import InputError
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline


def area(ring):
    x, y = ring.T
    return (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2


def test_any_mask_survives_bytes_and_polygons():
    random = np.random.default_rng(0)
    for _ in range(100):
        mask = random.random(random.integers(1, 14, 2)) < random.uniform(0.3, 0.9)
        mask[0, 0] = mask[-1, -1] = True
        outline = Outline.of(mask)
        assert (outline.mask == mask).all()
        assert {Outline.from_bytes(outline.to_bytes())} == {outline}
        moved = [ring + np.array([5, 7]) for ring in outline.polygons()]
        assert Outline.of_polygons(moved) == (Box(5, 7, *mask.shape[::-1]), outline)
        parts = outline.parts()
        sizes = np.bincount(label(mask, connectivity=1).ravel())[1:]
        assert [sum(map(area, part)) for part in parts] == sizes.tolist()
        assert all(area(part[0]) > 0 and all(area(hole) < 0 for hole in part[1:]) for part in parts)
        assert all(len(np.unique(ring, axis=0)) == len(ring) for ring in outline.polygons())


def test_a_polygon_holds_the_pixels_whose_centres_are_inside():
    random, picture = np.random.default_rng(1), Box(0, 0, 30, 20)
    centres = np.dstack(np.meshgrid(np.arange(30), np.arange(20))).reshape(-1, 2) + 0.5
    for _ in range(30):
        ring = random.uniform(-5, 33, (7, 2))
        box, outline = Outline.of_polygons([ring], picture)
        assert (outline.reframed(box, picture).mask.ravel() == points_in_poly(centres, ring)).all()


@pytest.mark.parametrize(
    "rings", [[], [[(0, 0), (9, 9)]], [[(0, 0), (np.nan, 1), (4, 4)]], [[(50, 0), (60, 0), (60, 9)]]]
)
def test_an_outline_of_nothing_is_refused(rings):
    with pytest.raises(InputError):
        Outline.of_polygons(rings, Box(0, 0, 20, 20))
