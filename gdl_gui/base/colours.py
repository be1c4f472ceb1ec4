"""The colours of classes, in the window and in exports."""

import colorsys

# Bright enough for a thin line on a picture.
_FIRST = ("#00c48c", "#f0e442", "#ff6ec7", "#3d8bff", "#ff5c26", "#b8a1ff", "#9ff0ff")


def class_colour(number: int) -> str:
    """As #rrggbb, for the class with this `number`, from 0. Later hues step by the golden angle."""
    if number < len(_FIRST):
        return _FIRST[number]
    shares = colorsys.hsv_to_rgb(number * 0.381966 % 1, (0.8, 0.45)[number % 2], 0.92)
    return "#" + bytes(round(255 * share) for share in shares).hex()
