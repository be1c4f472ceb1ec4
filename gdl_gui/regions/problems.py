"""Many problems of one kind as one line."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gdl_gui.regions.records import Problem

_MANY = 3
# What differs between problems of one kind: quoted text, the names of files, and numbers.
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|[^\s.]\S{0,255}\.\w{2,7}\b|\d[\d,]*""")


class ProblemGroup(NamedTuple):
    problems: list[Problem]

    @property
    def files(self) -> str:
        (root, path, _), count = self.problems[0], len({problem[:2] for problem in self.problems})
        first = root.name if path == "." else path
        return first if count == 1 else f"{first} and {count - 1:,} more"

    @property
    def reason(self) -> str:
        """The first one's, which stands for all."""
        first = self.problems[0]
        is_shared = all(problem.reason == first.reason for problem in self.problems)
        return first.reason if is_shared else f"{first.reason} (And {len(self.problems) - 1:,} like it.)"


def grouped(problems: Iterable[Problem]) -> list[ProblemGroup]:
    """In the order of their first problems. Fewer than three of a kind stay apart."""
    kinds: dict[str, list[Problem]] = defaultdict(list)
    for problem in problems:
        name = problem.path.rpartition("/")[2]
        kinds[_PARTICULARS.sub("", problem.reason.replace(f" {name}:", " :"))].append(problem)
    return [
        ProblemGroup(part)
        for alike in kinds.values()
        for part in ([alike] if len(alike) >= _MANY else [[one] for one in alike])
    ]
