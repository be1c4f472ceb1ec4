"""Watches kernels being compiled, which happens once and takes seconds, and gets a second core to help."""

import subprocess
import sys
from contextlib import suppress

from numba.core import event

from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import core_count


class CompilerWatch(event.Listener):
    """Numba compiles one kernel at a time. When it starts, `module` is run as a program to compile others."""

    def __init__(self, module: str, *arguments: str) -> None:
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._helper: subprocess.Popen[bytes] | None = None
        self._depth = 0
        event.register("numba:compile", self)

    @property
    def is_busy(self) -> bool:
        return self._depth > 0 or self._is_helped

    @property
    def _is_helped(self) -> bool:
        return self._helper is not None and self._helper.poll() is None

    def wait_for_helper(self, progress: Progress) -> None:
        """If it fails, its kernels are simply compiled here."""
        while self._helper and self._is_helped:
            progress(Step("Compiling"))
            with suppress(subprocess.TimeoutExpired):
                self._helper.wait(0.05)

    def close(self) -> None:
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
                    self._command, stdin=silenced, stdout=silenced, stderr=silenced
                )

    def on_end(self, _: event.Event) -> None:
        self._depth = max(0, self._depth - 1)
