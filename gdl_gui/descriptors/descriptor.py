"""What the rest of the program asks of a descriptor."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.picture import Picture

# From (n, 4) boxes, which may be fractional, to (n, p, p) matrices.
Scanner = Callable[[np.ndarray], np.ndarray]


class Descriptor(ABC):
    """A box's matrix depends on the picture and the box alone, never on which other boxes are asked for."""

    name: str
    # Raised whenever the matrices change, so that stored ones are rebuilt.
    version: int
    # One for each row of the matrix.
    row_names: tuple[str, ...]
    # Whether it sees detail finer than the indexed windows, so that looking for a small box is worthwhile.
    sees_small_things: bool = True

    @property
    def side(self) -> int:
        return len(self.row_names)

    @property
    def fingerprint(self) -> str:
        return f"{self.name}-v{self.version}-{self.side}x{self.side}"

    @abstractmethod
    def describe(self, picture: Picture, boxes: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """(n, p, p) for (n, 4) whole-pixel boxes that lie within the picture."""

    @abstractmethod
    def scanner(self, picture: Picture, area: np.ndarray, cell: np.ndarray, smallest: float = 0) -> Scanner:
        """A fast `describe` for very many boxes within (left, top, right, bottom).

        It need only be accurate for boxes whose edges lie on the grid of (width, height) cells, and whose
        size √(wh) is at least `smallest`.
        """
