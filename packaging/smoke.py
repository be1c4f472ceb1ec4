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
# A picture of nuclei holds about 30, some of them slivers at its edge.
_NUCLEI = range(18, 40)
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
    """Leaves a picture of each workspace in build/screenshots."""
    report_file, pictures = installed.folder / "window.json", BUILD / "screenshots"
    report_file.unlink(missing_ok=True)
    started = time.time()
    installed.run("gdl-gui", "--sample", GDL_SMOKE_REPORT=".")
    report = json.loads(report_file.read_text(encoding="utf-8"))
    require(not report["messages"], f"The window complained: {report['messages']}")
    pictures.mkdir(parents=True, exist_ok=True)
    for workspace in ("search", "count", "inspect"):
        shutil.copy(installed.folder / f"{workspace}.png", pictures / f"{installed.name}-{workspace}.png")
    first = report["first_results"]
    print(
        f"  first results after {first['at'] - started:.1f} s, and {first['cpu_seconds']:.1f} s of CPU time"
    )
    require_present(installed.folder / "plot.png", installed.folder / "plot.svg")
    require(report["has_icon"], "The window has no icon.")
    # Detections begin with the example itself.
    _require_nearest([hit for hit in report["results"] if hit["distance"] > 1e-3], "galaxies", 5)
    counts = report["counts"]
    require(all(counts[f"galaxies-{part}.jpg"] for part in "1234"), f"Galaxies were missed: {counts}")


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


def check_bundle(installed: Installed, weights: Path | None, cache: Path | None = None) -> None:
    """Also reaches the libraries that load only on demand, which freezing can lose unnoticed.

    If the bundle carries kernels, `cache` is the folder where it would keep any that it had to compile.
    """
    check_window(installed)
    check_search(installed)
    _check_counting(installed)
    compiled = [file.name for file in cache.rglob("*.nbc")] if cache else []
    require(not compiled, f"The bundle does not carry these kernels: {compiled}")

    run(*native_python(), HERE / "smoke_inputs.py", installed.folder)
    indexed = installed.cli("index", "formats", "--library", "decoded", "--regions", "whole")
    expected = len(list((installed.folder / "formats").iterdir()))
    require(indexed["images"] == expected and not indexed["problems"], f"Not all were read: {indexed}")
    for file in ("matrices.mat", "matlab-7.3.mat"):
        imported = installed.cli("import", file, "--library", f"{file}-library")
        require(imported["regions"] == 60, f"Not all of {file} was read: {imported}")
    _check_learning(installed)
    _check_measures_and_exports(installed)

    if weights:
        shutil.copytree(weights, installed.folder / "weights")
    check_search(installed, "semantic", *(("--weights", "weights") if weights else ("--yes",)))


def _check_counting(installed: Installed) -> None:
    """Finds nuclei from one box, counts another picture by a recipe, and reads its outlines back."""
    for folder, parts in (("taught", "12"), ("new", "4")):
        (installed.folder / folder).mkdir()
        for part in parts:
            shutil.copy(_SAMPLE / f"nuclei-{part}.jpg", installed.folder / folder)
    library = "--library", "taught-library"
    example = "taught/nuclei-2.jpg", "--box", "38,236,26,20"
    installed.cli("index", "taught", *library)
    for picture in installed.cli("find", *example, *library)["counts"] or [{"count": 0}]:
        require(picture["count"] in _NUCLEI, f"find miscounted: {picture}")
    installed.run("gdl-cli", "draw", *example, "--class", "nucleus", *library)
    installed.cli("count", "--class", "nucleus", "--save-recipe", "recipe.npz", *library)

    by_recipe = "find", "--recipe", "recipe.npz", "--library", "new"
    for kind, target in (("coco", "coco.json"), ("imagej", "rois"), ("masks", "masks")):
        count = installed.cli(*by_recipe, "--export", target, "--format", kind)["totals"]["nucleus"]
        require(count in _NUCLEI, f"The recipe counted {count} nuclei.")
    run(*native_python(), HERE / "smoke_outlines.py", installed.folder, str(count))
    installed.cli("index", "outlined", "--library", "outlined-library")
    read = installed.cli("export", "read.json", "--format", "coco", "--library", "outlined-library")
    shapes = json.loads((installed.folder / "read.json").read_text(encoding="utf-8"))["annotations"]
    packed = [one for one in shapes if "counts" in one["segmentation"]]
    require(len(packed) == count, f"Outlines were lost: {read}")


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
    folders = ((name, name) for name in ("yolo", "crops", "overlays"))
    for kind, target in (("html", "report.html"), ("objects", "objects.csv"), *folders):
        installed.cli(*search, "--export", target, "--format", kind)
        require_present(installed.folder / target)
    require("cutoff" in installed.run("gdl-cli", "search", "--help"), "The help is missing.")


def _require_nearest(results: list[dict[str, Any]], prefix: str, count: int) -> None:
    nearest = [(hit["image"], hit["distance"]) for hit in results[:count]]
    alike = [image for image, distance in nearest if image.startswith(prefix) and distance > 0]
    require(len(alike) == count, f"Expected {count} results from {prefix}, but found {nearest}.")
