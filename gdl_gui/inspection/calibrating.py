"""Types a pixel size or channel names for scripts and commands."""

from collections.abc import Iterable, Sequence
from typing import Any

from gdl_gui.base.arguments import NUMBER, SEVERAL, TEXT, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.regions.calibration import UNITS, Calibration
from gdl_gui.regions.records import Image
from gdl_gui.storage.calibrations import set_typed_calibration, typed_calibration
from gdl_gui.storage.store import Store


def calibrate(
    store: Store,
    images: Sequence[Image] | None,
    pixel_size: Any,
    unit: str | None,
    channel_names: Iterable[str] | None,
    clear: bool,
) -> None:
    """`Library.calibrate` explains the parameters. If one picture refuses, none is changed."""
    require_or_none(TEXT, unit=unit)
    if (pixel_size is None) != (unit is None):
        raise InputError(f"Give a pixel size together with its unit: one of {', '.join(UNITS)}.")
    changes: dict[str, Any] = {}
    if pixel_size is not None:
        is_pair = isinstance(pixel_size, Iterable) and not isinstance(pixel_size, str)
        sides = tuple(pixel_size) if is_pair else (pixel_size, pixel_size)
        for side in sides:
            require(NUMBER, pixel_size=side)
        changes |= {"pixel_size": sides, "unit": unit}
    if channel_names is not None:
        require(SEVERAL, channel_names=channel_names)
        names = (channel_names,) if isinstance(channel_names, str) else tuple(channel_names)
        for name in names:
            require(TEXT, channel_names=name)
        changes["channel_names"] = names
    targets: Sequence[Image | None] = [None] if images is None else images
    with store.database.transaction():
        for image in targets:
            before = Calibration() if clear else typed_calibration(store, image)
            set_typed_calibration(store, image, before._replace(**changes))
