"""Tells whether a kernel is being compiled, which happens once and takes seconds."""

from numba.core import event


class CompilerWatch(event.Listener):
    def __init__(self) -> None:
        self.depth = 0
        event.register("numba:compile", self)

    def close(self) -> None:
        event.unregister("numba:compile", self)

    def on_start(self, _: event.Event) -> None:
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth = max(0, self.depth - 1)
