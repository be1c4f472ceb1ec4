"""What an annotation file said of an object, besides its box and label."""

from enum import IntFlag


class Traits(IntFlag):
    """Libraries store these numbers."""

    NONE = 0
    # COCO's `iscrowd`: the box holds many objects.
    CROWD = 1
    # Pascal VOC's `difficult`: the object is not scored.
    DIFFICULT = 2
    # It had a polygon, a circle or a mask, which is its outline.
    SHAPED = 4
    # It had key points or was a line, of which only the bounding box was read.
    POINTS = 8
