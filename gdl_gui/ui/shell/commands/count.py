"""Starting a count, its keys, and its recipes."""

from functools import partial
from pathlib import Path

from gdl_gui.counting.count import Count
from gdl_gui.ui.count.corrector import Corrector
from gdl_gui.ui.count.count_boxes import CountBoxes
from gdl_gui.ui.count.count_pane import CountPane
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Actions, Handlers
from gdl_gui.ui.shell.commands.labels import LabelCommands
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs

_ONLY_IN_COUNT = ("check", "uncheck", "hide_objects", "new_class", "save_recipe", "drop_recipe")
# These act on the search's results, which are out of sight in Count.
_NOT_IN_COUNT = (
    "relevant",
    "irrelevant",
    "clear_marks",
    "switch_results",
    "thorough",
    "count_these",
    "new_box",
    "heat",
)


class CountCommands:
    def __init__(
        self,
        session: Session,
        finder: Finder,
        tally: Tally,
        corrector: Corrector,
        boxes: CountBoxes,
        pane: CountPane,
        actions: Actions,
    ) -> None:
        self._session, self._finder, self._tally, self._corrector = session, finder, tally, corrector
        self._boxes, self._pane, self._actions = boxes, pane, actions
        self.handlers: Handlers = {
            "count_these": self._count_these,
            "check": self._check,
            "uncheck": lambda: corrector.uncheck(session.image) if session.image else None,
            "hide_objects": lambda: boxes.set_hidden(not boxes.canvas.objects.is_hidden),
            "new_class": pane.class_menu.ask_new,
            "save_recipe": lambda: dialogs.choose_target(
                pane, "Save the recipe", "count.recipe", self._save_recipe
            ),
            "use_recipe": lambda: dialogs.choose_file(pane, "Apply a recipe", [".recipe"], self._use_recipe),
            "drop_recipe": partial(corrector.use_recipe, None),
        }
        for signal in (session.mode_changed, tally.state_changed):
            signal.connect(self.enable_what_applies)

    def taking_over(self, handlers: Handlers, labels: LabelCommands) -> Handlers:
        """Those of `handlers` that mean something else while objects are being corrected."""
        own: Handlers = {
            "delete": self._remove,
            "label": self._ask_class,
            "rename": lambda: labels.rename(self._tally.label or None),
            "show_newer": self._tally.teach,
            **{f"label_{number + 1}": partial(self._give_class, number) for number in range(9)},
        }

        def handle(name: str) -> None:
            is_correcting = self._session.mode is Mode.COUNT and not self._pane.is_reviewing
            (own if is_correcting else handlers)[name]()

        return {name: partial(handle, name) for name in own}

    def enable_what_applies(self) -> None:
        session, count = self._session, self._tally.count
        if session.is_closed:
            return
        has_pictures, is_counting = not session.library.state.holds_matrices, session.mode is Mode.COUNT
        enabled = dict.fromkeys(_ONLY_IN_COUNT, is_counting and has_pictures)
        enabled |= dict.fromkeys(_NOT_IN_COUNT, not is_counting)
        enabled["use_recipe"] = has_pictures
        enabled["drop_recipe"] &= bool(count and count.recipe)
        for name, is_enabled in enabled.items():
            self._actions[name].setEnabled(is_enabled)

    def _count_these(self) -> None:
        session, query = self._session, self._finder.query
        if not query or not self._finder.scheduler.can_detect:
            session.noted.emit("Drag a box round one of the things to count first.")
            return

        def count(label: str) -> None:
            if self._corrector.count_query(query, label):
                self._finder.select(None)
                session.enter(Mode.COUNT)

        saved = (session.library.boxes.under(region) for region in query.origins)
        name = next((one.label for one in saved if one and one.label), "")
        self._boxes.ask_class("What are these called?", name, count)

    def _check(self) -> None:
        if self._boxes.canvas.objects.is_hidden:
            # Nothing is saved unseen.
            self._boxes.set_hidden(False)
        elif image := self._session.image:
            self._finder.select(None)
            self._corrector.check(image)

    def _remove(self) -> None:
        if one := self._boxes.in_hand:
            self._finder.select(None)
            self._corrector.remove(one)

    def _ask_class(self) -> None:
        if one := self._boxes.in_hand:
            self._boxes.ask_class("Class", one.label, partial(self._corrector.relabel, one))
        else:
            self._pane.class_menu.ask_new()

    def _give_class(self, number: int) -> None:
        if number >= len(classes := self._tally.classes):
            self._pane.class_menu.ask_new()
        elif (one := self._boxes.in_hand) and one.label != classes[number]:
            self._corrector.relabel(one, classes[number])
            self._session.noted.emit(f"That {one.label} is now counted as {classes[number]}.")
        else:
            self._tally.choose(classes[number])

    def _save_recipe(self, path: Path) -> None:
        def save(count: Count) -> None:
            self._session.jobs.start(
                "work",
                lambda _: self._session.library.counter.save_recipe(path, count),
                lambda _: self._session.noted.emit(f"Saved the recipe to {path}"),
            )

        self._tally.when_full(save, needs_accuracy=True)

    def _use_recipe(self, path: Path) -> None:
        self._corrector.use_recipe(path)
        self._session.enter(Mode.COUNT)
