"""Measuring and exporting: a part of `Library`."""

from pathlib import Path

from gdl_gui.api.indexing import Indexing
from gdl_gui.base.arguments import FUNCTION, PATH, TEXT, require, require_or_none
from gdl_gui.base.files import PathLike
from gdl_gui.base.progress import Progress, silent
from gdl_gui.exporting.export import Exported, export
from gdl_gui.exporting.selection import Exportable, selection_of
from gdl_gui.exporting.tables import Measurements, measurements_of


class Exporting(Indexing):
    def export(
        self,
        out: PathLike,
        format: str,
        results: Exportable = None,
        *,
        label: str = "match",
        outlines: bool | None = None,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> Exported:
        """Writes regions out, and returns how many.

        Whatever had to be left out or changed is in that number's `notes`, and is logged as a warning.

        out: a file or a folder, as the format needs.
        format: its name, such as "coco", "yolo", "csv" or "html".
        results: a count; a search's results, with its examples; or a list of hits. With none, all labelled
            regions; for npz, all.
        label: for hits that have none.
        outlines: whether regions that have no outline are given one, in formats that hold outlines. With
            None they are, except in COCO and GeoJSON of saved boxes or of a geodesic search.
        overwrite: whether files that exist may be replaced.
        """
        require(PATH, out=out)
        require(TEXT, format=format, label=label)
        if format == "npz" and results is None:
            self.catch_up(progress)
        out, format = Path(out).expanduser(), format.lower()
        return export(self.store, self.measuring, out, format, results, label, outlines, overwrite, progress)

    def measure(
        self,
        results: Exportable = None,
        *,
        unit: str | None = None,
        label: str = "match",
        progress: Progress = silent,
    ) -> Measurements:
        """A dictionary for each object: its picture, class, confidence, centre, size, shape and intensities.

        These are the rows of the export "objects". The names of the columns say the unit and the channel.

        results, label: as for `export`.
        unit: of lengths, such as "um". With none, that of most of the pictures.
        """
        require(TEXT, label=label)
        require_or_none(TEXT, unit=unit)
        require(FUNCTION, progress=progress)
        selection = selection_of(self.store, results, label)
        return measurements_of(self.store, self.measuring, selection, unit, progress)
