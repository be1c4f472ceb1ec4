"""A folder of cut-out regions, with a sub-folder for each label."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.formats.annotations.output import WouldOverwrite, distinct_names, folded, write_file
from gdl_gui.formats.annotations.records import ExportRegion

_MARKER = ".gdl-gui-crops"

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 100


def write_crops(
    out: Path,
    regions: Sequence[ExportRegion],
    encode: Callable[[ExportRegion], tuple[bytes, str]],
    library_id: str,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Saves each region's pixels, and returns each region's file.

    Args:
        out: The folder that gets a sub-folder for each label.
        regions: The boxes to cut out, in the order in which they are encoded.
        encode: Gives the content and the suffix of a region's file.
        library_id: Noted in the new folders, so that this library does not index the crops.
        overwrite: If false, nothing is written and `WouldOverwrite` is raised when any target exists.
        progress: Called for each crop; it cancels by raising.
    """
    labels = sorted({region.label for region in regions})
    folders = dict(zip(labels, distinct_names(_safe_name(x or "unlabelled") for x in labels), strict=True))
    stems = distinct_names(f"{folders[region.label]}/{_crop_stem(region)}" for region in regions)
    if not overwrite:
        # A suffix is known only once its crop is encoded, so a file with any suffix is in the way.
        wanted = set(map(folded, stems))
        for name in folders.values():
            for existing in (out / name).glob("*"):
                if folded(f"{name}/{existing.stem}") in wanted:
                    raise WouldOverwrite(existing)
    for folder in [out, *(out / name for name in folders.values())]:
        _mark(folder, library_id)
    written: list[Path] = []
    for region, stem in zip(regions, stems, strict=True):
        progress(Step("Saving crops", len(written), len(regions)))
        content, suffix = encode(region)
        written.append(out / f"{stem}.{suffix.removeprefix('.')}")
        write_file(written[-1], content)
    return written


def is_own_crop_folder(folder: Path, library_id: str) -> bool:
    """Whether the library `library_id` made `folder` for its crops."""
    return library_id.encode() in _marked_libraries(folder)


def _marked_libraries(folder: Path) -> list[bytes]:
    marker = folder / _MARKER
    try:
        return marker.read_bytes().splitlines() if marker.is_file() else []
    except OSError:
        return []


def _mark(folder: Path, library_id: str) -> None:
    libraries = _marked_libraries(folder)
    # Marking a folder that holds anything else would hide the user's own images from the library.
    if libraries or all(entry.name.startswith(".") for entry in folder.glob("*")):
        lines = sorted({*libraries, library_id.encode()})
        write_file(folder / _MARKER, b"".join(line + b"\n" for line in lines))


def _crop_stem(region: ExportRegion) -> str:
    page = [f"page{region.image.page}"] if region.image.page else []
    return "_".join([_safe_name(PurePosixPath(region.image.path).stem), *page, *map(str, region.box)])


def _safe_name(text: str) -> str:
    """One visible path component that Windows, macOS and Linux all accept."""
    name = "".join(letter if letter.isprintable() and letter not in '<>:"/\\|?*' else "_" for letter in text)
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE_NAME.match(name) else name
