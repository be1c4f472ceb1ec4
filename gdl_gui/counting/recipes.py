"""A recipe: all that it takes to count another folder in the very same way. It holds no pictures."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import asdict
from typing import IO, Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, read_archive, write_archive
from gdl_gui.counting.accuracy import Accuracy
from gdl_gui.counting.rules import Rules
from gdl_gui.descriptors.picture import IntensityRange
from gdl_gui.finding.detector.stored import arrays_of, detector_from
from gdl_gui.finding.detector.view import DetectorView
from gdl_gui.finding.query import TrainedClass
from gdl_gui.regions.records import Image

FORMAT_VERSION = 1


class Taught(NamedTuple):
    """One class's detector, and what it was taught by."""

    trained: TrainedClass
    # Of the boxes, checks, pictures and view. It is taught again when that changes.
    digest: str
    boxes: int
    checked_pictures: int
    # The `content_key` of each picture that it was told anything of. Those cannot test it.
    pictures: frozenset[str]


def content_key(image: Image) -> str:
    """The same for a copy in another library. Only a file's first page has a fingerprint."""
    facts = image.fingerprint, image.size, image.page, image.width, image.height
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()


class Recipe(NamedTuple):
    rules: Rules
    # A class that has no saved box has none.
    taught: tuple[Taught, ...]
    # On the pictures that it was made from.
    accuracy: Mapping[str, Accuracy]

    def to_bytes(self) -> bytes:
        header = {
            "rules": asdict(self.rules),
            "detectors": [
                {
                    "label": trained.label,
                    "channels": trained.view.channels,
                    "intensity_ranges": dict(trained.view.intensity_ranges),
                    "digest": digest,
                    "boxes": boxes,
                    "checked_pictures": checked,
                    "pictures": sorted(pictures),
                }
                for trained, digest, boxes, checked, pictures in self.taught
            ],
            "accuracy": {label: own._asdict() for label, own in self.accuracy.items()},
        }
        arrays = {
            f"detector_{number}/{name}": array
            for number, one in enumerate(self.taught)
            for name, array in arrays_of(one.trained.detector).items()
        }
        write_archive(file := io.BytesIO(), "recipe", FORMAT_VERSION, header, **arrays)
        return file.getvalue()

    @staticmethod
    def read(source: PathLike | IO[bytes]) -> "Recipe":
        stored = read_archive(source, "recipe", FORMAT_VERSION)
        try:
            return Recipe(
                Rules(**stored["rules"]),
                tuple(_taught(stored, number) for number in range(len(stored["detectors"]))),
                {label: Accuracy(**own) for label, own in stored["accuracy"].items()},
            )
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise InputError("The recipe is damaged: its parts do not fit together.") from error


def _taught(stored: dict[str, Any], number: int) -> Taught:
    own, prefix = stored["detectors"][number], f"detector_{number}/"
    arrays = {name.removeprefix(prefix): array for name, array in stored.items() if name.startswith(prefix)}
    ranges = {kind: IntensityRange.checked(*ends) for kind, ends in own["intensity_ranges"].items()}
    view = DetectorView(Rules(channels=own["channels"]).channels, ranges)
    trained = TrainedClass(str(own["label"]), detector_from(arrays), np.empty(0), view)
    counts = int(own["boxes"]), int(own["checked_pictures"])
    return Taught(trained, str(own["digest"]), *counts, frozenset(own["pictures"]))
