"""The button that leads to the query's bucket, and says how many others are in it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from gdl_gui.api import Searchable
from gdl_gui.finding.query import Query
from gdl_gui.inspection.bucket_tree import BucketTree, others_than
from gdl_gui.inspection.comparing import code_shares
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session

_LANE = "bucket size"


class BucketButton(QToolButton):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        # What the size on show, or the one being worked out, is of.
        self._sized: tuple[object, object] | None = None
        self.setText("Bucket")
        self.setToolTip("How many others share the query's heaviest atoms. Click to see them.")
        for signal in (finder.query_changed, session.contents_changed):
            signal.connect(self._follow)
        # Not at once: painting a thumbnail starts a job.
        session.jobs.changed.connect(self._follow, Qt.ConnectionType.QueuedConnection)

    def _follow(self) -> None:
        """It visits every code, so the search goes first."""
        jobs, query, searchable = self._session.jobs, self._finder.query, self._session.contents.searchable
        if self._session.is_closed or not query:
            return
        if self._sized and self._sized[0] is query.factors and self._sized[1] is searchable:
            return
        if not self._sized or self._sized[0] is not query.factors:
            self._sized = None
            jobs.cancel(_LANE)
            self._show(None)
        if searchable and not jobs.active("search"):
            self._sized = query.factors, searchable
            jobs.start(_LANE, lambda _: _size(searchable, query), self._show, supersedes=True)

    def _show(self, size: int | None) -> None:
        self.setText("Bucket" if size is None else f"Bucket: {size:,}")


def _size(searchable: Searchable, query: Query) -> int | None:
    """Of the deepest bucket that has company, which is where the tree opens."""
    snapshot, table = searchable.snapshot, searchable.searcher.table
    if not table or query.descriptor != snapshot.descriptor:
        return None
    tree = BucketTree(table.codes, others_than(snapshot, query.origins))
    path = tree.path(tuple(code_shares(table.dictionary, query.factor)))
    return next((len(branch.rows) for branch in reversed(path) if len(branch.rows)), 0)
