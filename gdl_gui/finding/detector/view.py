"""The channels and the intensity range in which a detector sees every picture."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from gdl_gui.descriptors.picture import Picture


class DetectorView(NamedTuple):
    # From 0. With none, it sees them all.
    channels: tuple[int, ...] = ()
    # Black and white by the type of sample. A picture of any other type keeps its library's.
    intensity_ranges: Mapping[str, tuple[float, float]] = MappingProxyType({})

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # It is sent to a cluster's workers, and a mapping proxy cannot be.
        return DetectorView, (self.channels, dict(self.intensity_ranges))

    def of(self, picture: Picture) -> Picture:
        """A grey picture stands for every channel. Of others, a channel that is missing is black."""
        ends = self.intensity_ranges.get(picture.level(0).dtype.name, picture.range)
        chooses = self.channels and picture.channels > 1
        if not chooses and ends == picture.range:
            return picture
        pixels = picture.as_read(slice(None), slice(None))
        if chooses:
            pixels = pixels[:, :, np.minimum(self.channels, picture.channels - 1)]
            pixels[:, :, np.greater_equal(self.channels, picture.channels)] = max(ends[0], 0)
        return Picture(pixels, ends)

    def channel_count(self, of_library: int) -> int:
        """Grey counts as three, as it does in a library."""
        return {0: of_library, 1: 3}.get(len(self.channels), len(self.channels))
