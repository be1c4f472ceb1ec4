"""Labelling the selection, and renaming labels."""

from collections import Counter
from functools import partial

from PySide6.QtWidgets import QInputDialog, QLineEdit

from gdl_gui.labelling.suggestions import Suggestion
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Region
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.label_pane import LabelPane
from gdl_gui.ui.search.results_grid import ResultsGrid
from gdl_gui.ui.search.search_boxes import SearchBoxes
from gdl_gui.ui.shell.actions import Handlers
from gdl_gui.ui.shell.browser import Browser
from gdl_gui.ui.shell.commands.selection import focused_cards, selection
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs
from gdl_gui.ui.widgets.text import ask, confidence_text


class LabelCommands:
    def __init__(
        self,
        session: Session,
        finder: Finder,
        boxes: SearchBoxes,
        grid: ResultsGrid,
        browser: Browser,
        crops: LabelPane,
    ) -> None:
        self._session, self._boxes, self._grid, self._browser = session, boxes, grid, browser
        self._crops = crops
        self._selection = lambda: crops.selected() or selection(session, finder, boxes, grid)
        self._last_given = ""
        self.handlers: Handlers = {
            "undo": session.undo_stack.undo,
            "redo": session.undo_stack.redo,
            "select_all": lambda: (
                focused_cards(grid) or (crops.cards if crops.isVisible() else grid)
            ).selectAll(),
            "label": self._ask_label,
            "label_as_suggested": self._give_suggested,
            "label_again": self._give_again,
            "rename": lambda: self.rename(crops.label or browser.current_label),
            "delete": self._delete,
            "delete_label": lambda: self._ask_to_delete(crops.label or browser.current_label),
            **{f"label_{number + 1}": partial(self._give_numbered, number) for number in range(9)},
        }

    def _give(self, regions: list[Region], label: str) -> None:
        self._last_given = label.strip()
        plan = partial(self._session.library.boxes.labelling, regions, label)
        self._session.editor.edit_many("Label", len(regions), plan)
        if len(regions) == 1 and self._grid.isVisible():
            self._grid.advance()

    def _delete(self) -> None:
        if regions := self._crops.selected():
            self._session.editor.edit("Delete boxes", list(map(Edit.deleting, regions)))
        elif self._session.library.state.holds_matrices:
            plan = partial(self._session.library.boxes.labelling, regions := self._selection(), "")
            self._session.editor.edit_many("Take a label away", len(regions), plan)
        else:
            self._boxes.delete_active()

    def _ask_to_delete(self, label: str | None) -> None:
        session = self._session
        if label is None or not (count := session.contents.labels.get(label)):
            session.noted.emit("Click a label in the list first.")
            return

        def delete() -> None:
            plan = partial(session.library.boxes.deleting_label, label)
            session.editor.edit_many("Delete a label", count, plan)
            self._crops.open("")

        boxes = "box" if count == 1 else f"{count:,} boxes"
        question = f"Delete the label {label} and its {boxes}? Undo brings them back."
        if session.library.state.holds_matrices:
            question = f"Take the label {label} away from every matrix? Undo brings it back."
        ask(self._boxes.canvas, question, {"Delete": delete})

    def _give_numbered(self, number: int) -> None:
        if number < len(names := self._browser.label_names):
            self._give(self._selection(), names[number])
        else:
            self._ask_label()

    def _give_again(self) -> None:
        if self._last_given:
            self._give(self._selection(), self._last_given)
        else:
            self._ask_label()

    def _ask_label(self) -> None:
        if regions := self._selection():
            prompt = f"Label for {len(regions):,} {self._session.things}" if len(regions) > 1 else "Label"
            present = self._grid.label_of(regions[0])
            dialog = dialogs.choose_text(
                self._boxes.canvas, prompt, present, self._browser.label_names, partial(self._give, regions)
            )
            if len(regions) == 1 and not present:
                self._suggest_in(dialog, regions)

    def _suggest_in(self, dialog: QInputDialog, regions: list[Region]) -> None:
        """The dialog does not wait for the suggestion, which never replaces what has been typed."""
        session, untouched = self._session, dialog.textValue()

        def offer(found: list[Suggestion]) -> None:
            if found and dialog.textValue() == untouched:
                dialog.setLabelText(
                    f"Label (suggested with {confidence_text(round(found[0].share, 6))} of the vote)"
                )
                dialog.setTextValue(found[0].label)
                for field in dialog.findChildren(QLineEdit):
                    field.selectAll()

        session.jobs.start(
            "offer", lambda job: session.library.boxes.suggestions(regions, job), offer, session.noted.emit
        )
        dialog.finished.connect(lambda: session.jobs.cancel("offer"))

    def _give_suggested(self) -> None:
        session = self._session

        def give(found: list[Suggestion]) -> None:
            session.editor.edit_many("Label", len(found), partial(session.library.boxes.accepting, found))
            given = ", ".join(f"{n:,} × {label}" for label, n in Counter(one.label for one in found).items())
            session.noted.emit(f"Labelled {given}." if found else session.worded("Label a few boxes first."))

        if regions := self._selection():
            suggest = partial(session.library.boxes.suggestions, regions)
            session.editor.when_saved(
                lambda: session.jobs.start("suggest", suggest, give, title="Suggesting labels")
            )

    def rename(self, old: str | None) -> None:
        if old is None:
            self._session.noted.emit("There is no label to rename yet.")
            return

        def rename(new: str) -> None:
            session = self._session
            if (new := session.library.boxes.label_named(new)) not in ("", old):
                if self._last_given == old:
                    self._last_given = new
                plan = partial(session.library.boxes.renaming, old, new)
                session.editor.edit_many("Rename a label", session.contents.labels.get(old, 1), plan)
                if self._crops.label == old:
                    self._crops.open(new)

        dialogs.choose_text(
            self._boxes.canvas,
            f"New name for {old} (an existing one merges them)",
            old,
            self._browser.label_names,
            rename,
        )
