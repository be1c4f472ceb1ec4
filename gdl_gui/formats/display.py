"""How a picture's channels are shown. It never affects what is found or measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.descriptors.picture import IntensityRange, Picture, sample_of

Colour = tuple[int, int, int]

COLOURS: dict[str, Colour] = {
    "Red": (255, 0, 0),
    "Green": (0, 255, 0),
    "Blue": (0, 0, 255),
    "Magenta": (255, 0, 255),
    "Cyan": (0, 255, 255),
    "Yellow": (255, 255, 0),
    "Grey": (255, 255, 255),
}
_FEW_CHANNELS = {1: ("Grey",), 2: ("Green", "Magenta")}
# More than these add up to white.
_MOST_SHOWN = 6
# Auto-contrast lets this share of the pixels, in percent, go black, and as many go white.
_SATURATED = 0.1


class ChannelDisplay(NamedTuple):
    colour: Colour
    # The raw values that are shown as black and as the full colour.
    low: float
    high: float
    is_shown: bool = True


# One for each channel. Their colours add up.
Display = tuple[ChannelDisplay, ...]


def plain_display(channels: int, ends: IntensityRange, colours: Sequence[Colour | None] = ()) -> Display:
    """What is shown until the user chooses.

    channels: how many the picture has.
    ends: its intensity range.
    colours: those that its file gives the channels, if any.
    """
    usual = [COLOURS[name] for name in _FEW_CHANNELS.get(channels, COLOURS)]
    given = colours or [None] * channels
    spare = [colour for colour in usual if colour not in given] or usual
    return tuple(
        ChannelDisplay(colour or spare[given[:number].count(None) % len(spare)], *ends, number < _MOST_SHOWN)
        for number, colour in enumerate(given)
    )


def channel_samples(picture: Picture) -> list[np.ndarray]:
    """For each channel, evenly spaced raw values, without those that are no data."""
    step = max(1, int((picture.width * picture.height / 250_000) ** 0.5))
    pixels = picture.level(0)[::step, ::step]
    valid = picture.valid_crop(0, slice(None, None, step), slice(None, None, step))
    if valid is not None:
        pixels = pixels[valid][None]
    return [sample_of(pixels[:, :, number]) for number in range(picture.channels)]


def with_auto_contrast(channel: ChannelDisplay, samples: np.ndarray) -> ChannelDisplay:
    """The `channel`, stretched over nearly all of its `samples`. A flat one stays as it is."""
    # A marker on fewer pixels than may saturate would otherwise leave nothing to stretch.
    for share in (_SATURATED, 0.0) if len(samples) else ():
        low, high = np.percentile(samples, [share, 100 - share], method="nearest").tolist()
        if high > low:
            return channel._replace(low=float(low), high=float(high))
    return channel


def composite(crop: np.ndarray, ends: IntensityRange, display: Display) -> np.ndarray:
    """(h, w, 3) from 0 to 255 and beyond, for an (h, w, C) `crop` in which the `ends` are 0 and 1."""
    colours, lows, highs, are_shown = (np.array(field, np.float64) for field in zip(*display, strict=True))
    span = ends.high - ends.low
    levels = crop - ((lows - ends.low) / span).astype(np.float32)
    levels *= (span / np.maximum(highs - lows, 1e-9 * span)).astype(np.float32)
    return np.clip(levels, 0, 1, out=levels) @ (colours * are_shown[:, None]).astype(np.float32)
