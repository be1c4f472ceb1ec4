"""A pyqtgraph plot that follows the theme, has labelled axes, and can be saved."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent
from PySide6.QtGui import QColor, QContextMenuEvent
from PySide6.QtWidgets import QMenu

from gdl_gui.base.errors import InputError
from gdl_gui.ui import dialogs
from gdl_gui.ui.actions import add_choice


class Plot(pg.GraphicsView):
    """`area` is its pyqtgraph PlotItem. Titles and axis labels are read as HTML, so never put users' text there."""

    def __init__(self, name: str, across: str, up: str) -> None:
        super().__init__()
        self.setAntialiasing(True)
        self.setAccessibleName(name)
        self.setMinimumSize(120, 90)
        self.area = pg.PlotItem(enableMenu=False)
        self.setCentralItem(self.area)
        self.area.hideButtons()
        self.area.layout.setContentsMargins(2, 8, 6, 0)
        self.area.setMouseEnabled(False, False)
        for side, text in (("bottom", across), ("left", up)):
            self.area.setLabel(side, text)
            self.area.getAxis(side).enableAutoSIPrefix(False)
        self._follow_theme()

    def legend(self) -> pg.LegendItem:
        return self.area.addLegend(offset=(-4, 2), colCount=3, labelTextColor=self.palette().text().color())

    def name_positions(self, side: str, names: Sequence[str]) -> None:
        """Ticks 0, 1, 2… get these names, which are drawn as plain text."""
        self.area.getAxis(side).setTicks([list(enumerate(names))])

    def bars(
        self,
        positions: ArrayLike,
        heights: ArrayLike,
        colour: QColor,
        width: float = 0.4,
        name: str | None = None,
    ) -> None:
        self.area.addItem(
            pg.BarGraphItem(
                x=positions, height=heights, width=width, brush=colour, pen=pg.mkPen(None), name=name
            )
        )

    def save(self, path: Path) -> None:
        from pyqtgraph import exporters

        if path.suffix.lower() == ".svg":
            exporters.SVGExporter(self.scene()).export(str(path))
        else:
            picture = exporters.ImageExporter(self.scene())
            picture.parameters()["width"] *= 3
            if not picture.export(toBytes=True).save(str(path)):
                raise InputError(
                    f"Cannot write {path}; use a name ending in .png or .svg, in a folder you may write to."
                )

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        for suffix in ("png", "svg"):
            add_choice(
                menu,
                f"Save as {suffix.upper()}…",
                partial(dialogs.choose_target, self, "Save the plot", f"plot.{suffix}", self.save),
            )
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "area"):
            self._follow_theme()

    def _follow_theme(self) -> None:
        ink = self.palette().text().color()
        self.setBackground(self.palette().base().color())
        for side in ("bottom", "left"):
            self.area.getAxis(side).setPen(self.palette().placeholderText().color())
            self.area.getAxis(side).setTextPen(ink)
        if self.area.legend:
            self.area.legend.setLabelTextColor(ink)
            for _, label in self.area.legend.items:
                label.setText(label.text)
