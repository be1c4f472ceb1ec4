"""The work of indexing one image. It needs no library, so it can run in a thread or on another machine."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.picture import IntensityRange, Picture
from gdl_gui.descriptors.windows import windows
from gdl_gui.formats.images import content_fingerprint, read_image
from gdl_gui.formats.previews import MOST_PIXELS_WITHOUT_PREVIEW, PREVIEW, preview_of
from gdl_gui.regions.boxes import Box
from gdl_gui.spd.factors import factorize
from gdl_gui.storage.sketches import SKETCH, sketch_of


class DescribingTask(NamedTuple):
    file: Path
    page: int
    whole: Box
    intensity_range: IntensityRange | None
    descriptor: str
    channels: int
    # "all", "whole", or "annotations" for saved boxes only.
    regions: str
    density: str
    saved: list[Box]


class Described(NamedTuple):
    boxes: np.ndarray
    factors: np.ndarray
    # How many of the boxes, at the start, were not asked for by name.
    automatic: int
    fingerprint: str
    derived: dict[str, np.ndarray]


def describe_file(task: DescribingTask, progress: Progress = silent) -> Described | str:
    """The result, or why the file cannot be read."""
    try:
        fingerprint = "" if task.page else content_fingerprint(task.file, progress)
        picture = Picture(read_image(task.file, task.page, progress=progress), task.intensity_range)
    except InputError as error:
        return str(error)
    if (picture.width, picture.height) != task.whole[2:]:
        return f"{task.file.name} changed while it was being indexed; rescan the library."
    described = describe_picture(task, picture, progress)
    derived = described.derived | {SKETCH: sketch_of(picture)}
    if picture.width * picture.height > MOST_PIXELS_WITHOUT_PREVIEW:
        derived[PREVIEW] = preview_of(picture, task.file)
    return described._replace(fingerprint=fingerprint, derived=derived)


def describe_picture(task: DescribingTask, picture: Picture, progress: Progress = silent) -> Described:
    automatic = (
        windows(picture, task.density, progress).tolist()
        if task.regions == "all"
        else [task.whole] * (task.regions == "whole")
    )
    boxes = np.array(list(dict.fromkeys(map(tuple, [*automatic, *task.saved]))), np.int64).reshape(-1, 4)
    factors = described_factors(descriptor_named(task.descriptor, task.channels), picture, boxes, progress)
    return Described(boxes, factors, len(automatic), "", picture.derived)


def described_factors(
    descriptor: Descriptor, picture: Picture, boxes: np.ndarray, progress: Progress
) -> np.ndarray:
    """The packed float32 factors of any number of boxes, in bounded memory."""
    parts = np.array_split(boxes, 1 + len(boxes) * descriptor.side**2 // 20_000_000)
    return np.concatenate(
        [factorize(descriptor.describe(picture, part, progress)).astype(np.float32) for part in parts]
    )
