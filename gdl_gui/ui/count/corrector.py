"""What the user does to a count. Each act is one step of the window's undo stack."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gdl_gui.base.errors import InputError
from gdl_gui.base.text import counted
from gdl_gui.counting.changes import Change
from gdl_gui.counting.objects import CountedObject
from gdl_gui.counting.rules import Rules
from gdl_gui.finding.query import Query
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Image, Region
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.shell.editing import Reversible
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.text import EXCLUDED_HINT


class Corrector:
    def __init__(self, session: Session, tally: Tally) -> None:
        self._session, self._tally = session, tally
        self._counter, self._boxes = session.library.counter, session.library.boxes

    def add(self, image: Image, x: float, y: float) -> None:
        if count := self._tally.count:
            self._make("Add", image, partial(self._counter.adding, count, image, x, y, self._tally.label))

    def remove(self, one: CountedObject) -> None:
        self._make("Remove", one.region.image, partial(self._counter.removing, one))

    def move(self, one: CountedObject, box: Box) -> None:
        self._make("Move a box", one.region.image, partial(self._counter.moving, one, box))

    def relabel(self, one: CountedObject, label: str) -> None:
        with self.adding_class(label):
            self._make("Change class", one.region.image, partial(self._counter.relabelling, one, label))

    def draw(self, region: Region, replaced: CountedObject | None, outline: Outline | None = None) -> None:
        """`region` takes the place of `replaced`, whatever class that is of."""

        def plan() -> Change:
            if replaced and replaced.label == region.label:
                change = self._counter.moving(replaced, region.box)
            else:
                removal = [self._counter.removing(replaced)] if replaced else []
                change = _joined([*removal, self._counter.drawing(region)])
            *earlier, saving = change.edits
            return change._replace(edits=[*earlier, saving._replace(outline=outline or saving.outline)])

        with self.adding_class(region.label):
            self._make("Draw", region.image, plan)

    def check(self, image: Image) -> None:
        """Saves what is shown, and goes to the picture where a check would teach most."""
        session, count = self._session, self._tally.count
        if not count or not count.classes:
            session.noted.emit("There is nothing to check yet: drag a box round one object first.")
        elif image.excluded:
            session.noted.emit(EXCLUDED_HINT)
        elif session.editor.is_saving or not count.is_counted(image) or session.picture is None:
            session.noted.emit("This picture is not ready to be checked yet.")
        else:
            objects = len(count.objects(image))
            done = f"{image.title} is checked, with {counted(objects, 'object')}."
            plan = partial(self._counter.checking, count, image)
            if count.is_checked(image) or self._make("Check a picture", image, plan, objects):
                go_on = partial(self._go_on, done, not count.is_checked(image))
                session.editor.when_saved(go_on) if session.editor.is_saving else go_on()

    def uncheck(self, image: Image) -> None:
        self._make("Uncheck a picture", image, partial(self._counter.unchecking, image))

    def count_query(self, query: Query, label: str) -> bool:
        """Saves the examples, moved boxes and ✓ marks as `label`, if there are any; ✗ marks are removed."""
        right, wrong = ([one.region for one in query.marked(kind) if one.region] for kind in (True, False))
        regions = [*query.origins, *right, *(one.moved for one in query.adjustments)]
        moved_away = {one.hit_id for one in query.adjustments} - {one.moved.id for one in query.adjustments}
        left_out = moved_away | {region.id for region in wrong}
        regions = list({one.id: one for one in regions if one.id not in left_out}.values())

        def plan() -> Change:
            mistaken = (CountedObject(region._replace(label=label), 0) for region in wrong)
            return _joined(
                [Change(self._boxes.labelling(regions, label)), *map(self._counter.removing, mistaken)]
            )

        if not regions:
            self._session.jobs.failed.emit(
                "Counting needs an example in this library: mark a result ✓ first."
            )
            return False
        with self.adding_class(label):
            self._make("Count these", regions[0].image, plan, len(regions))
        self._tally.choose(label)
        return True

    def set_rules(self, **changes: Any) -> None:
        before = self._counter.rules()

        def put(values: dict[str, Any]) -> None:
            self._counter.set_rules(replace(self._counter.rules(), **values))
            self._tally.refresh()

        with self._telling():
            if replace(before, **changes) != before:
                put(changes)
                undo = partial(put, {name: getattr(before, name) for name in changes})
                self._session.undo_stack.push(Reversible("Change the count", partial(put, changes), undo))

    def use_recipe(self, path: Path | None) -> None:
        """With None, the saved boxes teach the detectors again."""

        def now() -> Callable[[], None]:
            recipe = self._counter.recipe()
            return partial(put, recipe.to_bytes() if recipe else None, self._counter.rules())

        def put(content: bytes | None, rules: Rules) -> None:
            self._counter.use_recipe(None if content is None else io.BytesIO(content))
            self._counter.set_rules(rules)
            self._tally.refresh()

        with self._telling():
            undo = now()
            self._counter.use_recipe(path)
            self._session.undo_stack.push(Reversible("Use a recipe", now(), undo))
            self._tally.refresh()

    @contextmanager
    def adding_class(self, label: str) -> Iterator[None]:
        """`label` is counted from then on, and is undone together with what is done meanwhile."""
        if label in (classes := self._counter.rules().classes):
            yield
            return
        self._session.undo_stack.beginMacro("Add a class")
        try:
            yield
            self.set_rules(classes=(*classes, label))
        finally:
            self._session.undo_stack.endMacro()

    def _go_on(self, done: str, is_news: bool) -> None:
        count = self._tally.count
        if image := count and count.next_to_check():
            self._session.show_image(image)
            if is_news:
                # Teaching has only just begun, and this picture should be the first that it looks at.
                self._tally.teach()
            self._session.noted.emit(f"{done} Next is {image.title}, where a check would teach most.")
        else:
            self._session.noted.emit(f"{done} No other picture is waiting for a check.")

    def _make(self, text: str, image: Image, plan: Callable[[], Change], size: int = 1) -> bool:
        """Returns whether it was accepted. Undoing it brings `image` back, so that nothing changes unseen."""
        with self._telling():
            reveal = partial(self._session.show_image, image)
            self._session.editor.change(text, size, plan, self._counter.apply, reveal)
            return True
        return False

    @contextmanager
    def _telling(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._session.jobs.failed.emit(str(error))


def _joined(changes: Sequence[Change]) -> Change:
    return Change(*([step for part in parts for step in part] for parts in zip(*changes, strict=True)))
