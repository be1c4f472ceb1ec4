"""What every script here needs to know of the project, and how it runs a command."""

import os
import subprocess
import tomllib
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD, DIST = ROOT / "build", ROOT / "dist"
_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NAME, VERSION, SUMMARY = _PROJECT["name"], _PROJECT["version"], _PROJECT["description"]
COMMANDS = (*_PROJECT["gui-scripts"], *_PROJECT["scripts"])
NOTICES = "THIRD-PARTY-NOTICES.txt"
# The folder beside the two programs that holds everything else.
RUNTIME = "gdl-runtime"


def run(
    *command: str | Path,
    cwd: Path = ROOT,
    env: Mapping[str, str] | None = None,
    capture: bool = False,
    timeout: float | None = None,
) -> str:
    """`env` adds to the environment. Returns standard output if `capture`, and exits on a failure."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE if capture else None,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except FileNotFoundError:
        raise SystemExit(f"{command[0]} was not found; see docs/installing.md.") from None
    except subprocess.TimeoutExpired:
        raise SystemExit(f"{command[0]} did not finish in {timeout} s.") from None
    require(done.returncode == 0, f"{command[0]} failed with status {done.returncode}.")
    return done.stdout.strip() if capture else ""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise SystemExit(complaint)
