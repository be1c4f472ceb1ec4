import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from gdl_gui.api import Snapshot
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.inspection.bucket_tree import others_than
from gdl_gui.inspection.reconstruction import CodePreview, preview_codes
from gdl_gui.ui.inspect.dial import Dial
from gdl_gui.ui.inspect.layouts import column, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import TERMS, Caption, tuple_text

_MOST_NAMED_ATOMS = 30
_SERIES = {"query": theme.QUERY, "result": theme.HIT}


class SparsityPanel(Panel):
    title, purpose = "β and ε", "The coefficients, and what other values would make of them."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._dictionary: Dictionary | None = None
        self.plot = Plot("Sparse codes", "atom (solid: in both tuples)", "coefficient")
        self.plot.legend()
        self._colours = self.plot.add_bars(theme.NEUTRAL, 0.8)
        self.bars = [self.plot.add_bars(colour, 0.38, name) for name, colour in _SERIES.items()]
        self.threshold = pg.InfiniteLine(
            angle=0,
            movable=True,
            bounds=(0, 1),
            pen=pg.mkPen(theme.NEUTRAL, style=Qt.PenStyle.DashLine, width=1.5),
            hoverPen=pg.mkPen(theme.BAD, width=2),
            label="ε",
            labelOpts={"position": 0.02, "color": theme.NEUTRAL},
        )
        self.plot.area.addItem(self.threshold, ignoreBounds=True)
        self.beta, self.epsilon = Dial("β", TERMS["beta"], 1.5), Dial("ε", TERMS["epsilon"], 2.7)
        self.reset = having(QToolButton(), text="Reset", toolTip="Back to the dictionary's own β and ε")
        self.tuples, self.bucket = Caption(TERMS["tuple"]), Caption(TERMS["bucket"])
        self.members = RegionCards(session, finder, "The previewed bucket's members", height=64)
        self.adopt = having(
            QToolButton(), text="Use for the library", toolTip="Code everything again with these"
        )
        dials = column(line(self.beta.label, self.beta), line(self.epsilon.label, self.epsilon))
        controls = line(dials, self.reset, self.adopt, stretched=0)
        self.row.addLayout(
            column(self.plot, controls, self.tuples, self.bucket, self.members, shares=(5, 0, 0, 0, 2))
        )
        self.adopt.clicked.connect(lambda: self.recode(self.beta.amount, self.epsilon.amount))
        self.reset.clicked.connect(self._reset)
        self.threshold.sigDragged.connect(lambda: self.epsilon.set_amount(self.threshold.value() ** 2))
        self.depends_on(finder.results_changed, finder.selection_changed, session.models_changed)
        self.depends_on(self.beta.valueChanged, self.epsilon.valueChanged)

    def refresh(self) -> None:
        searchable, table, query = self.searchable, self.hash_table, self.query_subject()
        if not searchable or not table or not query:
            self.advise("The query's sparse code appears here once you search and the dictionary is trained.")
            return
        if table.dictionary is not self._dictionary:
            self._dictionary = table.dictionary
            self._reset()
        subjects = [query, *filter(None, [self.compared_subject()])]
        snapshot, beta, epsilon = searchable.snapshot, self.beta.amount, self.epsilon.amount
        self.reset.setEnabled((beta, epsilon) != (table.dictionary.beta, table.dictionary.epsilon))
        self.adopt.setEnabled(self.reset.isEnabled() and not self.session.library.state.is_read_only)

        def work(_: Job) -> CodePreview:
            factors = np.array([one.factor() for one in subjects])
            return preview_codes(
                snapshot, table, others_than(snapshot, query.origins), factors, beta, epsilon
            )

        self.compute(work, lambda made: self._show(snapshot, made, epsilon, [one.name for one in subjects]))

    def _reset(self) -> None:
        if self._dictionary:
            self.beta.reset(self._dictionary.beta)
            self.epsilon.reset(self._dictionary.epsilon)

    def _show(self, snapshot: Snapshot, preview: CodePreview, epsilon: float, names: list[str]) -> None:
        codes = preview.coefficients
        self._draw(codes, epsilon)
        self.tuples.setText(
            "\n".join(
                f"{name.capitalize()} {tuple_text(np.flatnonzero(code > epsilon).tolist())}"
                for name, code in zip(names, codes, strict=True)
            )
        )
        verb = "would hold" if self.reset.isEnabled() else "holds"
        self.bucket.setText(
            f"The query's exact bucket {verb} {len(preview.bucket):,} of {preview.recoded:,} others nearby."
        )
        self.members.show_rows(snapshot, preview.bucket, placeholder="Raise β or ε for a fuller bucket.")

    def _draw(self, codes: np.ndarray, epsilon: float) -> None:
        codes = np.vstack([codes, np.zeros((2 - len(codes), codes.shape[1]))])
        atoms = np.flatnonzero(codes.any(axis=0)) if codes.any() else np.arange(1)
        shared = np.minimum(*codes[:, atoms]) > epsilon
        for bars, code, shift, colour in zip(self.bars, codes, (-0.2, 0.2), _SERIES.values(), strict=True):
            faint = pg.mkBrush(colour.red(), colour.green(), colour.blue(), 45)
            bars.setOpts(
                x=np.arange(len(atoms)) + shift,
                height=np.sqrt(code[atoms]),
                pen=colour,
                brushes=[colour if is_shared else faint for is_shared in shared],
            )
        step = math.ceil(len(atoms) / _MOST_NAMED_ATOMS)
        named = atoms if codes.any() else ()
        self.plot.name_positions("bottom", [str(atom) * (n % step == 0) for n, atom in enumerate(named)])
        if not self.threshold.moving:
            # The scale is a square root, which keeps ε and the smallest coefficients in sight.
            self.threshold.setValue(math.sqrt(epsilon))
            top = 1.3 * math.sqrt(max(codes.max(), epsilon, 1e-4))
            ticks = [float(f"{(share * top) ** 2:.1g}") for share in (0, 0.2, 0.45, 0.75)]
            self.plot.area.getAxis("left").setTicks([[(math.sqrt(tick), f"{tick:g}") for tick in ticks]])
            self.plot.area.setRange(xRange=(-1, len(atoms) - 0.4), yRange=(-0.05 * top, top), padding=0)
        # A strip of each atom's own colour, under its bars.
        self._colours.setOpts(
            x=np.arange(len(atoms)),
            height=np.full(len(atoms), self.plot.area.viewRange()[1][0]),
            brushes=list(map(theme.atom_colour, atoms.tolist())),
        )
