"""Stored previews of large pictures: quick, never stale, and of no effect on results."""

import shutil

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import gdl_gui as gdl
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.picture import Picture
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region

WIDTH, HEIGHT = 1500, 1100


def clouds(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (11, 15, 3), np.uint8)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def whole_draft(path):
    """In a library that has decoded nothing yet."""
    with gdl.Library(path) as library:
        image = library.images()[0]
        return library.pictures.draft(Region(image, image.whole))


def differs_by(thumbnail, pixels):
    return np.abs(thumbnail - cv2.resize(pixels, thumbnail.shape[1::-1]).astype(int)).mean()


@pytest.fixture
def large(tmp_path):
    (folder := tmp_path / "large").mkdir()
    Image.fromarray(clouds(0)).save(folder / "a.jpg")
    gdl.Library(tmp_path / "library").index(folder, regions="whole").close()
    return folder / "a.jpg"


def test_a_preview_needs_no_picture_and_follows_an_edit(large, tmp_path):
    large.unlink()
    thumbnail, is_sharp = whole_draft(tmp_path / "library")
    assert is_sharp and differs_by(thumbnail, clouds(0)) < 5

    shutil.copytree(tmp_path / "library/arrays/preview", tmp_path / "old")
    Image.fromarray(clouds(1)).save(large)
    gdl.Library(tmp_path / "library").index().close()
    assert differs_by(whole_draft(tmp_path / "library")[0], clouds(1)) < 5

    shutil.copytree(tmp_path / "old", tmp_path / "library/arrays/preview", dirs_exist_ok=True)
    assert whole_draft(tmp_path / "library") is None
    with gdl.Library(tmp_path / "library") as library:
        library.pictures.preview(Region(library.images()[0], Box(0, 0, 9, 9)))
    assert differs_by(whole_draft(tmp_path / "library")[0], clouds(1)) < 5


def test_a_small_box_is_drafted_and_then_sharp(large, tmp_path):
    with gdl.Library(tmp_path / "library") as library:
        region = Region(library.images()[0], Box(700, 500, 60, 40))
        blurred, is_sharp = library.pictures.draft(region)
        sharp = library.pictures.preview(region)
    assert not is_sharp and differs_by(blurred, sharp) < 5
    assert np.array_equal(sharp, np.asarray(Image.open(large))[500:540, 700:760])


def test_scores_of_crops_do_not_depend_on_what_is_cached(large, tmp_path):
    with gdl.Library(tmp_path / "library") as library:
        query = clouds(0)[:600, :800]
        cold = library.search(query, measure="pyramid-match")[0].score
        library.pictures.read(library.images()[0])
        assert library.search(query, measure="pyramid-match")[0].score == cold


def test_a_deep_pictures_preview_keeps_its_channels_apart(tmp_path):
    (folder := tmp_path / "deep").mkdir()
    planes = np.zeros((4, HEIGHT, WIDTH), np.uint16)
    planes[1, :, : WIDTH // 2], planes[2] = 4095, 4095
    tifffile.imwrite(folder / "a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    gdl.Library(tmp_path / "library").index(folder, regions="whole").close()
    (folder / "a.tif").unlink()
    assert whole_draft(tmp_path / "library")[0][20, [5, -5]].tolist() == [[0, 255, 255], [0, 0, 255]]
    assert sum(file.stat().st_size for file in (tmp_path / "library/arrays/preview").rglob("*.npz")) < 330_000


def test_a_scanner_reads_no_finer_detail_than_its_smallest_box_needs(monkeypatch):
    descriptor, picture, levels = descriptor_named("appearance"), Picture(clouds(2)), set()
    boxes = np.array([(64, 64, 256, 320), (64, 64, 96, 96)])
    exact, features = descriptor.describe(picture, boxes), descriptor.features
    monkeypatch.setattr(descriptor, "features", lambda *where: levels.add(where[1]) or features(*where))
    scanned = descriptor.scanner(picture, np.array([0, 0, 512, 512]), np.array([32, 32]), 260)(boxes)
    assert min(levels) == 2 and gdl.geodesic_distance(scanned[0], exact[0]) < 1e-3
