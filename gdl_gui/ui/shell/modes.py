"""The three workspaces, which share the picture list, the canvas and one selection."""

from enum import Enum


class Mode(Enum):
    SEARCH = "Drag a box, and see everything like it"
    COUNT = "Correct the detections, and get a table of counts"
    INSPECT = "See how regions are described, coded and ranked"

    @property
    def title(self) -> str:
        return self.name.title()

    def purpose(self, holds_matrices: bool) -> str:
        return _FOR_MATRICES[self] if holds_matrices else self.value


_FOR_MATRICES = {
    Mode.SEARCH: "Click a matrix, and see its nearest",
    Mode.COUNT: "Review the labels, and look for copies",
    Mode.INSPECT: "See how matrices are coded and ranked",
}
