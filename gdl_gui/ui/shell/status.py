"""The running job in the status bar: what it does, how far it is, the time left, and Cancel."""

import time
from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QToolButton, QWidget

from gdl_gui.base.text import counted
from gdl_gui.ui.shell.jobs import Job, Jobs
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption, PlainLabel


class JobStatus(QWidget):
    def __init__(self, jobs: Jobs, is_compiling: Callable[[], object] = bool) -> None:
        super().__init__()
        self._jobs, self._is_compiling = jobs, is_compiling
        self.text = PlainLabel()
        self._bar = having(QProgressBar(), textVisible=False, maximumWidth=140, maximumHeight=12)
        self._bar.setAccessibleName("Progress")
        self.cancel = having(QToolButton(), text="Cancel")
        self.cancel.clicked.connect(self._cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.text, self._bar, self.cancel):
            layout.addWidget(widget)
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._refresh)
        # Painting a card can start a job, and the bar repaints at once: inside a paint, that crashes Qt.
        jobs.changed.connect(self._refresh, Qt.ConnectionType.QueuedConnection)
        self.hide()

    def _shown_jobs(self) -> list[Job]:
        return [
            job for job in self._jobs.active() if (job.title or self._is_compiling()) and not job.cancelled
        ]

    def _cancel(self) -> None:
        for job in self._shown_jobs()[-1:]:
            job.cancelled = not job.must_finish
        self._jobs.changed.emit()
        self._refresh()

    def _refresh(self) -> None:
        jobs = self._shown_jobs()
        self.setVisible(bool(jobs))
        if not self._jobs.active():
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
        if not jobs:
            return
        job = jobs[-1]
        text = "Preparing for this computer (first use only)…" if self._is_compiling() else _progress_of(job)
        self.text.setText(text + (f" (+{len(jobs) - 1} more)" if len(jobs) > 1 else ""))
        self.cancel.setEnabled(not job.must_finish)
        self._bar.setRange(0, job.step.total)
        self._bar.setValue(job.step.done)


def _progress_of(job: Job) -> str:
    (stage, done, total, _), spent = job.step, time.monotonic() - job.stage_started
    if not total:
        return f"{stage} {done:,}" if done else f"{stage}…"
    text = f"{stage} {done:,}/{total:,}"
    if done and spent > 1:
        left = spent * (total - done) / done
        text += f", {left / 60:.0f} min left" if left > 90 else f", {left:.0f} s left"
    return text


class StatusLine(QWidget):
    """A library's part of the status bar."""

    def __init__(self, jobs: Jobs, is_compiling: Callable[[], object]) -> None:
        super().__init__()
        self.message, self.job = Caption(), JobStatus(jobs, is_compiling)
        self.problems = having(
            QToolButton(), autoRaise=True, visible=False, toolTip="Files that could not be used, and why"
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 0)
        for widget in (self.message, self.job, self.problems):
            layout.addWidget(widget, widget is self.message)
        self.setMinimumHeight(self.job.sizeHint().height())

    def show_problem_count(self, count: int) -> None:
        self.problems.setText(f"⚠ {counted(count, 'problem')}")
        self.problems.setVisible(count > 0)
