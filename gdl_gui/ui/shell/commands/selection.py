from PySide6.QtWidgets import QWidget

from gdl_gui.regions.records import Region
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.results_grid import ResultsGrid
from gdl_gui.ui.search.search_boxes import SearchBoxes
from gdl_gui.ui.shell.session import Session


def focused_cards(within: QWidget) -> RegionCards | None:
    """A panel's cards, if the keyboard is on them."""
    focused = within.window().focusWidget()
    return focused if isinstance(focused, RegionCards) and focused.isVisible() else None


def selection(session: Session, finder: Finder, boxes: SearchBoxes, grid: ResultsGrid) -> list[Region]:
    """The selected cards of the panel in use, or else of the results, or else the one region in hand."""
    if (cards := focused_cards(grid)) and (rows := cards.selected_rows()):
        return [cards.cards[row].region for row in rows]
    if grid.isVisible() and (hits := grid.selected_hits()):
        return [hit.region for hit in hits]
    if region := finder.selected or boxes.active_region:
        return [region]
    session.noted.emit(session.worded("Select results, or a box, first."))
    return []
