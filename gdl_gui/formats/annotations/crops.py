"""A folder of cut-out regions, with a sub-folder for each label."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.formats.annotations.destination import Destination, Terms
from gdl_gui.formats.annotations.ledger import crops_in_marked_folder
from gdl_gui.formats.annotations.output import distinct_names
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 100


def write_crops(
    out: Path,
    regions: Sequence[ExportRegion],
    suffix_of: Callable[[ExportImage], str],
    encode: Callable[[ExportRegion], bytes],
    terms: Terms,
    progress: Progress = silent,
) -> list[Path]:
    """Saves each region's pixels, and returns the files. A region's crop under another label is removed.

    Args:
        out: The folder that gets a sub-folder for each label.
        regions: The boxes to cut out, in the order in which they are encoded.
        suffix_of: Gives the suffix of an image's crops.
        encode: Gives the content of a region's file, or raises `InputError` if its image cannot be read.
        terms: What may be replaced. Its notes name the images that could not be read.
        progress: Called for each crop; it cancels by raising.
    """
    labels = sorted({region.label for region in regions})
    folders = dict(zip(labels, distinct_names(_safe_name(x or "unlabelled") for x in labels), strict=True))
    stems = distinct_names(f"{folders[region.label]}/{_crop_stem(region)}" for region in regions)
    targets = [out / (stem + suffix_of(region.image)) for region, stem in zip(regions, stems, strict=True)]
    marked = [entry for folder in out.glob("*") for entry in crops_in_marked_folder(folder, terms.library_id)]
    destination = Destination(out, "crops", terms, marked)
    subjects = {subject for region in regions for subject in (region.id, _crop_stem(region))}
    destination.make_way(targets, subjects)
    written: list[Path] = []
    unreadable: set[ExportImage] = set()
    for done, (region, target) in enumerate(zip(regions, targets, strict=True)):
        progress(Step("Saving crops", done, len(regions)))
        if region.image in unreadable:
            continue
        try:
            content = encode(region)
        except InputError as error:
            unreadable.add(region.image)
            terms.notes.append(f"{region.image.title} is left out. {error}")
            continue
        destination.write(target, content, region.id)
        written.append(target)
    destination.tidy(targets, subjects)
    return written


def _crop_stem(region: ExportRegion) -> str:
    page = [f"page{region.image.page}"] if region.image.page else []
    return "_".join([_safe_name(PurePosixPath(region.image.path).stem), *page, *map(str, region.box)])


def _safe_name(text: str) -> str:
    """One visible path component that Windows, macOS and Linux all accept."""
    name = "".join(letter if letter.isprintable() and letter not in '<>:"/\\|?*' else "_" for letter in text)
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE_NAME.match(name) else name
