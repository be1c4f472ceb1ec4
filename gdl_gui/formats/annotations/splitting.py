"""Which pictures a detector is trained on, and which it is validated on."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping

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


def seeded_splits(labels: Mapping[ExportImage, Collection[str]]) -> dict[ExportImage, str]:
    """About a fifth of the pictures for "val", and the rest for "train". `labels` are those in each.

    A file's content decides, so copies and the pages of a stack stay together, and a picture stays on its
    side as the set grows. The exceptions: "train" gets every class, and "val" a labelled picture if it can.
    """
    draws = {image: _draw(image.fingerprint or image.path) for image in labels}
    labelled = [image for image, own in labels.items() if own]
    if len({draws[image] for image in labelled}) < 2:
        draws = {image: _draw(image.title) for image in labels}
    highest = {
        label: draws[image] for image in sorted(labelled, key=draws.__getitem__) for label in labels[image]
    }
    needed = set(highest.values())
    spare = {draws[image] for image in labelled} - needed
    line = max(_VALIDATION_SHARE, min(spare)) if spare else -1
    return {image: "val" if draw <= line and draw not in needed else "train" for image, draw in draws.items()}


def _draw(text: str) -> float:
    return int.from_bytes(hashlib.sha256(ascii(text).encode()).digest()[:6]) / 2**48
