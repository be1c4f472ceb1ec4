"""A YOLO export: pictures and label files in `images` and `labels`, split as Ultralytics trains on them."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from typing import Any

import yaml

from gdl_gui.formats.annotations.document import STAMP_KEY
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.pacing import WRITING
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.splitting import own_splits, seeded_splits, split_named
from gdl_gui.formats.annotations.writing import Export, Files
from gdl_gui.formats.images import is_plain

# Label files have no room for a stamp, so an export lists them in this file.
MANIFEST = "gdl-gui-labels.json"

# Past this, class numbers are ids of some other kind, and filling their gaps would make a huge file.
_MAX_FILLED_CLASSES = 10_000


def read_manifest(file: SourceFile) -> dict[str, Any]:
    """An entry for each label file, by its path from the folder of the manifest `file`."""
    return as_dict(as_dict(file.json).get("labels"))


def data_set(export: Export, fractions: Callable[[ExportRegion], Sequence[float]]) -> Files:
    """A manifest, `data.yaml`, and a label file for each image of `export`, which gains the pictures.

    fractions: gives the numbers of a region's row, after its class.
    """
    manifest = export.out / MANIFEST
    try:
        # Files that an earlier export leaves behind must still be known as ours.
        entries = read_manifest(SourceFile(export.out, MANIFEST, export.progress))
    except (OSError, Fault):
        entries = {}
    labels, places = {}, _places(export)
    for image, place in places.items():
        export.progress(WRITING)
        as_stored = is_plain(image.file)
        suffix = posixpath.splitext(image.path)[1] if as_stored else ".png"
        copy = export.add_picture(image, export.out / "images" / (place + suffix), as_stored)
        export.subjects[target := export.out / "labels" / f"{place}.txt"] = image
        labels[target] = "".join(
            _row(export.classes[one.label], fractions(one)) for one in export.by_image[image]
        ).encode()
        size = {"width": image.width, "height": image.height}
        entries[f"labels/{place}.txt"] = export.stamp(image, target, copy)._asdict() | size
    splits = {place.partition("/")[0] for place in places.values()}
    # The manifest goes first, so that an interrupted export is known as ours too.
    return {
        manifest: json_bytes({"version": 1, "labels": entries}),
        export.out / "data.yaml": _description(export, splits),
        **labels,
    }


def _places(export: Export) -> dict[ExportImage, str]:
    """Each image's path below `images` and `labels`, without a suffix."""

    def without_images(folders: list[str]) -> list[str]:
        """Trainers look for labels where the last "images" of a picture's path reads "labels"."""
        return [folder for folder in folders if folder != "images"]

    def split_first(folders: list[str]) -> list[str]:
        at, split = next((at, name) for at, one in enumerate(folders) if (name := split_named(one)))
        return [split, *without_images(folders[:at] + folders[at + 1 :])]

    images = [image for image in export.by_image if image not in export.unreadable]
    if own_splits(export.by_image):
        names = export.names(split_first)
        return {image: names[image] for image in images}
    names = export.names(without_images)
    splits = seeded_splits({image: {one.label for one in export.by_image[image]} for image in images})
    return {image: f"{splits[image]}/{names[image]}" for image in images}


def _row(class_number: int, fractions: Sequence[float]) -> str:
    return f"{class_number} {' '.join(f'{value:.8f}' for value in fractions)}\n"


def _description(export: Export, splits: Collection[str]) -> bytes:
    """With no `path`, Ultralytics starts from this file's own folder, so the export can be moved."""
    folders = {split: f"images/{split}" for split in ("train", "val", "test") if split in splits}
    if "val" not in splits:
        folders = {"train": "images/train", "val": "images/train"}
        if splits:
            export.notes.append(
                "Too few pictures are labelled to hold any back, so val is the same as train."
            )
    names = {number: label for label, number in export.classes.items()}
    # Trainers refuse a list with gaps, which numbers that came from COCO have.
    if (highest := max(names, default=0)) > _MAX_FILLED_CLASSES:
        export.notes.append(f"The class numbers go up to {highest:,} with gaps, which trainers refuse.")
        highest = 0
    fillers = sorted(set(range(highest)) - set(names))
    names = dict(sorted((names | {number: f"unused-{number}" for number in fillers}).items()))
    tree = {**folders, "names": names, STAMP_KEY: {"fillers": fillers}}
    return yaml.safe_dump(tree, sort_keys=False, encoding="ascii")
