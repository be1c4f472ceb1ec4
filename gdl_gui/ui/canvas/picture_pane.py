"""Joins the canvas to the library and the search."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QSlider, QVBoxLayout, QWidget

from gdl_gui.descriptors.matching import Sweep
from gdl_gui.finding.hits import Hit
from gdl_gui.formats.rendering import Display
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Region
from gdl_gui.ui.canvas.canvas import Canvas, Outline
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs, theme
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption, confidence_text

_HINT = "Drag a box round something to find more like it"


class PicturePane(QWidget):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self._saved: list[Region] = []
        self._outside_boxes: list[Box] = []
        self._selected_box: Box | None = None
        self._heated: tuple[object, object] = (None, None)
        self.canvas, self._title = Canvas(), Caption(elide=Qt.TextElideMode.ElideLeft)
        self.heat = having(
            QCheckBox("Heat map"), toolTip="Show how like the query each place of this picture is (H)"
        )
        self.opacity = having(
            QSlider(Qt.Orientation.Horizontal),
            minimum=10,
            maximum=100,
            value=60,
            maximumWidth=80,
            enabled=False,
        )
        self.opacity.setAccessibleName("Heat map opacity")
        self.opacity.setToolTip("Heat map opacity")
        bar = QHBoxLayout()
        bar.addWidget(self._title, 1)
        bar.addWidget(self.heat)
        bar.addWidget(self.opacity)
        layout = having(QVBoxLayout(self), spacing=2)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.addLayout(bar)
        layout.addWidget(self.canvas, 1)
        if session.library.state.holds_matrices:
            self.heat.hide()
            self.opacity.hide()
        self.canvas.drawn.connect(self.draw)
        self.canvas.clicked.connect(self._click)
        self.canvas.reshaped.connect(self._reshape)
        self.heat.toggled.connect(self.opacity.setEnabled)
        self.opacity.valueChanged.connect(self._set_opacity)
        session.picture_changed.connect(self._show_picture)
        finder.selection_changed.connect(self._reveal)
        for signal in (session.editor.saved, session.contents_changed):
            signal.connect(self._load_boxes)
        finder.state_changed.connect(self._outline)
        for signal in (self.heat.toggled, finder.query_changed, session.picture_changed):
            signal.connect(self._update_heat)

    @property
    def active_region(self) -> Region | None:
        """The box with handles, as it is saved or as it was found."""
        found = [one for one in (*self._saved, self._finder.selected) if one and self._is_here(one)]
        return next((one for one in found if one.box == self.canvas.active), None)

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
        if (region := self.active_region) in self._saved and region and not region.image.is_matrix:
            self.canvas.active = None
            self._session.editor.edit("Delete a box", [Edit.deleting(region)])
        elif self.canvas.is_editable:
            self._session.noted.emit("Click a saved box first: only those can be deleted.")

    def edit_display(self) -> None:
        shown, channel = self.canvas.display, QComboBox()
        black, white = (
            having(
                QSlider(Qt.Orientation.Horizontal), maximum=1000, value=round(1000 * level), minimumWidth=260
            )
            for level in (shown.black, shown.white)
        )
        count = self.canvas.picture.channels if self.canvas.picture else 0
        channel.addItems(["All", *(f"Channel {number + 1}" for number in range(count))])
        channel.setCurrentIndex(0 if shown.channel is None else min(shown.channel + 1, channel.count() - 1))

        def apply() -> None:
            index = channel.currentIndex()
            self.canvas.set_display(
                Display(black.value() / 1000, white.value() / 1000, index - 1 if index else None)
            )

        for signal in (black.valueChanged, white.valueChanged, channel.currentIndexChanged):
            signal.connect(apply)
        dialogs.show_form(
            self, "Contrast and channels", {"Black level": black, "White level": white, "Show": channel}
        )

    def _is_here(self, region: Region) -> bool:
        return self._session.image is not None and region.image.id == self._session.image.id

    def _search(self, box: Box, add: bool) -> None:
        self._finder.search_box(box, add)
        self.canvas.active = box
        self._outline()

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

    def _show_picture(self) -> None:
        image, picture, canvas = self._session.image, self._session.picture, self.canvas
        canvas.abandon_gesture()
        canvas.set_picture(picture)
        canvas.active, self._outside_boxes = None, []
        canvas.is_editable = not self._session.library.state.holds_matrices
        size = f"  ·  {picture.width}×{picture.height}" if picture else ""
        self._title.setText(f" {image.title if image else 'A picture from outside the library'}{size}")
        self._load_boxes()
        self._reveal()

    def _reveal(self) -> None:
        region = self._finder.selected
        if region and self._is_here(region) and self.canvas.picture:
            self.canvas.active = None if region.box == region.image.whole else region.box
            self.canvas.reveal(QRectF(*region.box))
        elif self._selected_box == self.canvas.active:
            self.canvas.active = None
        self._selected_box = region.box if region else None
        self._outline()

    def _load_boxes(self) -> None:
        session = self._session
        self._saved = session.library.boxes.on(session.image) if session.image else []
        if session.image and self.active_region is None:
            self.canvas.active = None
        waiting = session.image or session.jobs.active("index") or session.jobs.active("picture")
        self.canvas.message = session.picture_problem or (
            "Loading…" if waiting else "No readable pictures here. Try File → Add a folder."
        )
        self._outline()

    def _outline(self) -> None:
        finder, canvas = self._finder, self.canvas
        asked = [one.box for one in (finder.query.origins if finder.query else ()) if self._is_here(one)]
        outlines = {
            one.box: Outline(one.box, theme.label_colour(one.label), one.label, 1, one) for one in self._saved
        }
        marks = {
            one.region.id: one.relevant for one in (finder.query.marks if finder.query else ()) if one.region
        }
        hits = self._hits_here()
        for rank, hit in hits:
            outlines[hit.region.box] = _outline_of(
                hit, rank, outlines.get(hit.region.box), marks.get(hit.region.id), finder.selected
            )
        # A newer stage may lack the selection, which keys still act on.
        if (selected := finder.selected) and selected.box == canvas.active and self._is_here(selected):
            outlines.setdefault(selected.box, Outline(selected.box, theme.NEUTRAL, "", 2, None))
        # In a crowd, the tag would hide the query's neighbour.
        tag = "" if len(hits) > 1 and hits[0][1].confidence is not None else "query"
        for box in (*asked, *self._outside_boxes):
            known = outlines.pop(box, None)
            label = known.subject.label if known and isinstance(known.subject, Region) else ""
            outlines[box] = Outline(box, theme.QUERY, f"{tag} {label}".strip(), 2.5, box)
        canvas.outlines = list(outlines.values()) if canvas.is_editable else []
        canvas.hint = _HINT if canvas.is_editable and not finder.query else ""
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

    def _set_opacity(self, percent: int) -> None:
        self.canvas.heat.opacity = percent / 100
        self.canvas.update()

    def _update_heat(self) -> None:
        query, picture, session = self._finder.query, self._session.picture, self._session
        wanted = (
            (query.examples, picture)
            if self.heat.isChecked() and query and self.canvas.is_editable
            else (None, None)
        )
        if wanted[0] is self._heated[0] and wanted[1] is self._heated[1]:
            return
        self._heated = wanted
        session.jobs.cancel("heat")
        self.canvas.heat.clear()
        self.canvas.update()
        if query and picture and wanted[0]:
            session.jobs.start(
                "heat",
                lambda job: session.library.queries.heat(query, picture, job),
                self._show_heat,
                session.noted.emit,
            )

    def _show_heat(self, grid: Sweep) -> None:
        """The scale starts at the best result anywhere, so a picture with nothing like it stays dark."""
        distances = [hit.distance for hit in self._finder.results or () if hit.confidence != 1]
        distances = distances or [grid.values.min()]
        far = max(float(np.median(grid.values)), 1.5 * min(distances))
        near = min(*distances, float(np.percentile(grid.values, 1)))
        self.canvas.heat.show(grid, grid.values, far, near, "distance to the query")
        self.canvas.update()


def _outline_of(
    hit: Hit, rank: int, saved: Outline | None, mark: bool | None, selected: Region | None
) -> Outline:
    """Detections may be hundreds, so only the selected one is tagged with its confidence."""
    is_selected = selected is not None and hit.region.id == selected.id
    label, colour, tag = saved.caption if saved else "", theme.HIT, str(rank)
    if hit.confidence is not None:
        tag = confidence_text(hit.confidence) * is_selected
        colour = theme.label_colour(label) if label else colour
    if mark is not None:
        colour = theme.GOOD if mark else theme.BAD
    caption, subject = f"{tag} {label}".strip(), saved.subject if saved else hit
    return Outline(hit.region.box, colour, caption, 3 if is_selected else 1.5, subject)
