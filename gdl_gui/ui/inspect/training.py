from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QPushButton, QSpinBox

from gdl_gui.dictionary.coding import MAX_ATOMS
from gdl_gui.dictionary.learner import TrainingReport
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.indexing.training import TrainingOutcome
from gdl_gui.search.selection import Trial
from gdl_gui.ui.inspect.layouts import column, headline, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs, theme
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import TERMS

_HEADINGS = {
    "Atoms": "The size of the dictionary tried. The one in use is highlighted.",
    "β": TERMS["beta"],
    "ε": TERMS["epsilon"],
    "Tuple": "The mean number of atoms in a tuple.",
    "Acc.": "Accuracy: how often the first answer is within 4/3 of the true nearest's distance.",
    "Recall": "The share of the true nearest that were found.",
}
_NAMES_NOTE = (
    "New atoms will have no names. To have the present ones again, first choose Learn → Save the dictionary: "
    "their names come back when you load it."
)


class TrainingPanel(Panel):
    title, purpose = "Training", "Train the dictionary again, and watch it improve."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._job: Job | None = None
        self._outcome = ""
        self.summary, self.button = headline(), QPushButton("Train a dictionary…")
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.grid = Table("Cross-validation", _HEADINGS)
        self.plot = Plot("Training objective", "iteration", "objective")
        self.usage = Plot("Use of atoms", "iteration", "atoms")
        self.plot.setToolTip("Half the squared error of the reconstruction, plus β times its coefficients.")
        self.usage.setToolTip("On the held-out matrices: the atoms in any tuple, and in the mean tuple.")
        self.curve = _curve(self.plot, theme.HIT, 1, "training")
        self.held_out = _curve(self.plot, theme.QUERY, 2, "held out")
        self.in_use = _curve(self.usage, theme.GOOD, 2, "in use")
        self.tuple_size = _curve(self.usage, theme.BAD, 2, "tuple size")
        top, plots = line(self.summary, self.button, stretched=0), line(self.plot, self.usage, shares=(1, 1))
        self.row.addLayout(column(top, plots, self.grid, shares=(0, 2, 1)))
        self.button.clicked.connect(self.ask)
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._follow)
        self.depends_on(session.models_changed, session.indexed)

    def refresh(self) -> None:
        state, table = self.session.library.state, self.hash_table
        dictionary = table.dictionary if table else None
        self.compute(
            lambda _: dictionary and state.training_record(dictionary),
            lambda record: self._show(dictionary, record),
        )

    def _show(self, dictionary: Dictionary | None, record: tuple[TrainingReport, list[Trial]] | None) -> None:
        report, trials = record if record and not self._timer.isActive() else (TrainingReport(), [])
        history = report.summary() if record else "There is no record of its training." if dictionary else ""
        in_use = dictionary or "none yet; one is trained once indexing ends"
        self.summary.setText(f"In use: {in_use}.\n{self._outcome or history}")
        self.held_out.setData(*np.reshape(report.held_out_objectives, (-1, 2)).T)
        self._draw_objectives(report.batch_objectives, [value for _, value in report.held_out_objectives])
        iterations, sizes, used = np.reshape(report.held_out_usage, (-1, 3)).T
        self.tuple_size.setData(iterations, sizes)
        self.in_use.setData(iterations, used)
        self.usage.area.setYRange(0, 1.5 * used.max(initial=1), padding=0)
        chosen = dictionary and (dictionary.atom_count, dictionary.beta, dictionary.epsilon)
        tried = [(trial.n_atoms, trial.beta, trial.epsilon) for trial in trials]
        best = tried.index(chosen) if chosen in tried else 0
        self.grid.set_rows(len(trials), lambda number: _trial_row(trials[number]), best)
        self.grid.setVisible(bool(trials))

    def _draw_objectives(self, objectives: list[float], held_out: list[float]) -> None:
        self.curve.setData(np.arange(len(objectives)) + 1, np.array(objectives))
        if values := objectives + held_out:
            # The legend needs room above the curves.
            self.plot.area.setYRange(min(values), max(values) + 0.3 * (max(values) - min(values)))

    def ask(self) -> None:
        atoms = having(QSpinBox(), maximum=MAX_ATOMS, specialValueText="automatic", toolTip=TERMS["atom"])
        beta = having(
            QDoubleSpinBox(),
            decimals=4,
            maximum=0.9999,
            singleStep=0.01,
            specialValueText="automatic",
            toolTip=TERMS["beta"],
        )
        iterations = having(QSpinBox(), maximum=100_000, singleStep=50, specialValueText="until converged")
        validate = QCheckBox("Choose the size, β and ε by cross-validation (slower)")
        for field in (atoms, beta, iterations):
            validate.toggled.connect(field.setDisabled)

        def start() -> None:
            given = {
                "n_atoms": atoms.value() or None,
                "beta": beta.value() or None,
                "n_iter": iterations.value() or None,
            }
            self.train(**{"cross_validate": True} if validate.isChecked() else given)

        dialogs.show_form(
            self.window(),
            "Train a dictionary",
            {"Atoms": atoms, "β": beta, "Iterations": iterations, "": validate},
            start,
            _NAMES_NOTE if self.session.library.atoms.names() else "",
        )

    def train(self, **options: Any) -> None:
        library = self.session.library
        self._job = self.session.jobs.start(
            "train",
            lambda job: library.train(progress=job, **options),
            self._finish,
            title="Training",
            supersedes=True,
        )
        self._tell("Training. The old dictionary stays in use until this is done.")
        self._timer.start()

    def _follow(self) -> None:
        if self._job and self.isVisible():
            self._draw_objectives(self._job.objectives.copy(), [])
        if self._job not in self.session.jobs.active("train"):
            self._timer.stop()
            self._tell("Training was stopped, and the dictionary is as it was.")

    def _finish(self, _: TrainingOutcome) -> None:
        self._timer.stop()
        self._outcome = ""
        self.session.refresh(self.invalidate)

    def _tell(self, outcome: str) -> None:
        self._outcome = outcome
        self.invalidate()


def _curve(plot: Plot, colour: QColor, width: int, name: str) -> pg.PlotDataItem:
    plot.legend(columns=1)
    return plot.area.plot(pen=pg.mkPen(colour, width=width), name=name)


def _trial_row(trial: Trial) -> list[str]:
    return [
        format(value, style)
        for value, style in zip(trial, ("d", ".2g", "g", ".1f", ".2f", ".2f"), strict=True)
    ]
