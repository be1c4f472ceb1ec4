"""Progress bars, tables and JSON. Standard output carries results only."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.text import counted, printable

if TYPE_CHECKING:
    from gdl_gui.api import Library
    from gdl_gui.regions.records import Image, Region

LibraryOption = Annotated[
    Path, typer.Option("--library", "-l", help="The library, or the folder it was made for.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else on standard output.")]
PageOption = Annotated[int, typer.Option(min=0, help="Of a multi-page TIFF.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]


def opened(path: Path) -> "Library":
    from gdl_gui.api import Library

    return Library.open(path)


def regions_of(library: "Library", count: int) -> str:
    """So many regions, or matrices in a library of those."""
    return counted(count, "matrix" if library.state.holds_matrices else "region")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn()
    with progress.Progress(
        *columns, progress.TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def show(step: Step) -> None:
            if step.stage not in tasks:
                while tasks:
                    bar.remove_task(tasks.popitem()[1])
                tasks[step.stage] = bar.add_task(step.stage, total=step.total or None)
            bar.update(tasks[step.stage], completed=step.done, total=step.total or None)

        yield show


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def agreed(question: str) -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and typer.confirm(printable(question), err=True)


def require_free(path: Path | None, overwrite: bool) -> None:
    if path and path.exists() and not overwrite and not agreed(f"Replace {path}?"):
        raise InputError(f"{path} already exists; add --overwrite to replace it.")


def report(as_json: bool, tree: Any, *lines: str) -> None:
    print(json.dumps(tree) if as_json else "\n".join(map(printable, lines)))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [headings, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else printable(value)


def image_json(image: "Image") -> dict[str, Any]:
    size = {"width": image.width, "height": image.height}
    return {"path": image.path, "root": str(image.root), "page": image.page, **size}


def region_json(region: "Region") -> dict[str, Any]:
    image = region.image
    return {
        "id": region.id,
        "image": image.path,
        "root": str(image.root),
        "page": image.page,
        "box": region.box,
        "label": region.label or None,
        "source": region.source,
    }


def boxes(texts: Iterable[str]) -> list[list[float]]:
    return [numbers(text, "X,Y,W,H") for text in texts]


def numbers(text: str, shape: str) -> list[float]:
    """Reads as many comma-separated numbers as `shape`, such as X,Y,W,H, names."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) != shape.count(",") + 1:
        raise InputError(f"Expected numbers as {shape}, not {text!r}.")
    return values
