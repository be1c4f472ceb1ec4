from collections.abc import Sequence

import numpy as np

from gdl_gui.inspection.comparing import IDENTICAL
from gdl_gui.inspection.explaining import Explanation, explain_distance
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.layouts import column, headline
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.table import Table

_HEADINGS = {
    "Term": "One generalised eigenvalue λ of the two matrices.",
    "Share": "Its (log λ)² as a share of the squared distance.",
    "It has": "How much it varies in this mix of features, against the query.",
    "Mostly of": "The main features of the mix, largest first. A minus sets one against another.",
}


class EigenvaluePanel(Panel):
    title = "Eigenvalues"
    purpose = "The geodesic distance, term by term."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        self._book = book
        self.plot = Plot("Terms of the squared distance", "eigenvalue λ, by effect", "(log λ)²")
        self.plot.legend(columns=1)
        self.more = self.plot.add_bars(theme.HIT, 0.8, "result has more")
        self.less = self.plot.add_bars(theme.QUERY, 0.8, "result has less")
        self.summary, self.terms = headline(), Table("Terms", _HEADINGS)
        self.row.addLayout(column(self.summary, self.plot, self.terms, shares=(0, 1, 1)))
        self.depends_on(finder.results_changed, finder.selection_changed)

    def refresh(self) -> None:
        query, other = self.query_subject(), self.compared_subject()
        if not query or not other:
            self.advise("Search, then select a result, to see where it differs from the query.")
            return
        names = self.session.library.state.row_names
        self.compute(
            lambda _: explain_distance(query.factor(), other.factor()),
            lambda explanation: self._show(explanation, other.name, names),
        )

    def _show(self, explanation: Explanation, name: str, names: Sequence[str]) -> None:
        logs, shares = explanation.logs, explanation.shares
        if explanation.distance < IDENTICAL:
            self.advise(f"The {name} has the same matrix as the query. Select another.")
            return
        for bars, sign in ((self.more, 1), (self.less, -1)):
            bars.setOpts(x=np.arange(len(logs)) + 1, height=logs**2 * (sign * logs > 0))
        self.plot.area.setYRange(0, 1.3 * logs[0] ** 2, padding=0)
        self.plot.area.getAxis("bottom").setTickSpacing(levels=[(len(logs) // 12 + 1, 0)])
        half = int(np.searchsorted(np.cumsum(shares), 0.5)) + 1
        self.summary.setText(
            f"The {name} is at distance {explanation.distance:.3f}. Its square has a term for each mix of "
            f"features in which the two can differ, and {half} of the {len(logs)} make up half of it."
        )
        # Rows that come from a network have names that would explain nothing.
        columns = len(_HEADINGS) - (not self._book.has_named_rows)
        rows = [
            (n + 1, f"{shares[n]:.0%}", *explanation.in_words(n, names))[:columns] for n in range(len(logs))
        ]
        self.terms.fill(rows, dict(list(_HEADINGS.items())[:columns]))
