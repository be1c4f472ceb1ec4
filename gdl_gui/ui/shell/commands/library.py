"""Folders, indexing settings and problems."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QHeaderView, QWidget

from gdl_gui.base.text import printable
from gdl_gui.descriptors.catalogue import DENSITIES
from gdl_gui.descriptors.semantic import weights
from gdl_gui.descriptors.windows import window_budget
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.problems import ProblemGroup, grouped
from gdl_gui.regions.records import Problem
from gdl_gui.ui.shell.actions import Actions, add_choice
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs
from gdl_gui.ui.widgets.text import ask

_MOST_WRAPPED = 200


class LibraryCommands:
    def __init__(self, parent: QWidget, session: Session, actions: Actions) -> None:
        self._parent, self._session, self._actions = parent, session, actions
        self.handlers: dict[str, Callable[[], object]] = {
            "problems": self._show_problems,
            "rescan": session.index,
        }
        if not session.library.state.holds_matrices:
            self.handlers |= {
                "add_folder": lambda: dialogs.choose_folder(
                    parent, "Add a folder to this library", session.index
                ),
                "relink": self._relink,
                "forget_missing": session.library.forget_missing,
                "/density": self._offer_densities,
            }

    def use_descriptor(self, name: str) -> None:
        session = self._session
        if name == session.library.state.descriptor_name:
            return
        if name != "semantic":
            session.index(descriptor=name)
            return

        def check(_: Job) -> bool:
            weights.require_runtime()
            return weights.is_ready()

        session.jobs.start(
            "work", check, lambda ready: session.index(descriptor=name) if ready else self._offer_weights()
        )

    def _offer_weights(self) -> None:
        def get(fetch: Callable[[Job], None]) -> None:
            self._session.jobs.start(
                "work", fetch, lambda _: self._session.index(descriptor="semantic"), title="Getting the model"
            )

        def adopt(folder: Path) -> None:
            get(lambda _: weights.adopt(folder))

        ask(
            self._parent,
            f"This descriptor needs the model {weights.REPOSITORY} ({weights.DOWNLOAD_MEGABYTES} MB) "
            "from Hugging Face. None of your pictures is sent anywhere.",
            {
                "Download": lambda: get(weights.download),
                "Use a folder…": lambda: dialogs.choose_folder(
                    self._parent, "The folder with the model", adopt
                ),
            },
        )

    def _offer_densities(self) -> None:
        for name in DENSITIES:
            text = f"{name.title()}: {window_budget(640, 480, name):,} windows in a 640×480 picture"
            add_choice(
                self._actions.menus["/density"],
                text,
                partial(self._confirm_density, name),
                name == self._session.library.state.density,
            )

    def _confirm_density(self, density: str) -> None:
        session = self._session
        session.jobs.start(
            "work",
            lambda _: session.library.state.estimate(density),
            lambda size: ask(
                self._parent,
                f"Index again at this density? That is {size}.",
                {"Index": lambda: session.index(density=density)},
            ),
        )

    def _relink(self) -> None:
        session = self._session
        folders = session.library.folders()
        old = next((folder for folder in folders if not folder.is_dir()), folders[0])

        def relink(new: Path) -> None:
            session.library.relink(new, old, index=False)
            session.index()

        dialogs.choose_folder(self._parent, f"Where is {printable(old.name)} now?", relink)

    def _show_problems(self) -> None:
        self._list(grouped(self._session.contents.problems), self._parent)

    def _list(self, groups: list[ProblemGroup], parent: QWidget) -> None:
        rows = ((group.files, group.reason) for group in groups)
        note = "Double-click a line to settle it, to list its files, or to open its folder."
        table = dialogs.show_table(
            parent, "Problems", ("File", "Reason"), rows, note if groups else "Every file could be used."
        )
        # Reasons end with what to do, so they are shown whole unless measuring them all would take long.
        if len(groups) <= _MOST_WRAPPED:
            table.setWordWrap(True)
            table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.activated.connect(lambda index: self._open(groups[index.row()].problems, table))

    def _open(self, problems: list[Problem], table: QWidget) -> None:
        refit = self._session.library.state.proposed_refit
        if len(problems) > 1:
            self._list([ProblemGroup([problem]) for problem in problems], table)
        elif refit and problems[0].reason.startswith(str(refit)):
            answers = {"Index again": True, "Keep it as it is": False}
            ask(
                table,
                str(refit),
                {text: partial(self._session.index, refit=how) for text, how in answers.items()},
            )
        else:
            self._deal_with(problems[0], table)

    def _deal_with(self, problem: Problem, table: QWidget) -> None:
        session, file = self._session, problem.root / problem.path
        library, answers = session.library, dict[str, Callable[[], object]]()
        pages = [image for image in session.contents.images if image.is_usable and image.file == file]
        if outside := [Edit.deleting(region) for page in pages for region in library.boxes.outside(page)]:
            answers["Delete the boxes outside"] = partial(session.editor.edit, "Delete boxes", outside)
        if any(map(library.boxes.are_in_doubt, pages)):
            answers["Keep the boxes on it"] = partial(self._keep_boxes, file)
        folder = problem.root.parent if library.state.holds_matrices else file.parent
        open_folder = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(folder))
        if answers:
            ask(table, f"{problem.path}: {problem.reason}", answers | {"Open its folder": open_folder})
        else:
            open_folder()

    def _keep_boxes(self, file: Path) -> None:
        self._session.library.keep_boxes(file)
        self._session.index()
