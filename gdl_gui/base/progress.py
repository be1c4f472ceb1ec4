"""The one callback that long work takes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_SECONDS_BETWEEN_STAGES = 0.5


class Step(NamedTuple):
    """How far a stage has come. `total` is 0 while unknown; `objective` is set during training."""

    stage: str
    done: int = 0
    total: int = 0
    objective: float | None = None


# Called often, on the thread that started the work. It cancels by raising `Cancelled`.
Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The callback of a caller who neither watches nor cancels."""


class Pace:
    """Says when partial results are due: twice a second, or less often if they are slow to make and show."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _SECONDS_BETWEEN_STAGES

    @property
    def is_due(self) -> bool:
        return time.monotonic() > self._due

    @contextmanager
    def showing(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._due = time.monotonic() + max(_SECONDS_BETWEEN_STAGES, 10 * (time.monotonic() - start))
