import numpy as np
from PySide6.QtWidgets import QPushButton

from gdl_gui.labelling.metric_learning import pair_changes, verdict
from gdl_gui.learning.supervised import LearningReport
from gdl_gui.spd.divergences import MEASURES
from gdl_gui.ui.inspect.layouts import column, headline, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.table import Table

Rows = list[tuple[str, str]]
_PAIR_HEADINGS = {
    "Weight": "How much more, or less, the learned metric makes of it.",
    "Feature pair": "Those that gained and lost most.",
}
_MEASURE_HEADINGS = {
    "Measure": "A way to compare two matrices.",
    "To the result": "From the query to the selection, or else to the best result.",
}


class MetricPanel(Panel):
    title = "Metric"
    purpose = "What marks and labels have taught the search."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.button, self.summary = QPushButton("Learn from labels"), headline()
        self.pairs = Table("Feature pairs", _PAIR_HEADINGS)
        self.measures = Table("Distances", _MEASURE_HEADINGS)
        self._verdict = ""
        tables = line(self.pairs, self.measures, shares=(4, 3))
        self.row.addLayout(column(line(self.summary, self.button, stretched=0), tables))
        self.button.clicked.connect(self.learn)
        session.models_changed.connect(lambda: self._tell(""))
        self.depends_on(session.models_changed, finder.results_changed, finder.selection_changed)

    def learn(self) -> None:
        session = self.session

        def work(job: Job) -> LearningReport:
            return session.library.learn_metric(progress=job)

        session.editor.when_saved(
            lambda: session.jobs.start("work", work, self._finish, title="Learning from labels")
        )

    def refresh(self) -> None:
        names, query, compared = self.session.library.state.row_names, self.query, self.compared_subject()
        metric = (query.metric if query else None) or (
            self.session.contents.metric if self.searchable else None
        )
        ranked = (
            "a search by distance, but not detections"
            if self.finder.scheduler.is_detecting
            else "the results"
        )
        state = (
            f"A learned metric ranks {ranked}."
            if metric
            else "Label some matrices, then learn."
            if self.session.library.state.holds_matrices
            else "Label some boxes, or sort pictures into sub-folders, then learn."
        )
        self.summary.setText(self._verdict or state)

        def work(_: Job) -> tuple[Rows, Rows]:
            pairs = (
                [(f"×{factor:.2f}", pair) for pair, factor in pair_changes(metric, names)] if metric else []
            )
            if not query or not compared:
                return pairs, []
            factors = np.array([compared.factor()])
            return pairs, [
                (name, f"{measure(query.factor, factors)[0]:.4g}") for name, measure in MEASURES.items()
            ]

        self.compute(work, self._show)

    def _show(self, tables: tuple[Rows, Rows]) -> None:
        pairs, measures = tables
        self.pairs.fill(pairs or [("", "No metric has been learned.")])
        self.measures.fill(measures or [("Search first.", "")])

    def _finish(self, report: LearningReport) -> None:
        # After the new metric has been read, since any change of metric takes the verdict away.
        self.session.refresh(lambda: self._tell(verdict(report)))

    def _tell(self, text: str) -> None:
        self._verdict = text
        self.invalidate()
