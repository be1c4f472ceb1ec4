"""Each picture's calibration: what was typed for it, else for all pictures, else what its file says."""

import json
import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from gdl_gui.base.errors import InputError
from gdl_gui.formats.metadata import Metadata, metadata_of
from gdl_gui.regions.calibration import PIXELS, Calibration, checked_unit
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_KIND = "calibration"
_LONGEST_NAME = 100


def calibration_of(store: Store, image: Image) -> Calibration:
    """The pixel size and channel names of `image`. Every channel has a name, and no two the same."""
    stated = Metadata() if image.is_matrix else metadata_of(image)
    sources = [
        typed_calibration(store, image),
        typed_calibration(store, None),
        Calibration(stated.pixel_size, stated.unit, stated.names),
        Calibration(channel_names=_plain_names(image.channels, stated)),
    ]
    sized = next((source for source in sources if source.pixel_size), Calibration())
    offers = [source.channel_names for source in sources if len(source.channel_names) == image.channels]
    names: list[str] = []
    for number, offered in enumerate(zip_longest(*offers), 1):
        name = next(filter(None, map(_tidy, offered)))
        while name in names:
            name = f"{name} ({number})"
        names.append(name)
    return sized._replace(channel_names=tuple(names))


def typed_calibration(store: Store, image: Image | None) -> Calibration:
    """Only what was typed for this `image`, or with None for all pictures. An untyped name is ""."""
    if (content := store.database.document(_KIND, _name(image))) is None:
        return Calibration()
    size, unit, names = json.loads(content)
    return Calibration(size and tuple(size), unit, tuple(names))


def set_typed_calibration(store: Store, image: Image | None, typed: Calibration) -> None:
    """Replaces what was typed for this `image`, or with None for all pictures."""
    names = tuple(map(_tidy, typed.channel_names)) if any(typed.channel_names) else ()
    given = [name for name in names if name]
    if len(set(given)) < len(given):
        raise InputError("No two channels may have the same name.")
    if any(len(name) > _LONGEST_NAME for name in typed.channel_names):
        raise InputError(f"A channel's name may have up to {_LONGEST_NAME} characters.")
    if names:
        _require_channels(len(names), [image] if image else store.images.all())
    size = None if typed.pixel_size is None else _checked_size(typed.pixel_size)
    content = json.dumps([size, checked_unit(typed.unit) if size else PIXELS, names]).encode()
    store.database.set_document(_KIND, _name(image), content if size or names else None)


def _name(image: Image | None) -> str:
    """An id is never given twice, and follows a renamed file."""
    return "" if image is None else str(image.id)


def _tidy(name: str) -> str:
    return " ".join(name.split())[:_LONGEST_NAME]


def _plain_names(channels: int, stated: Metadata) -> tuple[str, ...]:
    if channels == 1:
        return ("grey",)
    if channels == 3 and not stated.has_separate_channels:
        return "red", "green", "blue"
    return tuple(f"channel {number + 1}" for number in range(channels))


def _checked_size(size: Sequence[Any]) -> tuple[float, float]:
    if len(size) != 2 or not all(0 < float(side) < math.inf for side in size):
        raise InputError("A pixel size is one number above 0, or two for its width and height.")
    return float(size[0]), float(size[1])


def _require_channels(count: int, images: Sequence[Image]) -> None:
    counts = sorted({image.channels for image in images if image.width})
    if counts and count not in counts:
        raise InputError(f"Give one name for each channel: {' or '.join(map(str, counts))}, not {count}.")
