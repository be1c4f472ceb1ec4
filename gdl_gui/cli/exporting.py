"""The export command, and what other commands need to export their results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from gdl_gui.base.errors import InputError
from gdl_gui.cli import terminal
from gdl_gui.cli.terminal import JsonOption, LibraryOption, OverwriteOption, opened, progress_bar, report
from gdl_gui.formats.annotations.table import EXPORTS, FILE_SUFFIXES, checked_export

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
    destination = destination_of(out, format, overwrite)
    with opened(library) as target:
        count = destination.write(target, None, outlines=outlines or None)
        written = terminal.regions_of(target, count)
    report(
        as_json,
        {"path": str(out), "format": destination.format, "regions": count, "notes": count.notes},
        f"Wrote {written} to {out}",
    )


class Destination(NamedTuple):
    out: Path
    format: str
    overwrite: bool

    def write(
        self,
        library: "Library",
        results: "Results | Count | None",
        label: str = "",
        outlines: bool | None = None,
    ) -> "Exported":
        """It asks before replacing any file of a folder."""
        from gdl_gui.formats.annotations import WouldOverwrite

        out, format, overwrite = self
        try:
            with progress_bar() as progress:
                return library.export(
                    out,
                    format,
                    results,
                    label=label,
                    outlines=outlines,
                    overwrite=overwrite,
                    progress=progress,
                )
        except WouldOverwrite as clash:
            terminal.require_free(clash.path, False)
            return self._replace(overwrite=True).write(library, results, label, outlines)


def destination_of(out: Path, format: str | None, overwrite: bool) -> Destination:
    """Refuses what can be told now, before work that may take minutes."""
    if not format and out.suffix.lower() not in (".npz", ".csv", ".html"):
        raise InputError(f"Say with --format how to write {out}: {', '.join(EXPORTS)}.")
    format = checked_export((format or out.suffix[1:]).lower())
    if format in FILE_SUFFIXES and out.is_file():
        terminal.require_free(out, overwrite)
        overwrite = True
    return Destination(out, format, overwrite)
