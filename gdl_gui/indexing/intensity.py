"""Finds what counts as black and white in pictures that are deeper than 8 bits."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import IntensityRange, natural_range, sample_of
from gdl_gui.formats.images import read_image
from gdl_gui.regions.records import Image

SAMPLED_PICTURES = 24
# A glint is in at most this share of the pictures, and covers at most this share of each.
_GLINTING_PICTURES, _GLINT_AREA = 1 / 8, 0.01
_STEP = Step("Finding the intensity range")


def suited_range(images: Sequence[Image], progress: Progress) -> IntensityRange | None:
    """For `images` of one type of sample. None if none can be read."""
    samples = _samples(images, progress)
    return natural_range(_without_glints(samples)) if samples else None


def _samples(images: Sequence[Image], progress: Progress) -> list[np.ndarray]:
    samples = []
    for image in images[:: len(images) // SAMPLED_PICTURES + 1]:
        with suppress(InputError):
            samples.append(sample_of(read_image(image.file, image.page, progress=lambda _: progress(_STEP))))
    return samples


def _without_glints(samples: list[np.ndarray]) -> list[np.ndarray]:
    """Drops small spots that are far brighter than anything in most of the pictures."""
    highs = sorted(float(np.percentile(sample, 99.99)) for sample in samples if len(sample))
    if len(highs) < 3:
        return samples
    usual = highs[-1 - math.ceil(len(highs) * _GLINTING_PICTURES)]
    glints = [sample > usual + abs(usual) / 4 for sample in samples]
    return [
        sample[~glint] if glint.sum() <= _GLINT_AREA * len(sample) else sample
        for sample, glint in zip(samples, glints, strict=True)
    ]
