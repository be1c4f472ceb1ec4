"""The open library as the window sees it: its contents, the picture on show, indexing and edits."""

import time
from collections.abc import Callable, Sequence
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoStack

from gdl_gui.api import Library, Searchable
from gdl_gui.base.compiling import CompilerWatch
from gdl_gui.base.text import counted
from gdl_gui.descriptors.picture import Picture
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.indexing.describing import Estimate
from gdl_gui.labelling.curating import Standing
from gdl_gui.learning.model import Metric
from gdl_gui.regions.records import Image, Problem
from gdl_gui.search import compiling_ahead
from gdl_gui.ui.shell.editing import Editor
from gdl_gui.ui.shell.jobs import Job, Jobs
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.text import for_matrices, tell
from gdl_gui.ui.widgets.thumbnails import Thumbnails


class Contents(NamedTuple):
    images: list[Image]
    problems: list[Problem]
    labels: dict[str, int]
    metric: Metric | None
    # None until something is indexed.
    searchable: Searchable | None
    # Rises whenever `images` differs. Comparing two long lists would hold up the window.
    images_version: int = 0
    standing: Standing = Standing({}, frozenset())

    @property
    def dictionary(self) -> Dictionary | None:
        table = self.searchable and self.searchable.searcher.table
        return table.dictionary if table else None


