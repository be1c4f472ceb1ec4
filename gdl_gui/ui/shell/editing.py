"""Saves the user's edits in the order they were made, and undoes them."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from gdl_gui.labelling.boxes import Boxes
from gdl_gui.regions.edits import Edit
from gdl_gui.ui.shell.jobs import Jobs

_LANE = "edits"
# So many are saved in a few milliseconds.
_MOST_AT_ONCE = 200

Plan = Callable[[], Sequence[Edit]]


class Reversible(QUndoCommand):
    """Its first `redo` is skipped: the change is made before it is pushed."""

    def __init__(self, text: str, redo: Callable[[], object], undo: Callable[[], object]) -> None:
        super().__init__(text)
        self._redo, self._undo, self._is_new = redo, undo, True

    def redo(self) -> None:
        if not self._is_new:
            self._redo()
        self._is_new = False

    def undo(self) -> None:
        self._undo()


class _Change:
    """Its edits are worked out when its turn comes, since they depend on those before it."""

    def __init__(self, boxes: Boxes, plan: Plan) -> None:
        self._boxes, self._plan = boxes, plan
        self._edits: Sequence[Edit] | None = None
        # Empty until the edits are saved, so that undoing a change that failed does nothing.
        self._undoing: Sequence[Edit] = ()

    def make(self) -> None:
        if self._edits is None:
            self._edits = self._plan()
        self._undoing = self._boxes.apply(self._edits)

    def take_back(self) -> None:
        self._boxes.apply(self._undoing)


class Editor(QObject):
    """A small edit is saved at once. A large one, and any behind it, is a job that closing waits for."""

    saved = Signal()

    def __init__(self, jobs: Jobs, boxes: Boxes, undo_stack: QUndoStack) -> None:
        super().__init__(jobs)
        self._jobs, self._boxes, self._undo_stack = jobs, boxes, undo_stack

    @property
    def is_saving(self) -> bool:
        return bool(self._jobs.active(_LANE))

    def edit(self, text: str, edits: Sequence[Edit]) -> None:
        self.edit_many(text, len(edits), lambda: edits)

    def edit_many(self, text: str, count: int, plan: Plan) -> None:
        """`plan` gives about `count` edits, and may be called on another thread."""
        if count:
            change = _Change(self._boxes, plan)
            make, take_back = (partial(self._save, count, step) for step in (change.make, change.take_back))
            make()
            self._undo_stack.push(Reversible(text, make, take_back))

    def when_saved(self, then: Callable[[], object]) -> None:
        """Calls back once the edits made so far are in the library."""
        self._jobs.start(_LANE, lambda _: None, lambda _: then())

    def _save(self, count: int, write: Callable[[], None]) -> None:
        if count <= _MOST_AT_ONCE and not self.is_saving:
            write()
            self.saved.emit()
        else:
            self._jobs.start(
                _LANE, lambda _: write(), lambda _: self.saved.emit(), title="Saving labels", must_finish=True
            )
