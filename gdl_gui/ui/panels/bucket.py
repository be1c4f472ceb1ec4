from PySide6.QtCore import QSize
from PySide6.QtWidgets import QTreeWidget, QVBoxLayout

from gdl_gui.library.snapshot import Snapshot
from gdl_gui.ui.cards import Card, CardView, LazyCards
from gdl_gui.ui.dialogs import fill_table
from gdl_gui.ui.finder import Finder
from gdl_gui.ui.panels.panel import Panel
from gdl_gui.ui.properties import having
from gdl_gui.ui.session import Session
from gdl_gui.ui.text import TERMS, PlainLabel, tuple_text
from gdl_gui.workflows.buckets import BucketView, buckets_around


class BucketPanel(Panel):
    title, purpose = "Bucket", TERMS["bucket"]

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._buckets: list[BucketView] = []
        self._snapshot: Snapshot | None = None
        self.summary, self.table = PlainLabel(wraps=True), having(QTreeWidget(), accessibleName="Buckets")
        self.members = CardView(session.thumbnails, "The bucket's members", QSize(72, 56))
        right = QVBoxLayout()
        right.addWidget(self.summary)
        right.addWidget(self.members, 1)
        self.row.addWidget(self.table, 1)
        self.row.addLayout(right, 1)
        self.table.currentItemChanged.connect(self._show_members)
        self.members.picked.connect(finder.select)
        self.members.opened.connect(lambda region: finder.search_regions([region]))
        self.depends_on(finder.query_changed, session.models_changed, session.indexed)

    def refresh(self) -> None:
        query, contents = self.finder.query, self.session.contents
        if (
            not query
            or not contents.searchable
            or not contents.dictionary
            or query.descriptor != contents.dictionary.descriptor
        ):
            self.advise("The query's bucket appears here once you search and the dictionary is trained.")
            return
        searchable = contents.searchable
        self.compute(
            lambda _: buckets_around(searchable, query.factor),
            lambda views: self._show(searchable.snapshot, views),
        )

    def _show(self, snapshot: Snapshot, buckets: list[BucketView]) -> None:
        self._buckets = []
        rows = [
            (
                _difference(one),
                f"{len(one.rows):,}",
                f"{one.distances[0]:.3f}" if len(one.rows) else "",
                tuple_text(one.atoms),
            )
            for one in buckets
        ]
        fill_table(self.table, ("Differs by", "Members", "Nearest", "Tuple"), rows)
        self._snapshot, self._buckets = snapshot, buckets
        self.table.setCurrentItem(self.table.topLevelItem(int(len(buckets) > 1 and not len(buckets[0].rows))))  # type: ignore[arg-type]

    def _show_members(self) -> None:
        row, snapshot = self.table.currentIndex().row(), self._snapshot
        if snapshot is None or not 0 <= row < len(self._buckets):
            return
        own, bucket = self._buckets[0], self._buckets[row]
        state = f"holds {len(own.rows):,}." if len(own.rows) else "is empty, as it often is."
        self.summary.setText(
            f"The query's bucket {tuple_text(own.atoms)} {state}"
            + f" Below: the one at {_difference(bucket)}." * bool(row)
        )
        cards = LazyCards(
            len(bucket.rows), lambda n: Card(snapshot.region(bucket.rows[n]), f"d {bucket.distances[n]:.3f}")
        )
        self.members.set_cards(cards, "No indexed region has exactly this tuple. Choose a bucket near it.")


def _difference(bucket: BucketView) -> str:
    return (
        " ".join([*(f"+{atom}" for atom in bucket.added), *(f"−{atom}" for atom in bucket.lacking)])
        or "the query's"
    )
