"""Which pictures a detector is trained on, and which it is validated on."""

import hashlib
import re
from collections.abc import Collection, Iterable

from gdl_gui.formats.annotations.records import ExportImage

_VALIDATION_SHARE = 0.2
_SPLIT_FOLDER = re.compile(r"(train|val|test)(?:ing|id|idation)?[\d_-]*", re.IGNORECASE)


def split_named(folder: str) -> str | None:
    """ "train", "val" or "test", if the name `folder` means one of them."""
    found = _SPLIT_FOLDER.fullmatch(folder)
    return found[1].lower() if found else None


def own_splits(images: Iterable[ExportImage]) -> dict[ExportImage, str] | None:
    """The split that the folders of `images` make, if each lies in one and both train and val are there."""
    splits = {image: next(filter(None, map(split_named, image.path.split("/")[:-1])), "") for image in images}
    return splits if {"train", "val"} <= set(splits.values()) <= {"train", "val", "test"} else None


def seeded_splits(
    images: Collection[ExportImage], labelled: Collection[ExportImage]
) -> dict[ExportImage, str]:
    """About a fifth of `images` for "val", and the rest for "train".

    A file's content decides, so copies and the pages of a stack stay together, and a picture stays on its
    side as the set grows. The line moves only to give each side one of the `labelled` pictures.
    """
    draws = {image: _draw(image.fingerprint or image.path) for image in images}
    if len({draws[image] for image in labelled}) < 2:
        draws = {image: _draw(image.title) for image in images}
    ranked = sorted({draws[image] for image in labelled})
    line = min(max(_VALIDATION_SHARE, ranked[0]), ranked[-2]) if len(ranked) > 1 else -1
    return {image: "val" if draw <= line else "train" for image, draw in draws.items()}


def _draw(text: str) -> float:
    return int.from_bytes(hashlib.sha256(ascii(text).encode()).digest()[:6]) / 2**48
