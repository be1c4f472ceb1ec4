"""What decides which objects count. The window reads this before NumPy has loaded."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gdl_gui.base.arguments import NUMBER, SEVERAL, TEXT, WHOLE_NUMBER, choices_for, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.finding.choices import DEFAULT_CONFIDENCE

# Detections are kept down to this confidence, so a threshold can go that low without another look.
LEAST_THRESHOLD = 0.01
EDGES = {
    "keep": "Count objects cut by the edge",
    "half": "Leave out those on the right and bottom edges",
    "drop": "Leave out all that touch an edge",
}


@dataclass(frozen=True)
class Rules:
    """Sizes and edges apply to every object, those that the user drew too.

    classes: the labels that are counted.
    thresholds: for each class, the least confidence of a detection that counts; 0.5 if it has none.
    min_size, max_size: limits on an object's size, which is √(width × height) of its box, in pixels.
    edges: "keep" objects that touch the picture's edge, "drop" them, or drop "half": the right and bottom.
    channels: those that the detector sees, from 0. With none, all.
    """

    classes: tuple[str, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    min_size: float | None = None
    max_size: float | None = None
    edges: str = "keep"
    channels: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require(SEVERAL, classes=self.classes, channels=self.channels)
        require_or_none(NUMBER, min_size=self.min_size, max_size=self.max_size)
        classes = [self.classes] if isinstance(self.classes, str) else list(self.classes)
        thresholds: Any = self.thresholds
        if not isinstance(thresholds, Mapping):
            thresholds = dict.fromkeys(classes, thresholds)
        for label in classes:
            require(TEXT, label=label)
        if not all(classes):
            raise InputError("A class needs a name.")
        _check_thresholds(thresholds.values())
        least, most = self.min_size or 0, math.inf if self.max_size is None else self.max_size
        if not 0 <= least <= most:
            raise InputError(f"Size limits must run from small to large, not from {least:g} to {most:g}.")
        if self.edges not in EDGES:
            raise InputError(f"There is no edge rule {self.edges!r}; {choices_for(str(self.edges), EDGES)}")
        for channel in self.channels:
            require(WHOLE_NUMBER, channel=channel)
            if channel < 0:
                raise InputError(f"Channels are numbered from 0, so there is no channel {channel}.")
        for name, value in {
            "classes": tuple(dict.fromkeys(classes)),
            "thresholds": {label: float(own) for label, own in thresholds.items()},
            "min_size": float(least) or None,
            "max_size": float(most) if most < math.inf else None,
            "channels": tuple(sorted(set(map(int, self.channels)))),
        }.items():
            object.__setattr__(self, name, value)

    def threshold(self, label: str) -> float:
        return self.thresholds.get(label, DEFAULT_CONFIDENCE)


def _check_thresholds(thresholds: Iterable[Any]) -> None:
    for threshold in thresholds:
        require(NUMBER, threshold=threshold)
        if not LEAST_THRESHOLD <= threshold <= 1:
            raise InputError(f"A count's threshold must be from {LEAST_THRESHOLD} to 1, not {threshold}.")
