import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from gdl_gui.ui import theme
from gdl_gui.ui.finder import Finder
from gdl_gui.ui.jobs import Job
from gdl_gui.ui.panels.panel import Panel
from gdl_gui.ui.panels.plot import Plot
from gdl_gui.ui.session import Session


class CodePanel(Panel):
    title, purpose = "Code", "How much of each atom the query and the selected result are built from."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.plot = Plot("Sparse codes", "atom", "coefficient")
        self.plot.legend()
        self.row.addWidget(self.plot)
        self.depends_on(finder.results_changed, finder.selection_changed, session.models_changed)

    def refresh(self) -> None:
        dictionary, results = self.session.contents.dictionary, self.finder.results
        if results is None or dictionary is None or results.query.descriptor != dictionary.descriptor:
            self.advise("The query's sparse code appears here once you search and the dictionary is trained.")
            return
        compared = self.finder.compared_region

        def work(_: Job) -> np.ndarray:
            return dictionary.coefficients(
                np.array(
                    [results.query.factor, *map(self.session.store.factor, [compared] if compared else [])]
                )
            )

        self.compute(work, lambda codes: self._show(codes, dictionary.epsilon))

    def _show(self, codes: np.ndarray, epsilon: float) -> None:
        atoms = np.flatnonzero(codes.any(axis=0))
        self.plot.area.clear()
        names = ("query", "selected result" if self.finder.selected else "best result")
        for code, shift, colour, name in zip(
            codes, (-0.2, 0.2), (theme.QUERY, theme.HIT), names, strict=False
        ):
            self.plot.bars(np.arange(len(atoms)) + shift, code[atoms], colour, name=name)
        self.plot.area.addItem(
            pg.InfiniteLine(epsilon, angle=0, pen=pg.mkPen(theme.NEUTRAL, style=Qt.PenStyle.DashLine))
        )
        self.plot.name_positions("bottom", [str(atom) for atom in atoms])
        self.plot.area.setYRange(0, 1.3 * max(codes.max(), epsilon))
