from collections import Counter

import cv2
import numpy as np
import pytest

import gdl_gui as gdl


def random_sets(seed, dimension):
    random = np.random.default_rng(seed)
    return [random.random((size, dimension)) / dimension**0.5 for size in random.integers(0, 12, 30)]


def test_one_pyramid_weighs_the_new_matches_of_each_level():
    sets, shift = (
        [4 * each - 1 for each in random_sets(0, 2) if len(each)],
        np.random.default_rng(0).uniform(0, 8, 2),
    )

    def match(*pair):
        matched = [0]
        for level in range(4):
            first, second = (Counter(map(tuple, (each / 0.2 + shift) // 2**level)) for each in pair)
            matched.append((first & second).total())
        return np.diff(matched) @ 0.5 ** np.arange(4)

    raw = np.array([[match(a, b) for b in sets] for a in sets])
    expected = raw / np.sqrt(np.outer(np.diag(raw), np.diag(raw)))
    assert gdl.pyramid_match_kernel(sets, finest=0.2, levels=4, pyramids=1) == pytest.approx(expected)


@pytest.mark.parametrize("dimension", [1, 8, 128])
def test_the_kernel_is_normalised_positive_definite_and_the_same_in_parts(dimension):
    sets = [*random_sets(dimension, dimension), []]
    kernel = gdl.pyramid_match_kernel(sets)
    assert np.diag(kernel) == pytest.approx(1) and kernel == pytest.approx(kernel.T)
    assert kernel.min() >= 0 and np.linalg.eigvalsh(kernel).min() > -1e-12
    assert gdl.pyramid_match_kernel(sets[:3], [each[::-1] for each in sets[2:]]) == pytest.approx(
        kernel[:3, 2:]
    )
    assert gdl.pyramid_match_kernel(sets, []).shape == (31, 0)


def test_crops_match_their_own_texture_best():
    random, crops = np.random.default_rng(0), []
    for blur in [(1, 9), (9, 1), (5, 5)] * 3:
        noise = cv2.blur(random.random((64, 64)), blur)
        crops.append(np.uint8(255 * (noise - noise.min()) / np.ptp(noise)))
    kernel = gdl.pyramid_match_kernel(list(map(gdl.local_features, crops)))
    assert np.linalg.eigvalsh(kernel).min() > 0
    assert ((kernel - np.eye(9)).argmax(axis=1) % 3 == np.arange(9) % 3).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (12, 9), (700, 500)])
@pytest.mark.parametrize("contrast", [1, 256])
def test_any_crop_has_the_same_features_each_time(shape, contrast):
    crop = np.random.default_rng(0).integers(contrast, size=shape, dtype=np.uint8)
    features = gdl.local_features(crop)
    assert len(features) >= 64 and features.shape[1] == 128 and np.isfinite(features).all()
    assert np.array_equal(features, gdl.local_features(np.asfortranarray(crop)))


def test_mistakes_are_named():
    with pytest.raises(gdl.InputError, match="8-bit grey"):
        gdl.local_features(np.zeros((8, 8)))
    with pytest.raises(gdl.InputError, match="same number of columns"):
        gdl.pyramid_match_kernel([np.eye(2)], [np.eye(3)])
