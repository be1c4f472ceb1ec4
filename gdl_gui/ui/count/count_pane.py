"""The right-hand side of the Count workspace."""

from PySide6.QtWidgets import QTabWidget

from gdl_gui.ui.count.review import ReviewPanel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session


class CountPane(QTabWidget):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self.setDocumentMode(True)
        self.review = ReviewPanel(session, finder)
        self.setTabToolTip(self.addTab(self.review, self.review.title), self.review.purpose)
