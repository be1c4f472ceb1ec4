"""Many small tasks across the cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import map_watched

T = TypeVar("T")

# Handing a single small task to a thread would cost as much as doing it.
_BATCH = 64


def for_each(work: Callable[[T], None], items: Sequence[T], stage: str, progress: Progress) -> None:
    """Progress is counted in items, and cancelling stops after the ones in hand."""

    def work_through(first: int, watch: Progress) -> None:
        for item in items[first : first + _BATCH]:
            watch(Step(stage))
            work(item)

    def report(step: Step) -> None:
        progress(Step(stage, step.done * _BATCH, len(items)))

    map_watched(work_through, range(0, len(items), _BATCH), stage, report)
