"""Saves the user's edits in the order they were made, and undoes them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from gdl_gui.labelling.boxes import Boxes
from gdl_gui.regions.edits import Edit
from gdl_gui.ui.shell.jobs import Jobs

_LANE = "edits"
# So many are saved in a few milliseconds.
_MOST_AT_ONCE = 200

Plan = Callable[[], Sequence[Edit]]
Steps = TypeVar("Steps")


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


class _Change(Generic[Steps]):
    """Its steps are worked out when its turn comes, since they depend on those before it."""

    def __init__(self, plan: Callable[[], Steps], apply: Callable[[Steps], Steps]) -> None:
        self._plan, self._apply = plan, apply
        self._steps: Steps | None = None
        # None until the steps are saved, so that undoing a change that failed does nothing.
        self._undoing: Steps | None = None

    def make(self) -> None:
        if self._steps is None:
            self._steps = self._plan()
        self._undoing = self._apply(self._steps)

    def take_back(self) -> None:
        if self._undoing is not None:
            self._apply(self._undoing)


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
            self.change(text, count, plan, self._boxes.apply)

    def change(
        self,
        text: str,
        count: int,
        plan: Callable[[], Steps],
        apply: Callable[[Steps], Steps],
        reveal: Callable[[], object] = bool,
    ) -> None:
        """As `edit_many`, for whatever `apply` saves. It returns the undoing. Undo and Redo call `reveal`."""
        change = _Change(plan, apply)

        def again(step: Callable[[], None]) -> None:
            reveal()
            self._save(count, step)

        self._save(count, change.make)
        self._undo_stack.push(Reversible(text, partial(again, change.make), partial(again, change.take_back)))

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
