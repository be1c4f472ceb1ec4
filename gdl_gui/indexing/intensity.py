"""Chooses what counts as black and white in a library's pictures that are deeper than 8 bits."""

import io
import math
import sys
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import read_archive
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import natural_range, sample_of
from gdl_gui.formats.images import read_image
from gdl_gui.regions.records import Image
from gdl_gui.storage.database import Database
from gdl_gui.storage.store import Store

_SAMPLED_PICTURES = 24
# Once there are more pictures than that, the range is looked at again when they have grown by this factor.
_GROWTH = 1.25
# Changing the range means indexing again, so it gives way only to one that is this many times as wide.
_FAR_WIDER = 3
# A glint is in at most this share of the pictures, and covers at most this share of each.
_GLINTING_PICTURES, _GLINT_AREA = 1 / 8, 0.01
_STEP = Step("Finding the intensity range")


def choose_ranges(store: Store, images: Sequence[Image], progress: Progress) -> None:
    """One for each type of sample among `images`, unless the user has set the range."""
    database = store.database
    if database.setting("intensity_range"):
        return
    for kind in {image.sample_type for image in images} - {"uint8"}:
        alike = [image for image in images if image.sample_type == kind]
        old, seen = store.intensity_range(kind), database.setting(f"pictures behind the range of {kind}", 0)
        is_due = len(alike) > (seen if seen < _SAMPLED_PICTURES else _GROWTH * seen)
        if old and (not is_due or _is_relied_on(database)):
            continue
        if samples := _samples(alike, progress):
            new = natural_range(_without_glints(samples))
            with database.transaction():
                if not old or new.high - new.low >= _FAR_WIDER * (old.high - old.low):
                    database.set_setting(f"range of {kind}", new)
                database.set_setting(f"pictures behind the range of {kind}", len(alike))


def _is_relied_on(database: Database) -> bool:
    """A metric cannot follow a new range, and a search of format 1 would not notice one."""
    searches = (database.document("search", name) or b"" for name in database.document_names("search"))
    return bool(database.document_names("metric")) or not all(map(_records_range, searches))


def _records_range(search: bytes) -> bool:
    with suppress(InputError):
        return "intensity_ranges" in read_archive(io.BytesIO(search), "search", sys.maxsize)
    return False


def _samples(images: Sequence[Image], progress: Progress) -> list[np.ndarray]:
    samples = []
    for image in images[:: len(images) // _SAMPLED_PICTURES + 1]:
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
