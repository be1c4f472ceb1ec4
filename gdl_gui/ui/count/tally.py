"""The count on show, and when its detectors are taught again."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from gdl_gui.base.text import counted
from gdl_gui.counting.count import Count, CountedPicture
from gdl_gui.counting.objects import Corrections
from gdl_gui.counting.rules import Rules
from gdl_gui.regions.records import Image
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session

_NOTHING_SAID = Corrections()


class _Lesson(NamedTuple):
    """What the last teaching began with."""

    # The classes, the channels and the recipe.
    settings: tuple[object, ...]
    corrections: dict[int, Corrections]


class Tally(QObject):
    """It works only once the Count workspace has been entered, and follows the library only while there."""

    # `count` is another.
    changed = Signal()
    # That, or how far the work has come, or the class in hand.
    state_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._counter = session, session.library.counter
        self.count: Count | None = None
        # By image id, for each picture that has been counted.
        self.table: dict[int, dict[str, int]] = {}
        self._label = ""
        # The newest stage of the last teaching. `count` may still have earlier detections of some pictures.
        self._stage: Count | None = None
        self._lesson = _Lesson((), {})
        self._job: Job | None = None
        # Why the last teaching did not end in a full count.
        self._problem = ""
        self._tried: Rules | None = None
        for signal in (session.mode_changed, session.editor.saved, session.contents_changed):
            signal.connect(self.refresh)
        session.indexed.connect(self._follow_index)
        session.picture_changed.connect(self._follow_picture)
        session.jobs.changed.connect(self._notice_stop)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.count.classes if self.count else ()

    @property
    def label(self) -> str:
        """The class that a click or a drag adds to. Empty if there is none yet."""
        return self._label if self._label in self.classes else next(iter(self.classes), "")

    @property
    def is_stopped(self) -> bool:
        return bool(self._problem)

    @property
    def is_testing(self) -> bool:
        """Whether the accuracy is being measured, or will be when the count is done."""
        return self._job is not None or any(not job.cancelled for job in self._session.jobs.active("trust"))

    @property
    def has_new_corrections(self) -> bool:
        """Whether the open picture has been corrected since the last teaching began."""
        image = self._session.image
        return bool(image and self.classes and image.id in self._corrected())

    def shortfall(self) -> str:
        """Why `count` is not a full count. Empty if it is one."""
        if not (count := self.count) or not count.classes:
            return "Nothing is counted yet."
        if self._problem:
            return self._problem
        if self._job and self._stage:
            looked_at, pictures, _ = self._stage.coverage
            return f"Counting: {looked_at:,} of {counted(pictures, 'picture')} so far…"
        if self._job or count.is_partial:
            return "Learning from your boxes…"
        if waiting := sum(
            not (one.width or one.missing or one.problem) for one in self._session.contents.images
        ):
            return f"Not a full count: {counted(waiting, 'picture')} still to be indexed."
        return ""

    def why_uncounted(self, image: Image | None) -> str:
        """A word to stand in place of a picture's count: "…" only if that is still to come."""
        if image is None:
            return "–"
        if image.missing or image.excluded:
            return "missing" if image.missing else "excluded"
        picture = self.count.pictures.get(image.id) if self.count else None
        return "unreadable" if image.problem or (picture and picture.is_unread) else "…"

    def choose(self, label: str) -> None:
        self._label = label
        self.state_changed.emit()

    def try_rules(self, rules: Rules | None) -> None:
        """Shows the count under `rules` while a handle is dragged. None goes back to the library's."""
        self._tried = rules
        if self.count:
            self._show(replace(self.count, rules=rules or self._counter.rules()))

    def refresh(self) -> None:
        if self._session.mode is not Mode.COUNT or self._session.library.state.holds_matrices:
            return
        if self.count:
            self._show(self._counter.refreshed(self.count))
            self._teach_if_due()
        elif not self._session.jobs.active("count"):
            # The first look at the saved boxes reads them all.
            blank = Count(self._counter.rules(), (), {}, 0)
            self._session.jobs.start("count", lambda _: self._counter.refreshed(blank), self._begin)

    def teach(self) -> None:
        """Teaches each class whose boxes have changed, then looks at every picture, the open one first."""
        if not (count := self.count):
            return
        session, first = self._session, self._session.image
        said = {id: picture.corrections for id, picture in count.pictures.items()}
        self._lesson, self._stage, self._job, self._problem = _Lesson(self._settings(), said), None, None, ""
        for lane in ("count", "trust"):
            session.jobs.cancel(lane)

        def work(job: Job) -> None:
            for stage in self._counter.in_stages(first, job):
                job.deliver(self._take, stage)

        if count.classes:
            self._job = session.jobs.start("count", work, self._end, self._fail, "Counting")
        self._show(replace(count, held_out={}))

    def when_full(self, then: Callable[[Count], object], needs_accuracy: bool = False) -> None:
        """Calls back with the count on show, once that is a full one. One that was stopped goes on."""
        session = self._session

        def check() -> None:
            if session.is_closed:
                return
            may_catch_up = self.shortfall() and not self.is_stopped and not session.is_idle
            if self._job or session.editor.is_saving or may_catch_up or (needs_accuracy and self.is_testing):
                QTimer.singleShot(50, self, check)
            elif (reason := self.shortfall()) or not self.count:
                session.jobs.failed.emit(f"Nothing was written. {reason}")
            else:
                then(self.count)

        self.refresh()
        if self.is_stopped:
            self.teach()
        if self._job or (needs_accuracy and self.is_testing):
            session.noted.emit("The file follows when the count is complete.")
        check()

    def _begin(self, count: Count) -> None:
        self.count = count
        self.refresh()

    def _show(self, count: Count) -> None:
        self.count = count = replace(count, rules=self._tried) if self._tried else count
        self.table = {image.id: row for image, row in count.table().items()}
        self.changed.emit()
        self.state_changed.emit()

    def _settings(self) -> tuple[object, ...]:
        rules = self._counter.rules()
        return rules.classes, rules.channels, self._counter.recipe()

    def _corrected(self) -> set[int]:
        taught, pictures = self._lesson.corrections, self.count.pictures if self.count else {}
        return {id for id, one in pictures.items() if one.corrections != taught.get(id, _NOTHING_SAID)}

    def _teach_if_due(self) -> None:
        """Corrections of the open picture wait until it is left or checked, so that it does not shift."""
        if not (count := self.count) or self._session.editor.is_saving:
            return
        corrected, image = self._corrected(), self._session.image
        if image and image.id in corrected:
            checked = self._lesson.corrections.get(image.id, _NOTHING_SAID).checked
            needs_detector = count.is_untaught and not self._job
            if count.pictures[image.id].corrections.checked == checked and not needs_detector:
                corrected.remove(image.id)
        has_new_pictures = count.coverage.looked_at < count.coverage.pictures and not self._job
        # A picture that is excluded or gone must not go on teaching.
        has_lost_teacher = any(
            id not in count.pictures and said != _NOTHING_SAID
            for id, said in self._lesson.corrections.items()
        )
        is_behind = corrected or has_lost_teacher or (has_new_pictures and not self._problem)
        if self._settings() != self._lesson.settings or (count.classes and is_behind):
            self.teach()

    def _follow_index(self) -> None:
        """The descriptor or the intensity range may be another. If not, teaching again costs nothing."""
        self._lesson = self._lesson._replace(settings=())
        self.refresh()

    def _follow_picture(self) -> None:
        image = self._session.image
        if self._session.mode is not Mode.COUNT or not self.count:
            return
        if self._stage and self._job and image and image.is_usable and not self.count.is_counted(image):
            # The detectors and what they have found are kept, so this only changes the order.
            self.teach()
        elif self._stage:
            self._take(self._stage)
        self._teach_if_due()
        self.state_changed.emit()

    def _take(self, stage: Count) -> None:
        """A picture keeps its earlier detections until there are new ones, and while it is corrected."""
        assert self.count
        self._stage = new = self._counter.refreshed(stage)
        earlier, image = self._counter.refreshed(self.count).pictures, self._session.image
        held = image.id if image and self.has_new_corrections else None

        def choose(id: int, own: CountedPicture) -> CountedPicture:
            if not (old := earlier.get(id)) or not old.found or own.is_unread:
                return own
            return old if not own.found or (id == held and old.found.labels == own.found.labels) else own

        self._show(replace(new, pictures={id: choose(id, own) for id, own in new.pictures.items()}))

    def _end(self, _: None) -> None:
        self._job, stage = None, self._stage
        if stage and any(picture.corrections.checked for picture in stage.pictures.values()):
            self._session.jobs.start("trust", lambda job: self._counter.with_trust(stage, job), self._take)
        self._teach_if_due()
        self.state_changed.emit()

    def _fail(self, problem: str) -> None:
        self._job, self._problem = None, problem
        self.state_changed.emit()

    def _notice_stop(self) -> None:
        if (job := self._job) and (job.cancelled or job not in self._session.jobs.active("count")):
            self._fail("Stopped: this is not a full count.")
