from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QPushButton, QSpinBox, QTreeWidget, QVBoxLayout

from gdl_gui.dictionary.coding import MAX_ATOMS
from gdl_gui.ui import dialogs, theme
from gdl_gui.ui.finder import Finder
from gdl_gui.ui.jobs import Job
from gdl_gui.ui.panels.panel import Panel
from gdl_gui.ui.panels.plot import Plot
from gdl_gui.ui.properties import having
from gdl_gui.ui.session import Session
from gdl_gui.ui.text import TERMS, PlainLabel
from gdl_gui.workflows.training import Training


class TrainingPanel(Panel):
    title, purpose = "Training", "Train the dictionary again, and watch it improve."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._job: Job | None = None
        self.summary, self.button = PlainLabel(wraps=True), QPushButton("Train a dictionary…")
        self.grid = having(QTreeWidget(), accessibleName="Cross-validation", visible=False)
        self.plot = Plot("Training objective", "iteration", "objective")
        self.plot.legend()
        self.curve = self.plot.area.plot(pen=pg.mkPen(theme.HIT), name="mini-batch")
        self._held_out = self.plot.area.plot(pen=pg.mkPen(theme.QUERY, width=2), name="held out")
        side = QVBoxLayout()
        side.addWidget(self.summary)
        side.addWidget(self.grid, 1)
        side.addWidget(self.button)
        self.row.addWidget(self.plot, 1)
        self.row.addLayout(side, 1)
        self.button.clicked.connect(self.ask)
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._follow)
        self.depends_on(session.models_changed)
        self._outcome = ""

    def refresh(self) -> None:
        self.reveal()
        dictionary = self.session.contents.dictionary
        self.summary.setText(
            f"In use: {dictionary or 'none yet; one is trained once indexing ends'}.\n{self._outcome}"
        )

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
        self._held_out.clear()
        self._tell("Training. The old dictionary stays in use until this is done.")
        self._timer.start()

    def _follow(self) -> None:
        if self._job and self.isVisible():
            objectives = self._job.objectives.copy()
            self.curve.setData(list(range(1, len(objectives) + 1)), objectives)
        if self._job not in self.session.jobs.active("train"):
            self._timer.stop()
            self._tell("Training was stopped, and the dictionary is as it was.")

    def _finish(self, training: Training) -> None:
        report = training.report
        self._timer.stop()
        self.curve.setData(list(range(1, report.iterations + 1)), report.batch_objectives)
        self._held_out.setData(*map(list, zip(*report.held_out_objectives, strict=True)))
        rows = [
            (
                t.n_atoms,
                f"{t.beta:g}",
                f"{t.epsilon:g}",
                f"{t.mean_tuple_size:.1f}",
                f"{t.accuracy:.3f}",
                f"{t.recall:.3f}",
            )
            for t in training.trials
        ]
        dialogs.fill_table(self.grid, ("Atoms", "β", "ε", "Tuple", "Accuracy", "Recall"), rows)
        self.grid.setVisible(bool(rows))
        self._tell(report.summary())
        self.session.refresh()

    def _tell(self, outcome: str) -> None:
        self._outcome = outcome
        self.invalidate()
