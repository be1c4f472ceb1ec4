"""Which row of a file that is imported again each known matrix has become, so that its label follows."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class KnownMatrix(NamedTuple):
    name: bytes
    row: int
    is_missing: bool
    values: bytes


def rows_now(known: Sequence[KnownMatrix], names: Sequence[bytes], values: Sequence[bytes]) -> list[int]:
    """By its values, or else its name, or else its row. One that has gone gets a row beyond the file's."""
    rows = _matches([one.values for one in known], values)
    named = _matches([one.name for one in known], names)
    if len(set(names)) < len(names) or all(known[number].is_missing for number in named):
        named = {number: one.row for number, one in enumerate(known) if one.row < len(names)}
    # Where the values contradict the names or rows, those say nothing of the rest.
    taken = set(rows.values())
    if all(named.get(number, row) == row for number, row in rows.items()):
        rows = {number: row for number, row in named.items() if row not in taken} | rows
    spare = itertools.count(len(names))
    return [rows[number] if number in rows else next(spare) for number in range(len(known))]


def _matches(old: Sequence[bytes], new: Sequence[bytes]) -> dict[int, int]:
    """From old places to new, for the keys that each list has once."""
    counts, places = (Counter(old), Counter(new)), {key: place for place, key in enumerate(new)}
    return {place: places[key] for place, key in enumerate(old) if counts[0][key] == counts[1][key] == 1}
