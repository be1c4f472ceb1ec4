"""The smoke test: uses an installed copy as its user would, from a folder outside the checkout."""

import json
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bundle import native_python
from checking import require_present
from project import BUILD, HERE, ROOT, require, run

_PATIENCE_SECONDS = 600
_SAMPLE = ROOT / "resources" / "sample"


@dataclass(frozen=True)
class Installed:
    name: str
    # What starts the command of that name. It must run in `folder`: all paths given to it are relative.
    start: Callable[[str], Sequence[str | Path]]
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def run(self, command: str, *arguments: str, **env: str) -> str:
        started = time.monotonic()
        line = *self.start(command), *arguments
        output = run(*line, cwd=self.folder, env={**self.env, **env}, capture=True, timeout=_PATIENCE_SECONDS)
        print(f"{self.name}: {command} {' '.join(arguments)}: {time.monotonic() - started:.1f} s", flush=True)
        return output

    def cli(self, *arguments: str) -> Any:
        return json.loads(self.run("gdl-cli", *arguments, "--json"))


def check_window(installed: Installed) -> None:
    """Leaves a picture of the window in build/screenshots."""
    report_file, pictures = installed.folder / "window.json", BUILD / "screenshots"
    report_file.unlink(missing_ok=True)
    installed.run("gdl-gui", "--sample", GDL_SMOKE_REPORT=".")
    report = json.loads(report_file.read_text(encoding="utf-8"))
    require(not report["messages"], f"The window complained: {report['messages']}")
    pictures.mkdir(parents=True, exist_ok=True)
    shutil.copy(installed.folder / "window.png", pictures / f"{installed.name}.png")
    require_present(installed.folder / "plot.png", installed.folder / "plot.svg")
    require(report["has_icon"], "The window has no icon.")
    # Detections begin with the example itself.
    _require_nearest([hit for hit in report["results"] if hit["distance"] > 1e-3], "galaxies", 5)


def check_search(installed: Installed, descriptor: str = "appearance", *options: str) -> None:
    """A patch of one brick wall must find the other."""
    pictures = installed.folder / "pictures"
    pictures.mkdir(exist_ok=True)
    for name in ("brick-1.jpg", "brick-2.jpg", "grass-1.jpg", "gravel-1.jpg"):
        shutil.copy(_SAMPLE / name, pictures)
    library = "--library", descriptor
    installed.cli("index", "pictures", *library, "--descriptor", descriptor, *options)
    found = installed.cli(
        "search", "pictures/brick-1.jpg", "--box", "60,60,96,96", "--other-images", *library
    )
    _require_nearest(found["results"], "brick-2", 3)


def check_bundle(installed: Installed, weights: Path | None) -> None:
    """Also reaches the libraries that load only on demand, which freezing can lose unnoticed."""
    check_window(installed)
    check_search(installed)

    run(*native_python(), HERE / "smoke_inputs.py", installed.folder)
    indexed = installed.cli("index", "formats", "--library", "decoded", "--regions", "whole")
    expected = len(list((installed.folder / "formats").iterdir()))
    require(indexed["images"] == expected and not indexed["problems"], f"Not all were read: {indexed}")
    installed.cli("import", "matrices.mat", "--library", "imported")
    installed.cli("import", "large.mat", "--library", "imported")
    _check_learning(installed)
    _check_measures_and_exports(installed)

    if weights:
        shutil.copytree(weights, installed.folder / "weights")
    check_search(installed, "semantic", *(("--weights", "weights") if weights else ("--yes",)))


def _check_learning(installed: Installed) -> None:
    library = "--library", "classes-library"
    installed.cli("index", "classes", *library, "--regions", "whole")
    installed.cli("train", *library, "--iterations", "5")
    installed.cli("learn", *library, "--by-folder")
    installed.cli("evaluate", *library, "--learning", "--by-folder")
    installed.cli("evaluate", *library, "--plot", "methods.svg")
    require_present(installed.folder / "methods.svg")


def _check_measures_and_exports(installed: Installed) -> None:
    """Uses the library that `check_search` made."""
    search = "search", "pictures/brick-1.jpg", "--box", "60,60,96,96", "--library", "appearance"
    first, *_, last = installed.cli(*search, "--thorough")["results"]
    installed.cli(*search, "--relevant", first["id"], "--irrelevant", last["id"])
    for measure in ("logdet", "jensen-bregman", "log-euclidean", "frobenius", "pyramid-match"):
        installed.cli(*search, "--measure", measure)
    folders = ((name, name) for name in ("yolo", "crops", "imagej", "overlays"))
    for kind, target in (("html", "report.html"), ("objects", "objects.csv"), *folders):
        installed.cli(*search, "--export", target, "--format", kind)
        require_present(installed.folder / target)
    require("cutoff" in installed.run("gdl-cli", "search", "--help"), "The help is missing.")


def _require_nearest(results: list[dict[str, Any]], prefix: str, count: int) -> None:
    nearest = [(hit["image"], hit["distance"]) for hit in results[:count]]
    alike = [image for image, distance in nearest if image.startswith(prefix) and distance > 0]
    require(len(alike) == count, f"Expected {count} results from {prefix}, but found {nearest}.")
