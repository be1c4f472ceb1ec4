"""Commands that review and tidy a labelled set."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gdl_gui.base.errors import InputError
from gdl_gui.cli import terminal
from gdl_gui.cli.terminal import JsonOption, LibraryOption, opened, progress_bar, report, table

if TYPE_CHECKING:
    from gdl_gui.labelling.curating import Finding

_LISTS = {"mislabels": "likely_mislabels", "doubled": "doubled_boxes", "copies": "near_duplicates"}


def review(
    library: LibraryOption,
    lists: Annotated[list[str] | None, Argument(help=f"Some of {', '.join(_LISTS)}. Default: all.")] = None,
    dismissed: Annotated[bool, Option("--dismissed", help="List the dismissed ones instead.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List likely mislabels, doubled boxes and copied pictures."""
    if unknown := set(lists or ()) - _LISTS.keys():
        raise InputError(f"There is no list called {min(unknown)!r}; choose from {', '.join(_LISTS)}.")
    with opened(library) as target, progress_bar() as progress:
        found = {
            name: list(map(_described, getattr(target, _LISTS[name])(progress, dismissed=dismissed)))
            for name in lists or _LISTS
        }
    rows = [(sentence, tree["id"]) for findings in found.values() for sentence, tree in findings]
    trees = {name: [tree for _, tree in findings] for name, findings in found.items()}
    report(as_json, trees, *(table(("finding", "id"), rows) if rows else ["Nothing was found."]))


def dismiss(
    ids: Annotated[list[str], Argument(help="As review prints them.")],
    library: LibraryOption,
    undo: Annotated[bool, Option("--undo", help="List them again.")] = False,
) -> None:
    """Take false alarms off the lists of review."""
    with opened(library) as target:
        target.dismiss(ids, not undo)


def exclude(
    images: Annotated[list[Path], Argument(help="Pictures of the library.")],
    library: LibraryOption,
    undo: Annotated[bool, Option("--undo", help="Include them again.")] = False,
    page: Annotated[int | None, Option(min=0, help="Of a multi-page TIFF. Default: all.")] = None,
) -> None:
    """Leave pictures out of searches, counts and exports. Their files and labels are kept."""
    with opened(library) as target:
        target.exclude(images, not undo, page)


def delete(
    library: LibraryOption,
    ids: Annotated[list[str] | None, Argument(help="Region ids, as list and review print them.")] = None,
    label: Annotated[str | None, Option(help="Every box with this label instead.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before deleting a label.")] = False,
) -> None:
    """Delete saved boxes, or a label with all its boxes. Annotation files are left as they are."""
    if bool(ids) == (label is not None):
        raise InputError("Give either the ids of boxes, or --label.")
    with opened(library) as target:
        if label is None:
            target.delete(ids or ())
            return
        boxes = terminal.regions_of(target, len(target.boxes.deleting_label(label)))
        # A matrix stays in its library.
        act, done = (
            ("take the label from", "Took the label from")
            if target.state.holds_matrices
            else ("delete", "Deleted")
        )
        if not yes and not terminal.agreed(f"{label}: {act} {boxes}?"):
            raise InputError(f"That would {act} {boxes} for good; add --yes to do it.")
        target.delete_label(label)
        report(False, None, f"{done} {boxes}.")


def _described(one: "Finding") -> tuple[str, dict[str, Any]]:
    from gdl_gui.labelling.doubled import Doubled
    from gdl_gui.labelling.duplicates import Duplicate

    if isinstance(one, Duplicate):
        images = {"image": terminal.image_json(one.image), "original": terminal.image_json(one.original)}
        sentence = f"{one.image.title} is a {one.kind} of {one.original.title}"
        return sentence, {"id": one.id, **images, "kind": one.kind, "difference": one.difference}
    region, tree = one.region, {"id": one.id, "region": terminal.region_json(one.region)}
    box = f"{region.image.title}: {region.label or 'the box'} at {region.box}"
    if region.image.is_matrix:
        box = f"{region.image.title}: {region.label}"
    if isinstance(one, Doubled):
        sentence = f"{box} doubles {one.other.label} at {one.other.box}"
        return sentence, tree | {"other": terminal.region_json(one.other), "overlap": one.overlap}
    return f"{box} looks like {one.label}", tree | {"suggested": one.label, "share": one.share}
