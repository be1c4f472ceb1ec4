"""The settings that decide what a library indexes."""

from collections.abc import Sequence
from typing import Any

from gdl_gui.base.arguments import TEXT, WHOLE_NUMBER, require, require_or_none, require_range
from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.catalogue import DENSITIES, PURPOSES
from gdl_gui.descriptors.picture import MAX_CHANNELS, IntensityRange
from gdl_gui.descriptors.semantic import weights
from gdl_gui.indexing.choices import REGION_MODES


def check_settings(
    descriptor: str | None = None,
    regions: str | None = None,
    density: str | None = None,
    intensity_range: Sequence[float] | None = None,
    channels: int | None = None,
) -> dict[str, Any]:
    """Those that are given, in the form in which they are stored."""
    require_or_none(TEXT, descriptor=descriptor, regions=regions, density=density)
    settings: dict[str, Any] = {}
    for name, value, choices in (
        ("descriptor", descriptor, PURPOSES),
        ("regions", regions, REGION_MODES),
        ("density", density, DENSITIES),
    ):
        if value is not None:
            if value.lower() not in choices:
                raise InputError(f"The {name} cannot be {value!r}; choose from {', '.join(choices)}.")
            settings[name] = value.lower()
    if settings.get("descriptor") == "semantic":
        weights.require_runtime()
        weights.location()
    if intensity_range is not None:
        require_range(intensity_range)
        settings["intensity_range"] = IntensityRange.checked(*intensity_range)
    if channels is not None:
        require(WHOLE_NUMBER, channels=channels)
        if not 1 <= channels <= MAX_CHANNELS:
            raise InputError(f"A library has 1 to {MAX_CHANNELS} channels, not {channels}.")
        settings["channels"] = 3 if channels == 1 else int(channels)
    return settings
