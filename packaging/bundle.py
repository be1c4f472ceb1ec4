"""Freezes the program into a folder, which each installer then wraps."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from project import BUILD, DIST, HERE, NAME, run
from x265_stand_in import replace_x265

PYTHON = "3.11"
LOCKED = ("--frozen", "--no-default-groups", "--extra", "semantic", "--group", "packaging")


def native_python() -> list[str | Path]:
    """In an environment of its own, so that no development tool is swept into the bundle."""
    folder = BUILD / "environment"
    sync = "uv", "sync", "--quiet", "--python", PYTHON, *LOCKED, "--no-install-project"
    run(*sync, env={"UV_PROJECT_ENVIRONMENT": str(folder), "UV_COMPILE_BYTECODE": "0"})
    return [folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")]


def freeze(python: Sequence[str | Path], system: str, env: Mapping[str, str] | None = None) -> Path:
    """Returns the folder that holds the bundle and its icons."""
    # Relative paths read the same under Wine.
    folder, spec = f"{BUILD.name}/{system}", f"{HERE.name}/gdl-gui.spec"
    run(*python, f"{HERE.name}/carried_kernels.py", f"{folder}/kernels", env=env)
    places = "--distpath", folder, "--workpath", f"{folder}/work"
    run(*python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *places, spec, env=env)
    replace_x265(BUILD / system / (f"{NAME}.app" if system == "macos" else NAME), system)
    return BUILD / system


def build_command(description: str | None, build: Callable[[bool], list[Path]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="compress lightly: faster, but larger")
    quick = parser.parse_args().quick
    DIST.mkdir(exist_ok=True)
    for file in build(quick):
        print(f"{file}: {file.stat().st_size / 1e6:.0f} MB")
