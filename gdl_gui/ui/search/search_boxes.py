"""The search on the canvas: its query, its hits and the saved boxes, and what the mouse does to them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QRectF

from gdl_gui.finding.hits import Hit
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Region
from gdl_gui.ui.canvas.canvas import Canvas, Frame
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.text import EXCLUDED_HINT, confidence_text

_HINT = "Drag a box round something to find more like it"

_DRAWING_HINT = "Drawing only: drag a box, then label it with L, 0 or 1–9"


class SearchBoxes(QObject):
    def __init__(self, session: Session, finder: Finder, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._session, self._finder, self.canvas = session, finder, canvas
        self._saved: list[Region] = []
        self._outside_boxes: list[Box] = []
        self._selected_box: Box | None = None
        self._only_draws, self._shows_hits = False, True
        for signal, act in (
            (canvas.drawn, self.draw),
            (canvas.clicked, self._click),
            (canvas.reshaped, self._reshape),
        ):
            signal.connect(partial(self._if_searching, act))
        session.picture_changed.connect(self._follow_picture)
        finder.selection_changed.connect(self._reveal)
        for signal in (session.editor.saved, session.contents_changed, session.mode_changed):
            signal.connect(self._load_boxes)
        finder.state_changed.connect(self._draw_frames)

    @property
    def active_region(self) -> Region | None:
        """The box with handles, as it is saved or as it was found."""
        found = [one for one in (*self._saved, self._finder.selected) if one and self._is_here(one)]
        return next((one for one in found if one.box == self.canvas.active), None)

    def set_only_draws(self, only_draws: bool) -> None:
        """If so, drawing, moving or clicking a box leaves the search as it is."""
        self._only_draws = only_draws
        self._draw_frames()

    def set_shows_hits(self, shows_hits: bool) -> None:
        self._shows_hits = shows_hits
        self._draw_frames()

    def draw(self, box: Box, add: bool = False) -> None:
        if image := self._session.image:
            if all(one.box != box for one in self._saved) and not self._session.library.state.is_read_only:
                plan = partial(self._session.library.boxes.drawing, Region(image, box))
                self._session.editor.edit_many("Draw a box", 1, plan)
        else:
            self._outside_boxes = [*self._outside_boxes, box] if add else [box]
        self._search(box, add)

    def draw_in_the_middle(self) -> None:
        if (picture := self.canvas.picture) and self.canvas.is_editable:
            side = max(1, min(picture.width, picture.height) // 5)
            self.draw(Box((picture.width - side) // 2, (picture.height - side) // 2, side, side))
            self.canvas.setFocus()

    def search_whole(self) -> None:
        if picture := self.canvas.picture:
            self._finder.search_box(Box(0, 0, picture.width, picture.height))

    def delete_active(self) -> None:
        is_counting = self._session.mode is Mode.COUNT
        region = self._finder.selected if is_counting else self.active_region
        if region and not region.image.is_matrix and self._session.library.boxes.exactly_at(region):
            self.canvas.active = None
            self._session.editor.edit("Delete a box", [Edit.deleting(region)])
        elif self.canvas.is_editable:
            self._session.noted.emit("Click a saved box first: only those can be deleted.")

    def _if_searching(self, act: Callable[..., None], *arguments: object) -> None:
        if self._session.mode is not Mode.COUNT:
            act(*arguments)

    def _is_here(self, region: Region) -> bool:
        return self._session.image is not None and region.image.id == self._session.image.id

    def _search(self, box: Box, add: bool) -> None:
        if self._only_draws and self._session.image:
            self._finder.select(None)
        else:
            self._finder.search_box(box, add)
        self.canvas.active = box
        self._draw_frames()

    def _click(self, subject: Region | Hit | Box | None, add: bool) -> None:
        if isinstance(subject, Hit):
            # A key acts on the card, which may not be on show yet.
            if subject.confidence is not None:
                self._finder.stages.show_newest()
            self._finder.select(subject.region)
        elif subject is not None:
            self._search(subject.box if isinstance(subject, Region) else subject, add)
        else:
            self._finder.select(None)
            self.canvas.active = None
            self.canvas.update()

    def _reshape(self, box: Box) -> None:
        # The boxes on show may be out of date until then.
        if self._session.editor.is_saving:
            self._session.noted.emit("Labels are still being saved. Move the box when that has finished.")
            self.canvas.update()
            return
        if (region := self.active_region) is None:
            self.draw(box)
            return
        was_result = self._finder.selected is not None and self._finder.selected.id == region.id
        # A move that is refused leaves the box where it was.
        self.canvas.update()
        self._session.editor.edit("Move a box", self._session.library.boxes.moving(region, box))
        if was_result:
            self._finder.adjust(region, region._replace(box=box, source="drawn"))
        else:
            self._search(box, False)

    def _follow_picture(self) -> None:
        self._outside_boxes = []
        self._load_boxes()
        self._reveal()

    def _reveal(self) -> None:
        if self._session.mode is Mode.COUNT:
            return
        region = self._finder.selected
        if region and self._is_here(region) and self.canvas.picture:
            self.canvas.active = None if region.box == region.image.whole else region.box
            self.canvas.reveal(QRectF(*region.box))
        elif self._selected_box == self.canvas.active:
            self.canvas.active = None
        self._selected_box = region.box if region else None
        self._draw_frames()

    def _load_boxes(self) -> None:
        session = self._session
        if session.mode is Mode.COUNT:
            return
        self._saved = session.library.boxes.on(session.image) if session.image else []
        if session.image and self.active_region is None:
            self.canvas.active = None
        self._draw_frames()

    def _draw_frames(self) -> None:
        if self._session.mode is Mode.COUNT:
            return
        finder, canvas = self._finder, self.canvas
        asked = [one.box for one in (finder.query.origins if finder.query else ()) if self._is_here(one)]
        frames = {
            one.box: Frame(one.box, theme.label_colour(one.label), one.label, 2, one) for one in self._saved
        }
        marks = {
            one.region.id: one.relevant for one in (finder.query.marks if finder.query else ()) if one.region
        }
        hits = self._hits_here() if self._shows_hits else []
        for rank, hit in hits:
            frames[hit.region.box] = _frame_of(
                hit, rank, frames.get(hit.region.box), marks.get(hit.region.id), finder.selected
            )
        # A newer stage may lack the selection, which keys still act on.
        if (selected := finder.selected) and selected.box == canvas.active and self._is_here(selected):
            frames.setdefault(selected.box, Frame(selected.box, theme.NEUTRAL, "", 2, None))
        for box in (*asked, *self._outside_boxes):
            known = frames.pop(box, None)
            label = known.subject.label if known and isinstance(known.subject, Region) else ""
            frames[box] = Frame(box, theme.QUERY, label, 3, box)
        canvas.frames = list(frames.values()) if canvas.is_editable else []
        canvas.hint = (
            _DRAWING_HINT if self._only_draws else "" if finder.query else _HINT
        ) * canvas.is_editable
        if self._session.image and self._session.image.excluded:
            canvas.hint = EXCLUDED_HINT
        canvas.update()

    def _hits_here(self) -> list[tuple[int, Hit]]:
        """With their ranks. Detections are drawn as they come, even while their cards wait."""
        stages, image = self._finder.stages, self._session.image
        if not image or not (listing := stages.shown) or not (newest := stages.newest):
            return []
        if newest.results.are_detections and (
            image.id in newest.rows_by_image or not newest.results.is_partial
        ):
            listing = newest
        return [(row + 1, listing.results[row]) for row in listing.rows_by_image.get(image.id, ())]


def _frame_of(hit: Hit, rank: int, saved: Frame | None, mark: bool | None, selected: Region | None) -> Frame:
    is_selected = selected is not None and hit.region.id == selected.id
    label, colour, tag = saved.caption if saved else "", theme.HIT, str(rank)
    if hit.confidence is not None:
        tag = confidence_text(hit.confidence)
        colour = theme.label_colour(label) if label else colour
    if mark is not None:
        colour = theme.GOOD if mark else theme.BAD
    caption, subject = f"{tag} {label}".strip(), saved.subject if saved else hit
    return Frame(hit.region.box, colour, caption, 4 if is_selected else 2, subject)