class Session(QObject):
    contents_changed = Signal()
    images_changed = Signal()
    # The dictionary or the metric.
    models_changed = Signal()
    picture_changed = Signal()
    # Indexing has ended, and `contents` is up to date.
    indexed = Signal()
    noted = Signal(str)
    mode_changed = Signal()
    # The atom whose chip the pointer is on, or None once it has left; and the pointer's place on the screen.
    atom_pointed = Signal(object, object)

    def __init__(self, parent: QObject, library: Library) -> None:
        super().__init__(parent)
        self.library, self.mode = library, Mode.SEARCH
        self.compiler = CompilerWatch(compiling_ahead.__name__, library.state.factor_type)
        self.jobs, self.undo_stack = Jobs(self), QUndoStack(self)
        self.jobs.start("compiling", lambda _: compiling_ahead.begin())
        self.editor = Editor(self.jobs, library.boxes, self.undo_stack)
        self.editor.saved.connect(self._notice_edit)
        theme.use_palette(library.boxes.palette)
        self.thumbnails = Thumbnails(self.jobs, library.pictures)
        self.contents = Contents([], [], {}, None, None)
        # With a picture but no image, the picture comes from outside the library.
        self.image: Image | None = None
        self.picture: Picture | None = None
        self.picture_problem = ""
        # What the refresh lane last read, and the time before which it should not run again.
        self._revision, self._images_version, self._metric_bytes = -1, 0, b""
        self._images: list[Image] = []
        self._metric: Metric | None = None
        self._rested_at = 0.0
        self._has_new_boxes = self.is_closed = False
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self.refresh()

    def close(self) -> None:
        self.is_closed = True
        self._timer.stop()
        self.jobs.start("colours", lambda _: self.library.boxes.palette.keep(), must_finish=True)
        if problems := self.jobs.close():
            tell(None, f"Your last labels or marks could not be saved. {problems[0]}")
        self.compiler.close()
        self.undo_stack.clear()
        self.library.close()

    @property
    def is_idle(self) -> bool:
        return not (
            self.jobs.active() or self._has_new_boxes or self.library.state.revision != self._revision
        )

    @property
    def things(self) -> str:
        """What the library's rows are called."""
        return "matrices" if self.library.state.holds_matrices else "regions"

    def worded(self, text: str) -> str:
        """A sentence about pictures and boxes, which speaks of matrices in a library of those."""
        return for_matrices(text) if self.library.state.holds_matrices else text

    def enter(self, mode: Mode) -> None:
        if mode is not self.mode:
            self.mode = mode
            self.mode_changed.emit()

    def index(self, *folders: Path, **settings: Any) -> None:
        def work(job: Job) -> None:
            def announce(estimate: Estimate) -> None:
                if estimate.is_long:
                    job.deliver(
                        self.noted.emit,
                        f"To index: {estimate}. You can search meanwhile, or cancel and go on later.",
                    )

            self.library.index(*folders, progress=job, confirm=announce, **settings)

        self.jobs.start(
            "index", work, lambda _: self.refresh(self.indexed.emit), title="Indexing", supersedes=True
        )

    def catch_up(self) -> None:
        """In place of `index`, for a library that cannot be changed."""
        self.jobs.start(
            "index", self.library.catch_up, lambda _: self.refresh(self.indexed.emit), title="Indexing"
        )

    def refresh(self, then: Callable[[], object] | None = None) -> None:
        def read(job: Job) -> None:
            start, library = time.monotonic(), self.library
            self._revision = library.state.revision
            contents = self.contents._replace(
                images=self._read_images(),
                images_version=self._images_version,
                problems=library.problems(),
                standing=(standing := library.curation.standing()),
                labels=standing.totals(),
            )
            # The list is shown before the search is prepared, which may take a while.
            if not self.contents.images:
                job.deliver(self._adopt, contents)
            metric_bytes = library.state.stored_metric
            if metric_bytes != self._metric_bytes:
                self._metric_bytes, self._metric = metric_bytes, library.metric
            searchable = library.state.searchable(job)
            job.deliver(self._adopt, contents._replace(metric=self._metric, searchable=searchable))
            # While indexing commits all the time, reading it back takes a fifth of the time at most.
            self._rested_at = time.monotonic() + 4 * (time.monotonic() - start)

        self.jobs.start("refresh", read, then and (lambda _: then()))

    def show_image(self, image: Image) -> None:
        if self.image is None or not _is_same_file(self.image, image) or self.picture_problem:
            self._load(image, lambda: self.library.pictures.read(image))

    def show_outside(self, load: Callable[[], Picture], then: Callable[[], object]) -> None:
        self._load(None, load, then)

    def set_excluded(self, images: Sequence[Image], excluded: bool) -> None:
        """As one step that can be undone."""
        wanted = dict.fromkeys((image.id for image in images), excluded)
        self.editor.change(
            "Exclude" if excluded else "Include",
            len(wanted),
            lambda: wanted,
            self.library.curation.set_excluded,
        )
        what = images[0].title if len(images) == 1 else self.worded(counted(len(images), "picture"))
        self.noted.emit(
            f"Excluded {what} from searches, counts and exports. No file or label is deleted."
            if excluded
            else f"Included {what} again."
        )

    def _read_images(self) -> list[Image]:
        before, self._images = self._images, self.library.pictures.all()
        # One by one, since a single comparison of the lists would keep the GIL throughout.
        if any(old is not new and old != new for old, new in zip_longest(before, self._images)):
            self._images_version += 1
        return self._images

    def _notice_edit(self) -> None:
        self._rested_at, self._has_new_boxes = 0.0, True

    def _poll(self) -> None:
        """Notices commits, whether of our own jobs or of a command in a terminal. A search goes first."""
        if self.jobs.active("refresh") or (self.jobs.active("search") and not self.jobs.active("index")):
            return
        if self._has_new_boxes and not self.jobs.active("index"):
            self._has_new_boxes = False
            self.jobs.start("index", self.library.describe_new_boxes)
        elif time.monotonic() >= self._rested_at and self.library.state.revision != self._revision:
            self.refresh()

    def _adopt(self, contents: Contents) -> None:
        before, self.contents = self.contents, contents
        if contents.images_version != before.images_version:
            self.images_changed.emit()
        if contents.dictionary is not before.dictionary or contents.metric is not before.metric:
            self.models_changed.emit()
        if self.image:
            self._follow_image(self.image)
        self.contents_changed.emit()
        if not self.image and self.picture is None and not self.jobs.active("picture"):
            readable = (image for image in contents.images if not image.missing and not image.problem)
            if first := next(readable, None):
                self.show_image(first)

    def _follow_image(self, shown: Image) -> None:
        """Its record may have been filled in, or its file changed."""
        if current := next((image for image in self.contents.images if image.id == shown.id), None):
            if not _is_same_file(current, shown):
                self.show_image(current)
            self.image = current

    def _load(
        self, image: Image | None, load: Callable[[], Picture], then: Callable[[], object] | None = None
    ) -> None:
        def work(_: Job) -> Picture:
            picture = load()
            # The reduced copies are made here, so that painting need not.
            picture.level(max(0, max(picture.width, picture.height).bit_length() - 8))
            return picture

        def show(picture: Picture | None, problem: str = "") -> None:
            self.picture, self.picture_problem = picture, problem
            self.picture_changed.emit()
            if picture and then:
                then()

        self.image = image
        show(None)
        self.jobs.start("picture", work, show, lambda problem: show(None, problem), supersedes=True)


def _is_same_file(first: Image, second: Image) -> bool:
    """Whether two records name the same pixels, whatever indexing has learnt of them in between."""
    identity = attrgetter("id", "root", "path", "page", "size", "modified", "rereadings")
    return bool(identity(first) == identity(second))
