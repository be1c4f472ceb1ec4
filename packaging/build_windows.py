"""Builds the Windows installer, on Windows or under Wine."""

import os
import shutil
import sys
from pathlib import Path

import wine
from bundle import build_command, freeze, native_python
from project import DIST, HERE, NAME, NOTICES, RUNTIME, VERSION, run


def build(quick: bool) -> list[Path]:
    if sys.platform == "win32":
        folder = freeze(native_python(), "windows")
    else:
        folder = freeze(wine.python(), "windows", wine.BUILD_ENVIRONMENT)
    return [installer(folder, quick)]


def installer(folder: Path, quick: bool) -> Path:
    target = DIST / f"{NAME}-{VERSION}-windows-setup.exe"
    values = {
        "VERSION": VERSION,
        "BUNDLE": folder / NAME,
        "RUNTIME": RUNTIME,
        "NOTICES": NOTICES,
        "ICON": folder / "icon.ico",
        "TARGET": target,
        "COMPRESSOR": "zlib" if quick else "lzma",
    }
    # NSIS does not put itself on the PATH.
    usual = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    makensis = shutil.which("makensis", path=usual) or "makensis"
    run(makensis, "-V2", *(f"-D{name}={value}" for name, value in values.items()), HERE / "installer.nsi")
    return target


if __name__ == "__main__":
    build_command(__doc__, build)
