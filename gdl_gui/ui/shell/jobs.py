"""Work off the event loop. Each lane runs one job at a time; every callback runs on the window's thread."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from gdl_gui.base.errors import EXPECTED_ERRORS, Cancelled, explain
from gdl_gui.base.progress import Step

Callback = Callable[[Any], object]


class Job:
    """Work is given its job as its progress callback. A job with a title shows in the status bar."""

    def __init__(
        self,
        jobs: "Jobs",
        work: Callable[["Job"], Any],
        done: Callback | None,
        failed: Callback | None,
        title: str,
        must_finish: bool,
    ) -> None:
        self._jobs, self.work, self.done, self.failed, self.title = jobs, work, done, failed, title
        self.step, self.stage_started = Step(title), time.monotonic()
        self.objectives: list[float] = []
        self.cancelled, self.must_finish = False, must_finish
        self.problem = ""

    def __call__(self, step: Step) -> None:
        if self.cancelled and not self.must_finish:
            raise Cancelled
        if step.stage != self.step.stage:
            self.stage_started = time.monotonic()
        if step.objective is not None:
            self.objectives.append(step.objective)
        self.step = step

    def deliver(self, callback: Callback | None, value: Any = None) -> None:
        """Hands a value to the window's thread, unless the job has been cancelled by the time it arrives."""
        if callback:
            self._jobs.posted.emit(lambda: self.cancelled or callback(value))


class Jobs(QObject):
    posted = Signal(object)
    # A sentence for the user, from a job with no handler of its own.
    failed = Signal(str)
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lock = threading.Lock()
        # A job stays here until its result has been handled.
        self._lanes: dict[str, list[Job]] = {}
        self._waiting: dict[str, deque[Job]] = {}
        self._threads: list[threading.Thread] = []
        self._closed = False
        self.posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        lane: str,
        work: Callable[[Job], Any],
        done: Callback | None = None,
        failed: Callback | None = None,
        title: str = "",
        supersedes: bool = False,
        must_finish: bool = False,
    ) -> Job:
        """Queues work behind the lane's earlier jobs, which are cancelled if it supersedes them.

        Cancelling a job that must finish drops only its callbacks.
        """
        job = Job(self, work, done, failed, title, must_finish)
        if self._closed:
            return job
        if supersedes:
            self.cancel(lane)
        self._lanes.setdefault(lane, []).append(job)
        with self._lock:
            if lane not in self._waiting:
                self._threads = [thread for thread in self._threads if thread.is_alive()]
                self._threads.append(
                    threading.Thread(target=self._serve, args=(lane,), name=f"gdl-gui {lane}")
                )
                self._threads[-1].start()
            self._waiting.setdefault(lane, deque()).append(job)
        self.changed.emit()
        return job

    def cancel(self, lane: str) -> None:
        for job in self._lanes.get(lane, ()):
            job.cancelled = True

    def active(self, lane: str | None = None) -> list[Job]:
        return [job for name, jobs in self._lanes.items() if lane in (None, name) for job in jobs]

    def close(self) -> list[str]:
        """Cancels everything and waits for it. Returns why any job that had to finish could not."""
        self._closed = True
        for lane in self._lanes:
            self.cancel(lane)
        for thread in self._threads:
            thread.join()
        return [job.problem for job in self.active() if job.must_finish and job.problem]

    def _call(self, function: Callable[[], object]) -> None:
        function()

    def _serve(self, lane: str) -> None:
        while True:
            with self._lock:
                if not self._waiting[lane]:
                    del self._waiting[lane]
                    return
                job = self._waiting[lane].popleft()
            try:
                job(job.step)
                job.deliver(job.done, job.work(job))
            except Cancelled:
                pass
            except EXPECTED_ERRORS as error:
                job.problem = explain(error)
                job.deliver(job.failed or self.failed.emit, job.problem)
            except Exception as error:
                job.deliver(_raise, error)
            self.posted.emit(partial(self._retire, lane, job))

    def _retire(self, lane: str, job: Job) -> None:
        self._lanes[lane].remove(job)
        if not self._closed:
            self.changed.emit()


def _raise(error: Exception) -> None:
    raise error
