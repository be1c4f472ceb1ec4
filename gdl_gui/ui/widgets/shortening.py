"""Shortens a name so that it can still be told from its neighbours."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from os.path import commonprefix


def shortened(name: str, neighbours: Iterable[str], fits: Callable[[str], bool]) -> str:
    """Keeps the characters in which `name` differs from `neighbours`, and as many round them as fit."""
    if fits(name):
        return name
    stem = len(name.rpartition(".")[0] or name)
    differences = [set(_differences(name, other)) for other in neighbours]
    slight = [places for places in differences if 2 * len(places) <= stem]
    differing = set[int]().union(*(slight or differences))
    # One character is enough to tell it from a name that is nothing like it.
    differing |= {min(places) for places in differences if places and not places & differing}
    anchors = sorted(differing or {stem - 1})

    def remoteness(place: int) -> tuple[bool, int]:
        after = bisect_left(anchors, place)
        return place >= stem and place not in differing, min(
            abs(place - anchor) for anchor in anchors[max(after - 1, 0) : after + 1]
        )

    ranked = sorted(range(len(name)), key=remoteness)

    def keeping(count: int) -> str:
        kept = set(ranked[:count])
        # An ellipsis is no narrower than one character.
        if 1 in kept:
            kept.add(0)
        return "".join(
            letter if place in kept else "…" * (not place or place - 1 in kept)
            for place, letter in enumerate(name)
        )

    return keeping(
        max(1, bisect_left(range(len(name)), True, key=lambda count: not fits(keeping(count))) - 1)
    )


def _differences(name: str, other: str) -> Iterable[int]:
    if len(name) == len(other):
        return (place for place, (own, its) in enumerate(zip(name, other, strict=True)) if own != its)
    start, end = len(commonprefix([name, other])), len(commonprefix([name[::-1], other[::-1]]))  # noqa: RUF071
    return range(min(start, len(name) - 1), min(max(len(name) - end, start + 1), len(name)))
