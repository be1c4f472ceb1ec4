"""The one callback that long work takes."""

from collections.abc import Callable
from typing import NamedTuple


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
