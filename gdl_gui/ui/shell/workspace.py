"""Everything the window shows of one library, put together."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from gdl_gui.api import Library
from gdl_gui.base.text import counted
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.ui.canvas.picture_pane import PicturePane
from gdl_gui.ui.count.corrector import Corrector
from gdl_gui.ui.count.count_boxes import CountBoxes
from gdl_gui.ui.count.count_pane import HINT, CountPane
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.inspect.tabs import PanelTabs
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.label_pane import LabelPane
from gdl_gui.ui.search.results_pane import ResultsPane
from gdl_gui.ui.search.search_boxes import SearchBoxes
from gdl_gui.ui.shell.actions import Actions, Handlers
from gdl_gui.ui.shell.arrangement import Arrangement
from gdl_gui.ui.shell.browser import Browser
from gdl_gui.ui.shell.commands.count import CountCommands
from gdl_gui.ui.shell.commands.files import FileCommands
from gdl_gui.ui.shell.commands.labels import LabelCommands
from gdl_gui.ui.shell.commands.library import LibraryCommands
from gdl_gui.ui.shell.commands.search import SearchCommands
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.resuming import Resumer
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.shell.status import StatusLine
from gdl_gui.ui.shell.toolbar import RankingBar, Toolbar
from gdl_gui.ui.shell.watching import Watcher
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption, tell


def _stacked(holder: QWidget, *parts: QWidget, stretched: int) -> QWidget:
    layout = having(QVBoxLayout(holder), spacing=0)
    layout.setContentsMargins(0, 0, 0, 0)
    for number, part in enumerate(parts):
        layout.addWidget(part, number == stretched)
    return holder


class Workspace(QWidget):
    def __init__(
        self,
        window: QMainWindow,
        actions: Actions,
        library: Library,
        first_query: tuple[str, tuple[int, ...]] | None,
    ) -> None:
        super().__init__()
        self._actions, self._first_query = actions, first_query
        self._described: object = None
        session = self.session = Session(self, library)
        finder, tally = self.finder, self.tally = Finder(session), Tally(session)
        self.toolbar, self.browser = Toolbar(session, actions), Browser(session, finder, tally)
        self.picture, self.results = PicturePane(session, finder), ResultsPane(session, finder)
        self.search_boxes = SearchBoxes(session, finder, self.picture.canvas)
        corrector = Corrector(session, tally)
        self.count_boxes = CountBoxes(session, finder, tally, corrector, self.picture.canvas)
        self.count = CountPane(session, finder, tally, corrector, self.count_boxes, actions)
        self._hint = having(Caption(), text=HINT, alignment=Qt.AlignmentFlag.AlignCenter, visible=False)
        self.ranking = RankingBar(session, finder, actions)
        self.panels = PanelTabs(session, finder, self.picture.canvas)
        self.status = StatusLine(session.jobs, lambda: session.compiler.is_busy)
        picture = _stacked(QWidget(), self.picture, self._hint, stretched=0)
        inspector = _stacked(QWidget(), self.ranking, self.panels, stretched=1)
        self.crops, self._right = LabelPane(session, finder, actions), QStackedWidget()
        for pane in (self.results, self.crops):
            self._right.addWidget(pane)
        self._arrangement = Arrangement(self.browser, picture, self._right, self.count, inspector)
        _stacked(self, self.toolbar, self._arrangement, stretched=1)
        window.statusBar().addWidget(self.status, 1)

        self.library_commands = LibraryCommands(self, session, actions)
        self.search_commands = SearchCommands(session, finder, self.search_boxes, self.results.grid, actions)
        self.file_commands = FileCommands(self, session, finder, tally, actions)
        labels = LabelCommands(
            session, finder, self.search_boxes, self.results.grid, self.browser, self.crops
        )
        counting = CountCommands(session, finder, tally, corrector, self.count_boxes, self.count, actions)
        self.count_commands = counting
        canvas = self.picture.canvas
        self._handlers: Handlers = {
            **self.library_commands.handlers,
            **self.search_commands.handlers,
            **self.file_commands.handlers,
            **labels.handlers,
            **counting.handlers,
            **{name: partial(self._inspect, act) for name, act in self.panels.handlers.items()},
            **{mode.name.lower(): partial(session.enter, mode) for mode in Mode},
            "zoom_in": partial(canvas.zoom, 1.5),
            "zoom_out": partial(canvas.zoom, 1 / 1.5),
            "fit": canvas.fit,
            "heat": self.picture.heat.toggle,
            "display": self.picture.channels.toggle,
            "auto_contrast": self.picture.channels.auto_contrast,
            "calibrate": self.picture.channels.edit_calibration,
            "only_draw": self._toggle_drawing,
            "exclude": self._toggle_exclusion,
            "dismiss": self._dismiss,
            "previous_image": partial(self.browser.step, -1),
            "next_image": partial(self.browser.step, 1),
        }
        self._handlers = {**self._handlers, **counting.taking_over(self._handlers, labels)}
        actions.word_for(library.state.holds_matrices)
        actions.handle(self._handlers)
        counting.enable_what_applies()

        self.toolbar.descriptor.activated.connect(self._choose_descriptor)
        self.results.offer.accept.clicked.connect(lambda: self.library_commands.use_descriptor("semantic"))
        self.picture.only_draw.toggled.connect(self.search_boxes.set_only_draws)
        self.browser.label_opened.connect(self._show_crops)
        self.crops.toggled.connect(self._follow_crops)
        self.status.problems.clicked.connect(actions["problems"].trigger)
        self.results.bucket.clicked.connect(self._show_bucket)
        self.results.count.clicked.connect(actions["count_these"].trigger)
        session.mode_changed.connect(self._follow_mode)
        self.count.currentChanged.connect(self._show_what_applies)
        session.jobs.failed.connect(self._tell)
        session.noted.connect(self.status.message.setText)
        session.contents_changed.connect(self._describe_library)
        finder.state_changed.connect(self._describe_results)
        if session.library.state.is_read_only:
            session.catch_up()
        else:
            session.index()
        self._watcher, self._resumer = Watcher(session), Resumer(session, finder)
        self._resumer.resume(self._await_first_query)

    def shut_down(self) -> None:
        # Panels save what is being typed as they are hidden, and need the library for that.
        self.hide()
        self._resumer.keep()
        self._arrangement.remember()
        self._actions.release(self._handlers)
        self._actions.word_for(holds_matrices=False)
        self.session.close()
        self.status.hide()
        self.status.deleteLater()

    def _follow_mode(self) -> None:
        self._arrangement.show_mode(self.session.mode)
        self._show_what_applies()
        self._described = None
        self.status.message.setText("")
        self._describe_results()
        if self.session.mode is Mode.COUNT:
            self.count.direct_keys()

    def _show_what_applies(self) -> None:
        is_correcting = self.session.mode is Mode.COUNT and not self.count.is_reviewing
        self._hint.setVisible(is_correcting)
        self.count_boxes.set_reviewing(self.count.is_reviewing)
        self.browser.label_list.setVisible(not is_correcting)

    def _show_crops(self, label: str) -> None:
        if self.session.mode is Mode.COUNT:
            self.session.enter(Mode.SEARCH)
        self.crops.open(label)

    def _follow_crops(self) -> None:
        self._right.setCurrentWidget(self.crops if self.crops.label else self.results)
        self.search_boxes.set_shows_hits(not self.crops.label)

    def _toggle_drawing(self) -> None:
        self.session.enter(Mode.SEARCH)
        self.picture.only_draw.toggle()

    def _toggle_exclusion(self) -> None:
        if image := self.session.image:
            # As it is saved: the session's record follows a moment later.
            is_excluded = any(
                one.id == image.id and one.excluded for one in self.session.library.pictures.all()
            )
            self.session.set_excluded([image], not is_excluded)

    def _dismiss(self) -> None:
        if self.count.review.isVisible():
            self.count.review.toggle_dismissal()
        else:
            self.session.noted.emit("False alarms are dismissed in Review, which is in the Count workspace.")

    def _inspect(self, act: Callable[[], object]) -> None:
        self.session.enter(Mode.INSPECT)
        act()

    def _show_bucket(self) -> None:
        self._inspect(partial(self.panels.setCurrentWidget, self.panels.bucket))

    def _tell(self, text: str) -> None:
        tell(self, text)

    def _choose_descriptor(self) -> None:
        name = self.toolbar.descriptor.currentData()
        self.library_commands.use_descriptor(name)
        if name == "semantic":
            self.toolbar.descriptor.show_choice(self.session.library.state.descriptor_name)

    def _await_first_query(self) -> None:
        self.session.images_changed.connect(self._ask_first_query)
        self._ask_first_query()

    def _ask_first_query(self) -> None:
        for image in self.session.contents.images:
            if self._first_query and image.path == self._first_query[0] and image.is_usable:
                self.session.show_image(image)
                self.finder.search_regions([Region(image, Box(*self._first_query[1]))])
                self._first_query = None

    def _describe_library(self) -> None:
        contents = self.session.contents
        self.status.show_problem_count(len(contents.problems))
        if self.session.mode is Mode.COUNT:
            return
        if self.finder.results is None and contents.searchable and not self.session.jobs.active("index"):
            missing = sum(image.missing for image in contents.images)
            regions = contents.searchable.snapshot.live.sum()
            counts = f"{counted(len(contents.images) - missing, 'picture')} · {regions:,} regions"
            if self.session.library.state.holds_matrices:
                counts = f"{regions:,} matrices"
            if excluded := sum(image.excluded for image in contents.images):
                counts += f" · {excluded:,} excluded"
            self.status.message.setText(
                counts + f" · {missing:,} missing (File → Find a moved folder)" * bool(missing)
            )

    def _describe_results(self) -> None:
        newest, scheduler = self.finder.stages.newest, self.finder.scheduler
        if (subject := newest or scheduler.problem) is self._described or self.session.mode is Mode.COUNT:
            return
        self._described = subject
        if newest is None:
            self.status.message.setText(scheduler.problem)
        elif newest.results.are_detections:
            self.status.message.setText(newest.results.summary())
        else:
            self.status.message.setText(f"{newest.results.summary()} · {scheduler.milliseconds:,.0f} ms")
