"""The export command, and what other commands need to export their results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gdl_gui.base.errors import InputError
from gdl_gui.cli import terminal
from gdl_gui.cli.terminal import JsonOption, LibraryOption, OverwriteOption, opened, progress_bar, report
from gdl_gui.formats.annotations.table import EXPORTS

if TYPE_CHECKING:
    from gdl_gui.api import Library
    from gdl_gui.counting.count import Count
    from gdl_gui.exporting.export import Exported
    from gdl_gui.finding.results import Results

SAVING = "Saving"
FormatOption = Annotated[str | None, Option("--format", help=f"One of {', '.join(EXPORTS)}.")]
ExportOption = Annotated[
    Path | None, Option("--export", help="Export the results here.", rich_help_panel=SAVING)
]


def export(
    out: Annotated[Path, Argument(help="A file, or a folder for formats with a file for each picture.")],
    library: LibraryOption,
    format: FormatOption = None,
    outlines: Annotated[
        bool, Option("--outlines", help="In coco and geojson too, outline the boxes that have no outline.")
    ] = False,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Export every labelled region; as npz, every region's matrix and code."""
    format = format_for(out, format)
    with opened(library) as target:
        count = export_asking(target, out, format, None, "", overwrite, outlines or None)
        written = terminal.regions_of(target, count)
    report(
        as_json,
        {"path": str(out), "format": format, "regions": count, "notes": count.notes},
        f"Wrote {written} to {out}",
    )


def format_for(out: Path, format: str | None) -> str:
    if format:
        return format
    if (suffix := out.suffix.lower()) in (".npz", ".csv", ".html"):
        return suffix.removeprefix(".")
    raise InputError(f"Say with --format how to write {out}: {', '.join(EXPORTS)}.")


def export_asking(
    library: "Library",
    out: Path,
    format: str,
    results: "Results | Count | None",
    label: str,
    overwrite: bool,
    outlines: bool | None = None,
) -> "Exported":
    from gdl_gui.formats.annotations import WouldOverwrite

    try:
        with progress_bar() as progress:
            return library.export(
                out, format, results, label=label, outlines=outlines, overwrite=overwrite, progress=progress
            )
    except WouldOverwrite as clash:
        terminal.require_free(clash.path, False)
        return export_asking(library, out, format, results, label, True, outlines)
