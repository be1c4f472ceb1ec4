from gdl_gui.library.records import Region
from gdl_gui.ui.finder import Finder
from gdl_gui.ui.picture_pane import PicturePane
from gdl_gui.ui.results_grid import ResultsGrid
from gdl_gui.ui.session import Session


def selection(session: Session, finder: Finder, pane: PicturePane, grid: ResultsGrid) -> list[Region]:
    """The selected results, or else the region selected in a panel, or else the box with handles."""
    if hits := grid.selected_hits():
        return [hit.region for hit in hits]
    if region := finder.selected or pane.active_region:
        return [region]
    session.noted.emit("Select results, or a box, first.")
    return []
