"""Giving each label a class number of its own."""

from collections.abc import Iterable, Mapping


def numbered(given: Mapping[str, int], labels: Iterable[str], first: int) -> dict[str, int]:
    """Every label with its number, in order of number.

    given: the numbers to keep. Of two labels with one number, the earlier keeps it.
    labels: those that are not in `given` get the next numbers, alphabetically and the empty one last.
    first: where numbers start if none is given.
    """
    owners: dict[int, str] = {}
    for label, number in given.items():
        owners.setdefault(number, label)
    unnumbered = sorted({*given, *labels} - set(owners.values()), key=lambda label: (not label, label))
    owners.update(enumerate(unnumbered, max(owners, default=first - 1) + 1))
    return {label: number for number, label in sorted(owners.items())}
