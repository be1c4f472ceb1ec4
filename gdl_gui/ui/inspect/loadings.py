from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.matrix_plot import MatrixPlot
from gdl_gui.ui.inspect.panel import NO_DICTIONARY, Panel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session


class LoadingsPanel(Panel):
    title, purpose = "Loadings", "The dictionary D. Each column is an atom; click one to see it."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        self._book, self.plot = book, MatrixPlot("The atoms' loadings", "atom")
        self.row.addWidget(self.plot)
        self.plot.column_clicked.connect(book.opened)
        self.depends_on(session.models_changed, session.indexed)

    def refresh(self) -> None:
        if not (table := self.hash_table):
            self.advise(NO_DICTIONARY)
            return
        atoms, names = table.dictionary.atoms, self.session.library.state.row_names
        self.reveal()
        self.plot.show_values(atoms, abs(atoms).max(), names, self._book.title)
