"""What Back and Undo hold of earlier searches, within a bounded memory."""

import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from gdl_gui.finding.queries import Queries
from gdl_gui.finding.query import Query, TrainedClass

_HISTORY, _HISTORY_BYTES = 50, 100 * 2**20
_DETECTOR_BYTES = 2 * 2**20
# Further back than this, Undo trains the detector again.
_UNDOABLE_DETECTORS = 10


class History:
    """The searches that Back and Forward go through."""

    def __init__(self) -> None:
        self.queries: list[Query] = []
        self.position = -1

    @property
    def current(self) -> Query:
        return self.queries[self.position]

    @current.setter
    def current(self, query: Query) -> None:
        self.queries[self.position] = query

    def add(self, query: Query) -> None:
        """It always keeps the last two, however many examples they have."""
        kept = [*self.queries[: self.position + 1], query][-_HISTORY:]
        while len(kept) > 2 and sum(map(_bytes_of, kept)) > _HISTORY_BYTES:
            del kept[0]
        self.queries, self.position = kept, len(kept) - 1

    def steps_to(self, is_wanted: Callable[[Query], bool]) -> int | None:
        """How far forward the first such search lies, if there is one."""
        return next((at - self.position for at, one in enumerate(self.queries) if is_wanted(one)), None)

    def step(self, steps: int) -> bool:
        """Returns whether there is a search that far away."""
        if is_there := 0 <= self.position + steps < len(self.queries):
            self.position += steps
        return is_there


def _bytes_of(query: Query) -> int:
    pixels = sum(one.preview.nbytes + (one.patch.pixels.nbytes if one.patch else 0) for one in query.examples)
    return pixels + _DETECTOR_BYTES * len(query.trained)


class Marking:
    """A query's marks at one moment. The undo stack is endless, so this does not hold the examples."""

    def __init__(self, query: Query) -> None:
        self._id, self._factors, self._marks = query.id, weakref.ref(query.factors), query.marks
        self.trained: tuple[TrainedClass, ...] = query.trained

    def is_of(self, query: Query) -> bool:
        return query.id == self._id

    def put_on(self, query: Query, queries: Queries) -> Query:
        """If the query has been described again since, so are the marks."""
        marked = replace(query.with_marks(self._marks), trained=self.trained)
        return marked if self._factors() is query.factors else queries.with_marks_renewed(marked)


class Markings:
    """Only the last few keep the detector that their marks had taught."""

    def __init__(self) -> None:
        self._trained: deque[Marking] = deque()

    def of(self, query: Query) -> Marking:
        marking = Marking(query)
        if marking.trained:
            self._trained.append(marking)
        if len(self._trained) > _UNDOABLE_DETECTORS:
            self._trained.popleft().trained = ()
        return marking
