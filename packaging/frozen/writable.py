"""Folders that the program can write to, even for a user who has no home."""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from gdl_gui.base.places import data_folder


@cache
def kernel_folder() -> Path:
    usual = platformdirs.user_cache_path("gdl-gui", appauthor=False)
    return (usual if _can_write(usual) else _stand_in()) / "kernels"


def ensure_data_folder() -> None:
    """One that exists, or that the user chose, is never swapped for another."""
    usual = data_folder()
    if not (os.environ.get("GDL_HOME") or os.access(usual, os.F_OK) or _can_write(usual)):
        os.environ["GDL_HOME"] = str(_stand_in())
        print(
            f"{usual} cannot be made, so the temporary folder {data_folder()} stands in; "
            "set GDL_HOME to keep your work elsewhere.",
            file=sys.stderr,
        )


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


@cache
def _stand_in() -> Path:
    """Kernels are code, so a folder is reused only if nobody else can have written to it."""
    if hasattr(os, "getuid"):
        lasting = Path(tempfile.gettempdir(), f"gdl-gui-{os.getuid()}")
        with suppress(OSError):
            lasting.mkdir(0o700, exist_ok=True)
            status = lasting.lstat()
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
                return lasting
    passing = tempfile.mkdtemp(prefix="gdl-gui-")
    atexit.register(shutil.rmtree, passing, ignore_errors=True)
    return Path(passing)
