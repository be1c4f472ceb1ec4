"""The count on the canvas: its objects and their outlines, and what the mouse does to them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Signal

from gdl_gui.api import Library
from gdl_gui.base.errors import InputError
from gdl_gui.counting.count import Count
from gdl_gui.counting.objects import NO_CANDIDATES, CountedObject
from gdl_gui.regions.boxes import SAME_OBJECT, Box, intersection_over_union, same_place
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Image, Region
from gdl_gui.ui.canvas.canvas import Canvas, Frame
from gdl_gui.ui.canvas.objects import Shape
from gdl_gui.ui.count.corrector import Corrector
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs, theme
from gdl_gui.ui.widgets.text import EXCLUDED_HINT

_FIRST_HINT = "Drag a box round one of the things to count"


class CountBoxes(QObject):
    # The objects, their outlines or the selection.
    changed = Signal()

    def __init__(
        self, session: Session, finder: Finder, tally: Tally, corrector: Corrector, canvas: Canvas
    ) -> None:
        super().__init__(canvas)
        self._session, self._finder, self._tally, self._corrector = session, finder, tally, corrector
        self.canvas, self._layer = canvas, canvas.objects
        # Whose objects the layer has, and what their outlines are being made from.
        self._shown: tuple[Count, Image] | None = None
        self._outlined: tuple[object, ...] = ()
        self._is_selecting = self._is_reviewing = False
        for signal, act in (
            (canvas.tapped, self._tap),
            (canvas.drawn, self._draw),
            (canvas.lassoed, self._lasso),
            (canvas.reshaped, self._reshape),
        ):
            signal.connect(partial(self._if_counting, act))
        canvas.pointer_moved.connect(self._follow_pointer)
        for signal in (tally.changed, session.mode_changed, session.picture_changed):
            signal.connect(self._show_objects)
        for signal in (finder.selection_changed, session.picture_changed):
            signal.connect(self._reveal)

    @property
    def objects(self) -> list[CountedObject]:
        """Those on the canvas."""
        return self._shown[0].objects(self._shown[1]) if self._shown else []

    @property
    def selected(self) -> CountedObject | None:
        if not (region := self._finder.selected) or not self._is_here(region):
            return None
        rows = np.flatnonzero((self._layer.boxes == region.box).all(axis=1))
        return self._object(int(rows[0])) if len(rows) else None

    @property
    def in_hand(self) -> CountedObject | None:
        """What a key acts on: the object under the pointer, or else the selected one."""
        return self._object(self._layer.pointed) or self.selected

    def set_style(self, style: str) -> None:
        self._layer.set_style(style)
        self.set_hidden(False)

    def set_reviewing(self, is_reviewing: bool) -> None:
        if is_reviewing != self._is_reviewing:
            self._is_reviewing = is_reviewing
            self._show_objects()

    def set_hidden(self, is_hidden: bool) -> None:
        self._layer.is_hidden = is_hidden
        self._show_objects()

    def ask_class(self, prompt: str, value: str, then: Callable[[str], object]) -> None:
        offered = sorted({*self._tally.classes, *self._session.contents.labels})
        named = self._session.library.boxes.label_named
        dialogs.choose_text(
            self.canvas, prompt, value, offered, lambda name: name.strip() and then(named(name))
        )

    def _object(self, row: int | None) -> CountedObject | None:
        if row is None or not self._shown:
            return None
        count, image = self._shown
        return count.objects(image, slice(row, row + 1))[0]

    def _is_here(self, region: Region) -> bool:
        return self._session.image is not None and region.image.id == self._session.image.id

    def _if_counting(self, act: Callable[..., None], *arguments: object) -> None:
        if self._session.mode is not Mode.COUNT or not self._tally.count:
            return
        if not (image := self._session.image):
            self._session.noted.emit("Only the library's own pictures can be counted.")
        elif image.excluded:
            self._session.noted.emit(EXCLUDED_HINT)
        elif self._layer.is_hidden:
            # Nothing is corrected unseen.
            self.set_hidden(False)
        else:
            act(image, *arguments)

    def _tap(self, image: Image, point: QPointF, selects: bool) -> None:
        one = self._object(self._layer.at(point, self.canvas.scale))
        if selects:
            self._select(one and one.region)
        elif one:
            self._select(None)
            self._corrector.remove(one)
        elif self._tally.label and QRectF(*image.whole).contains(point):
            self._select(None)
            self._adding(partial(self._corrector.add, image, point.x(), point.y()))

    def _draw(self, image: Image, box: Box, is_extra: bool = False, outline: Outline | None = None) -> None:
        replaced = None if is_extra else self._alike(box)

        def draw(label: str) -> None:
            region = Region(image, box, label)
            self._select(None)
            self._adding(partial(self._corrector.draw, region, replaced, outline))

        if label := replaced.label if replaced and outline else self._tally.label:
            draw(label)
        else:
            self.ask_class("What is this called?", "", draw)

    def _lasso(self, image: Image, points: Sequence[tuple[float, float]]) -> None:
        try:
            box, outline = Outline.of_polygons([points], image.whole)
        except InputError as error:
            self._session.noted.emit(str(error))
        else:
            self._draw(image, box, outline=outline)

    def _reshape(self, _: Image, box: Box) -> None:
        if one := self.selected:
            self._corrector.move(one, box)
            self._select(one.region._replace(box=box, source="drawn"))

    def _adding(self, add: Callable[[], None]) -> None:
        """Says so if what was added is not counted, since it then does not appear."""
        before, stack = self._layer.boxes, self._session.undo_stack
        step = stack.index()
        add()
        rules = self._session.library.counter.rules()
        has_limits = rules.min_size or rules.max_size or rules.edges != "keep"
        is_saved = stack.index() > step and not self._session.editor.is_saving
        if has_limits and is_saved and {*map(bytes, self._layer.boxes)} <= {*map(bytes, before)}:
            self._session.noted.emit(
                "That is saved, but the limits on size or edges leave it out of the count."
            )

    def _alike(self, box: Box) -> CountedObject | None:
        """The object that a box drawn there corrects: the selected one, or else the one that it fits best."""
        if (selected := self.selected) and same_place(box, selected.region.box):
            return selected
        overlaps = intersection_over_union(box, self._layer.boxes)
        return self._object(int(overlaps.argmax())) if overlaps.max(initial=0) >= SAME_OBJECT else None

    def _select(self, region: Region | None) -> None:
        """The view stays where it is."""
        self._is_selecting = True
        self._finder.select(region)
        self._is_selecting = False
        if region and region.label in self._tally.classes:
            self._tally.choose(region.label)

    def _reveal(self) -> None:
        if self._session.mode is Mode.COUNT:
            if (region := self._finder.selected) and self._is_here(region) and not self._is_selecting:
                self.canvas.reveal(QRectF(*region.box))
            self._show_objects()

    def _follow_pointer(self) -> None:
        pointer, layer = self.canvas.pointer, self._layer
        row = None
        if pointer is not None and not layer.is_hidden:
            row = layer.at(self.canvas.to_picture(pointer), self.canvas.scale)
        if row != layer.pointed:
            layer.pointed = row
            self.canvas.update()

    def _show_objects(self) -> None:
        session, canvas, count = self._session, self.canvas, self._tally.count
        canvas.allows_lasso = is_counting = session.mode is Mode.COUNT
        image = session.image if is_counting else None
        self._shown = (count, image) if count and image else None
        boxes, classes, *_ = count.columns(image) if count and image else NO_CANDIDATES
        self._layer.set_objects(boxes, classes, self._tally.classes)
        self._outline()
        self._follow_pointer()
        if is_counting:
            region = self._finder.selected
            # Review selects saved boxes of any label.
            is_there = region and (self.selected or session.library.boxes.exactly_at(region))
            is_framed = region and is_there and self._is_here(region) and not self._layer.is_hidden
            canvas.frames = (
                [Frame(region.box, theme.QUERY, "", 1 + 2 * self._is_reviewing, None)]
                if region and is_framed
                else []
            )
            canvas.active = one.region.box if is_framed and (one := self.selected) else None
            is_first = count and not count.classes and not self._is_reviewing
            canvas.hint = EXCLUDED_HINT if image and image.excluded else _FIRST_HINT if is_first else ""
        canvas.update()
        self.changed.emit()

    def _outline(self) -> None:
        """Until the new outlines come, objects that were there before keep theirs."""
        library, jobs, wanted = self._session.library, self._session.jobs, tuple[object, ...]()
        if self._shown:
            count, image = self._shown
            by_hand = library.boxes.outlines(image)
            pixels = image.status, image.rereadings
            wanted = image.id, pixels, count.rules.channels, by_hand, self._layer.boxes.tobytes()
        if wanted == self._outlined:
            return
        if wanted[:2] != self._outlined[:2]:
            self._layer.set_shapes({})
        self._outlined = wanted
        jobs.cancel("outlines")
        if len(self._layer.boxes):
            work = partial(_shapes_of, library, count, image, self._layer.shapes)
            jobs.start("outlines", work, self._take_shapes, self._session.noted.emit)

    def _take_shapes(self, shapes: dict[Box, Shape]) -> None:
        self._layer.set_shapes(shapes)
        self.canvas.update()
        self.changed.emit()


def _shapes_of(
    library: Library, count: Count, image: Image, known: Mapping[Box, Shape], job: Job
) -> dict[Box, Shape]:
    regions, shapes = [one.region for one in count.objects(image)], {}
    for region, outline in zip(regions, library.measuring.outlines(image, regions, job), strict=True):
        old = known.get(region.box)
        shapes[region.box] = old if old and old.outline == outline else Shape.of(region.box, outline)
        job(job.step)
    return shapes
