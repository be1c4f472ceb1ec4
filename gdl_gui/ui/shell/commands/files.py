"""Exports, and the dictionary's and the metric's files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gdl_gui.counting.count import Count
from gdl_gui.exporting.export import Exported
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations import WouldOverwrite
from gdl_gui.formats.annotations.table import EXPORTS, FILE_SUFFIXES, PICTURE_EXPORTS
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.settling import when_settled
from gdl_gui.ui.shell.actions import Actions, Handlers, add_choice
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs
from gdl_gui.ui.widgets.text import ask, tell

_MOST_NOTES = 12


class FileCommands:
    def __init__(
        self, parent: QWidget, session: Session, finder: Finder, tally: Tally, actions: Actions
    ) -> None:
        self._parent, self._session, self._finder, self._actions = parent, session, finder, actions
        self._tally, library = tally, session.library
        self.handlers: Handlers = {
            "/export": self._offer_exports,
            "save_dictionary": lambda: dialogs.choose_target(
                parent, "Save the dictionary", "dictionary.npz", library.save_dictionary
            ),
            "save_metric": lambda: dialogs.choose_target(
                parent, "Save the metric", "metric.npz", library.save_metric
            ),
            "load_dictionary": partial(self._load, "dictionary", library.load_dictionary),
            "load_metric": partial(self._load, "metric", lambda path, _: library.load_metric(path)),
            "forget_metric": partial(library.load_metric, None),
        }

    def _load(self, what: str, load: Callable[[Path, Job], object]) -> None:
        def start(path: Path) -> None:
            self._session.jobs.start(
                "work", partial(load, path), lambda _: self._session.refresh(), title=f"Loading the {what}"
            )

        dialogs.choose_file(self._parent, f"Load a {what}", [".npz"], start)

    def _offer_exports(self) -> None:
        menu, results = self._actions.menus["/export"], self._finder.results
        for old in menu.findChildren(type(menu)):
            old.deleteLater()
        shown = "The results" if self._finder.scheduler.cutoff is None else "Everything within the cut-off"
        is_counting = self._session.mode is Mode.COUNT
        shown, has_any = ("The count", self._tally.classes) if is_counting else (shown, results)
        holds_matrices = self._session.library.state.holds_matrices
        for title, of_results in ((shown, True), (f"All labelled {self._session.things}", False)):
            submenu = menu.addMenu(title)
            submenu.setEnabled(bool(has_any) or not of_results)
            for format, text in EXPORTS.items():
                if not (holds_matrices and format in PICTURE_EXPORTS):
                    choose = partial(self.choose_export, format, of_results)
                    add_choice(submenu, f"{self._session.worded(text)}…", choose)

    def choose_export(self, format: str, of_results: bool) -> None:
        """A dialog for one file has asked about replacing it already."""
        if format in FILE_SUFFIXES:
            stem = format if format in ("counts", "objects") else "results" if of_results else "regions"
            name = stem + FILE_SUFFIXES[format]
            dialogs.choose_target(
                self._parent, "Export", name, partial(self._export, format, of_results, True)
            )
        else:
            dialogs.choose_folder(
                self._parent, "Export into a folder", partial(self._export, format, of_results, False)
            )

    def _export(self, format: str, of_results: bool, overwrite: bool, out: Path) -> None:
        def write() -> None:
            self._write(format, self._finder.results if of_results else None, overwrite, out)

        if of_results and self._session.mode is Mode.COUNT:
            # Only the report states the accuracy.
            self._tally.when_full(lambda count: self._write(format, count, overwrite, out), format == "html")
            return
        # Labels may still be being saved, and boxes being fitted.
        self._session.editor.when_saved(
            partial(when_settled, self._session, self._finder, write) if of_results else write
        )

    def _write(self, format: str, results: Results | Count | None, overwrite: bool, out: Path) -> None:
        def work(job: Job) -> Exported | Path:
            try:
                return self._session.library.export(out, format, results, overwrite=overwrite, progress=job)
            except WouldOverwrite as clash:
                return clash.path

        def finish(outcome: Exported | Path) -> None:
            if isinstance(outcome, Path):
                ask(
                    self._parent,
                    f"{outcome} exists, and others may too.",
                    {"Replace them": partial(self._write, format, results, True, out)},
                )
            else:
                things = "objects" if isinstance(results, Count) else self._session.things
                self._session.noted.emit(f"Exported {outcome:,} {things} to {out}")
                if notes := outcome.notes:
                    rest = [f"And {len(notes) - _MOST_NOTES:,} more."] * (len(notes) > _MOST_NOTES)
                    tell(self._parent, "\n".join([*notes[:_MOST_NOTES], *rest]))

        self._session.jobs.start("work", work, finish, title="Exporting")
