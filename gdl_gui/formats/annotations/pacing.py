"""Chances to cancel within one large file."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from gdl_gui.base.progress import Progress, Step

Item = TypeVar("Item")

READING = Step("Reading annotations")
WRITING = Step("Writing")
ITEMS_PER_REPORT = 2000


def paced(items: Iterable[Item], step: Step, progress: Progress) -> Iterator[Item]:
    for count, item in enumerate(items, 1):
        if not count % ITEMS_PER_REPORT:
            progress(step)
        yield item
