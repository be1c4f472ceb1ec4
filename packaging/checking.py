"""What the three installer checks share."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from project import DIST, NAME, VERSION, require


def check_command(description: str | None, check: Callable[[Path, Path | None], None]) -> None:
    """`check` gets an empty folder, and the folder of the model's weights if there is one."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--weights", type=Path, help="a folder with the semantic model, to spare its download"
    )
    weights = parser.parse_args().weights
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder), weights)
    print("All checks passed.")


def built(suffix: str) -> Path:
    files = list(DIST.glob(f"{NAME}?{VERSION}*{suffix}"))
    require(len(files) == 1, f"Expected one {suffix} file in {DIST}, but found {len(files)}; build it first.")
    return files[0]


def require_present(*paths: Path) -> None:
    missing = [str(path) for path in paths if not path.exists()]
    require(not missing, f"Missing: {', '.join(missing)}")


def require_gone(*paths: Path) -> None:
    left = [str(path) for path in paths if path.exists() or path.is_symlink()]
    require(not left, f"Left behind: {', '.join(left)}")


def modified_times(folder: Path, pattern: str = "*") -> dict[Path, int]:
    """Of the files in a folder that must have some."""
    times = {file: file.stat().st_mtime_ns for file in folder.rglob(pattern) if file.is_file()}
    require(times, f"There is no {pattern} in {folder}.")
    return times
