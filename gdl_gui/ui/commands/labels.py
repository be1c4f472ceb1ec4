"""Labelling the selection, and renaming labels."""

from functools import partial

from gdl_gui.library.records import Region
from gdl_gui.ui import dialogs
from gdl_gui.ui.actions import Handlers
from gdl_gui.ui.browser import Browser
from gdl_gui.ui.commands.selection import selection
from gdl_gui.ui.finder import Finder
from gdl_gui.ui.picture_pane import PicturePane
from gdl_gui.ui.results_grid import ResultsGrid
from gdl_gui.ui.session import Session
from gdl_gui.workflows import labelling


class LabelCommands:
    def __init__(
        self, session: Session, finder: Finder, pane: PicturePane, grid: ResultsGrid, browser: Browser
    ) -> None:
        self._session, self._finder, self._pane, self._grid, self._browser = (
            session,
            finder,
            pane,
            grid,
            browser,
        )
        self._selection = partial(selection, session, finder, pane, grid)
        self.handlers: Handlers = {
            "undo": session.undo_stack.undo,
            "redo": session.undo_stack.redo,
            "select_all": grid.selectAll,
            "label": self._ask_label,
            "rename": self._rename,
            "delete": pane.delete_active,
            **{f"label_{number + 1}": partial(self._give_numbered, number) for number in range(9)},
        }

    def _give(self, regions: list[Region], label: str) -> None:
        self._session.edit("Label", labelling.labelling(self._session.store, regions, label))
        if len(regions) == 1:
            self._grid.advance()

    def _give_numbered(self, number: int) -> None:
        if number < len(names := self._browser.label_names):
            self._give(self._selection(), names[number])
        else:
            self._ask_label()

    def _ask_label(self) -> None:
        if regions := self._selection():
            prompt = f"Label for {len(regions):,} regions" if len(regions) > 1 else "Label"
            dialogs.choose_text(
                self._pane,
                prompt,
                self._grid.label_of(regions[0]),
                self._browser.label_names,
                partial(self._give, regions),
            )

    def _rename(self) -> None:
        if (old := self._browser.current_label) is None:
            return

        def rename(new: str) -> None:
            if new.strip():
                self._session.edit("Rename a label", labelling.renaming(self._session.store, old, new))

        dialogs.choose_text(
            self._pane,
            f"New name for {old} (an existing one merges them)",
            old,
            self._browser.label_names,
            rename,
        )
