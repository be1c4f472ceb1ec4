"""The command that shows and types pixel sizes and channel names."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gdl_gui.cli import terminal
from gdl_gui.cli.terminal import JsonOption, LibraryOption, opened, report, table
from gdl_gui.regions.calibration import UNITS


def calibrate(
    library: LibraryOption,
    images: Annotated[list[Path] | None, Argument(help="Pictures of the library. Default: all.")] = None,
    pixel_size: Annotated[str | None, Option(help="One number, or WIDTH,HEIGHT.")] = None,
    unit: Annotated[str | None, Option(help=f"One of {', '.join(UNITS)}; um is µm.")] = None,
    channel: Annotated[list[str] | None, Option(help="A name; give it once for each channel.")] = None,
    clear: Annotated[bool, Option("--clear", help="First forget what was typed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Type a pixel size or channel names, and list those that the pictures then have."""
    size: float | tuple[float, float] | None = None
    if pixel_size is not None:
        is_pair = "," in pixel_size
        sides = terminal.numbers(pixel_size, "WIDTH,HEIGHT" if is_pair else "SIZE")
        size = (sides[0], sides[1]) if is_pair else sides[0]
    with opened(library) as target:
        if size is not None or unit or channel or clear:
            target.calibrate(size, unit, channel or None, images=images or None, clear=clear)
        found = target.calibrations(images or None)
    rows = [
        (image.title, one.size_text or "none", ", ".join(one.channel_names)) for image, one in found.items()
    ]
    tree = [terminal.image_json(image) | one._asdict() for image, one in found.items()]
    report(as_json, {"images": tree}, *table(("picture", "pixel size", "channels"), rows))
