"""The user's colours and contrast. Pictures of one kind share them, so that they can be compared by eye."""

import json
from typing import NamedTuple

from gdl_gui.descriptors.picture import IntensityRange
from gdl_gui.formats.display import ChannelDisplay, Display, plain_display
from gdl_gui.formats.metadata import metadata_of
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store


class PictureKind(NamedTuple):
    # Made of the type of sample, the number of channels, and the names that the file gives them.
    key: str
    # How it is shown until the user chooses.
    plain: Display


def kind_of(store: Store, image: Image) -> PictureKind | None:
    """None for a matrix, and for a picture of which too little is known yet."""
    if image.is_matrix or not image.width or not (ends := store.intensity_range(image.sample_type)):
        return None
    stated = metadata_of(image)
    plain = plain_display(image.channels, ends, stated.colours)
    return PictureKind(_key(image.sample_type, image.channels, stated.names), plain)


def unnamed_kind(sample_type: str, channels: int, ends: IntensityRange) -> PictureKind:
    """That of pixels which come with no metadata."""
    return PictureKind(_key(sample_type, channels, ()), plain_display(channels, ends))


def display_of(store: Store, image: Image) -> Display | None:
    """The `image`'s display as it was last saved, for `render`."""
    return (kind := kind_of(store, image)) and (saved_display(store, kind) or kind.plain)


def saved_display(store: Store, kind: PictureKind) -> Display | None:
    rows = store.database.setting(kind.key)
    return rows and tuple(ChannelDisplay(tuple(colour), *rest) for colour, *rest in rows)


def save_display(store: Store, kind: PictureKind, display: Display) -> None:
    """A plain one is not kept, so that it goes on following the intensity range."""
    store.database.set_setting(kind.key, None if display == kind.plain else display)


def _key(sample_type: str, channels: int, names: tuple[str, ...]) -> str:
    return f"display of {sample_type} {channels} {json.dumps(names if any(names) else ())}"
