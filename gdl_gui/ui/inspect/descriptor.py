from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QSlider

from gdl_gui.api import Library
from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.filtered import FilteredDescriptor
from gdl_gui.inspection.channels import feature_planes, stretched
from gdl_gui.inspection.reconstruction import Reconstruction, reconstruction
from gdl_gui.regions.records import Region
from gdl_gui.ui.canvas.heat import coloured
from gdl_gui.ui.inspect.layouts import column, headline, line
from gdl_gui.ui.inspect.matrix_plot import MatrixPlot
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import TERMS, Caption, tooltip

_CHANNEL_SIDE = 44


class DescriptorPanel(Panel):
    title = "Matrix"
    purpose = "The matrix itself, and how its atoms rebuild it."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._shown: Reconstruction | None = None
        self._names: Sequence[str] = ()
        self.heading, self.progress = headline(), Caption(TERMS["atom"])
        self.channels = having(
            QListWidget(),
            accessibleName="Feature channels",
            viewMode=QListWidget.ViewMode.IconMode,
            movement=QListWidget.Movement.Static,
            resizeMode=QListWidget.ResizeMode.Adjust,
            iconSize=QSize(_CHANNEL_SIDE, _CHANNEL_SIDE),
            wordWrap=True,
            gridSize=QSize(
                self.fontMetrics().horizontalAdvance("fine horizontal") + 14,
                _CHANNEL_SIDE + 2 * self.fontMetrics().height() + 6,
            ),
        )
        self.whitened = having(
            QCheckBox("Whitened"),
            checked=True,
            toolTip="Relative to the library's mean, as it is coded. Off: scaled to a diagonal of 1.",
        )
        self.atoms = having(
            QSlider(Qt.Orientation.Horizontal),
            accessibleName="Atoms switched on",
            toolTip="Switch the atoms on one by one, heaviest first",
            pageStep=1,
            tickPosition=QSlider.TickPosition.TicksBelow,
        )
        self.plot = MatrixPlot("The matrix, its reconstruction and the residual", "")
        controls = line(self.progress, self.atoms, self.whitened, shares=(3, 2, 0))
        self.row.addLayout(column(self.heading, self.channels, self.plot, controls, shares=(0, 1, 2, 0)))
        self.atoms.valueChanged.connect(self._draw)
        self.depends_on(
            finder.query_changed, finder.selection_changed, session.models_changed, self.whitened.toggled
        )

    def refresh(self) -> None:
        if (subject := self.selected_subject() or self.query_subject()) is None:
            self.advise("Search, or select something, to see its matrix.")
            return
        library, table, whitened = self.session.library, self.hash_table, self.whitened.isChecked()
        names = library.state.row_names
        label = self.session.library.boxes.under(subject.region) if subject.region else None
        name = subject.name + (f", labelled “{label.label}”," if label and label.label else "")

        def work(_: Job) -> tuple[Reconstruction, list[QImage] | str]:
            rebuilt = reconstruction(subject.factor(), table.dictionary if table else None, whitened)
            return rebuilt, _channel_pictures(library, subject.region)

        self.compute(work, lambda made: self._show(name, names, *made))

    def _show(
        self, name: str, names: Sequence[str], rebuilt: Reconstruction, pictures: list[QImage] | str
    ) -> None:
        self._shown, self._names = rebuilt, names
        self.channels.clear()
        self.channels.setHidden(isinstance(pictures, str))
        if isinstance(pictures, str):
            self.heading.setText(f"The {name} is a {len(names)}×{len(names)} matrix. {pictures}".strip())
        else:
            self.heading.setText(f"The {name} is described by how these features vary together.")
            for feature, picture in zip(names, pictures, strict=False):
                item = QListWidgetItem(QIcon(QPixmap.fromImage(picture)), feature, self.channels)
                item.setToolTip(tooltip(feature, "Dark is its least value in the box, yellow its greatest."))
        self.atoms.setMaximum(len(rebuilt.atoms))
        self.atoms.setValue(len(rebuilt.atoms))
        self._draw()

    def _draw(self) -> None:
        if (shown := self._shown) is None:
            return
        count, side, names = self.atoms.value(), len(shown.matrix), self._names
        built, gap = shown.built_from(count), np.full((side, 1), np.nan)
        values = np.hstack([shown.matrix, gap, built, gap, shown.matrix - built])
        # β shrinks a reconstruction, at 40×40 so far that it would look blank on the matrix's scale.
        limit, whole = np.abs(shown.matrix).max(), np.abs(shown.built_from(len(shown.atoms))).max()
        gain = int(limit / whole) if 0 < whole < limit / 3 else 1
        gains = np.repeat([1, gain, 1], side + 1)[:-1]
        self.plot.show_values(values, limit, names, lambda at: names[at % (side + 1)], gains)
        titles = enumerate(("matrix", "rebuilt" + f" ×{gain}" * (gain > 1), "residual"))
        self.plot.area.getAxis("bottom").setTicks(
            [[(n * (side + 1) + (side - 1) / 2, text) for n, text in titles]]
        )
        last = f" (last: {shown.atoms[count - 1]})" if count else ""
        self.progress.setText(
            f"{count} of {len(shown.atoms)} atoms{last}, {shown.error(count):.0%} left over"
            if len(shown.atoms)
            else "No atoms: is there a dictionary yet?"
        )


def _channel_pictures(library: Library, region: Region | None) -> list[QImage] | str:
    """Or a sentence on why there are none."""
    if library.state.holds_matrices:
        return ""
    if not isinstance(descriptor := library.state.descriptor, FilteredDescriptor):
        return "Its rows come from a network, and mean nothing one by one."
    if region is None:
        return "Channels are shown for a single box of the library. Select a result."
    try:
        planes = feature_planes(descriptor, library.pictures.read(region.image), region.box)
    except InputError as error:
        return str(error)
    return [coloured(stretched(plane, 2 * _CHANNEL_SIDE)) for plane in planes]
