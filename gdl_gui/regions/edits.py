"""A change to a saved box, as a plain value."""

from typing import NamedTuple

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Region
from gdl_gui.regions.traits import Traits


class Edit(NamedTuple):
    """What the user says of a box. With no label it is deleted; with no source, they have said nothing."""

    image: int
    box: Box
    label: str | None
    source: str | None
    # Added to those that the box has. A moved box brings them from its old place.
    traits: Traits = Traits.NONE
    # The size of the box. With None, the box keeps the one that it has; see also `NO_OUTLINE`.
    outline: Outline | None = None

    @staticmethod
    def saving(region: Region, label: str | None = None) -> "Edit":
        return Edit(region.image.id, region.box, region.label if label is None else label, region.source)

    @staticmethod
    def deleting(region: Region) -> "Edit":
        return Edit(region.image.id, region.box, None, region.source)
