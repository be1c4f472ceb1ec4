"""Watches kernels being compiled, which happens once and takes seconds, and gets a second core to help."""

import subprocess
import sys
import threading
from contextlib import suppress

from numba.core import event

from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import core_count

_watches: list["CompilerWatch"] = []


class CompilerWatch(event.Listener):
    """Numba compiles one kernel at a time. When it starts, `module` is run as a program to compile others.

    That helper prints a line once it has compiled the kernels that are worth waiting for.
    """

    def __init__(self, module: str, *arguments: str) -> None:
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._helper: subprocess.Popen[bytes] | None = None
        self._has_reported = threading.Event()
        self._depth = 0
        event.register("numba:compile", self)
        _watches.append(self)

    @property
    def is_busy(self) -> bool:
        """Whether any work is held up by compiling."""
        return self._depth > 0 or (self.is_helped and not self._has_reported.is_set())

    @property
    def is_helped(self) -> bool:
        return self._helper is not None and self._helper.poll() is None

    def wait_for_helper(self, progress: Progress) -> None:
        """If it fails, its kernels are simply compiled here."""
        while self.is_helped and not self._has_reported.is_set():
            progress(Step("Compiling"))
            self._has_reported.wait(0.05)

    def close(self) -> None:
        _watches.remove(self)
        event.unregister("numba:compile", self)
        if self._helper:
            self._helper.kill()
            self._helper.wait()

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._helper is None and core_count() > 1:
            silenced = subprocess.DEVNULL
            with suppress(OSError):
                self._helper = subprocess.Popen(
                    self._command, stdin=silenced, stdout=subprocess.PIPE, stderr=silenced
                )
                threading.Thread(target=self._listen, daemon=True).start()

    def on_end(self, _: event.Event) -> None:
        self._depth = max(0, self._depth - 1)

    def _listen(self) -> None:
        assert self._helper and self._helper.stdout
        with self._helper.stdout as output:
            output.readline()
        self._has_reported.set()


def is_helper_running() -> bool:
    return any(watch.is_helped for watch in _watches)


def wait_for_helpers(progress: Progress) -> None:
    """Comes before a call to one of their first kernels, which would otherwise be compiled twice."""
    for watch in tuple(_watches):
        watch.wait_for_helper(progress)
