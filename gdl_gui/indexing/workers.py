"""Sharing out work on pictures, among threads or the workers of a cluster."""

from concurrent.futures import Executor
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.threads import core_count
from gdl_gui.regions.records import Image

# Pictures in memory at once may add up to this, so that two huge ones are not decoded together.
_PIXELS_AT_ONCE = 200_000_000
_REMOTE_TASKS_AT_ONCE = 256


def load_of(image: Image, executor: Executor | None) -> float:
    """The share that one picture takes of the work that may be under way at once."""
    if executor:
        return 1 / _REMOTE_TASKS_AT_ONCE
    return max(1 / (8 * core_count()), image.width * image.height / _PIXELS_AT_ONCE)


def check_worker(file: Path, own_versions: str, wanted_versions: str) -> None:
    """On a worker. One that is set up wrongly stops the run, rather than have every picture blamed."""
    if own_versions != wanted_versions:
        raise InputError("A worker runs another version of gdl-gui; install the same one everywhere.")
    if not file.parent.is_dir():
        raise InputError(f"A worker cannot see {file.parent}; images must be on a shared path.")
