"""Commands that fill a library, list it and edit its labels."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gdl_gui.base.errors import InputError
from gdl_gui.base.text import counted
from gdl_gui.cli import terminal
from gdl_gui.cli.cluster import dask_executor
from gdl_gui.cli.terminal import JsonOption, LibraryOption, PageOption, opened, progress_bar, report, table
from gdl_gui.descriptors.catalogue import DENSITIES, PURPOSES
from gdl_gui.descriptors.semantic import weights
from gdl_gui.indexing.choices import REGION_MODES

if TYPE_CHECKING:
    from gdl_gui.api import Library
    from gdl_gui.indexing.describing import Estimate

NewLibraryOption = Annotated[Path | None, Option("--library", "-l", help="Default: in your data directory.")]


def index(
    folders: Annotated[
        list[Path] | None, Argument(help="Image folders. With none, the library is rescanned.")
    ] = None,
    library: NewLibraryOption = None,
    descriptor: Annotated[
        str | None,
        Option(help=f"One of {', '.join(PURPOSES)}. For everyday things, take semantic."),
    ] = None,
    regions: Annotated[str | None, Option(help=f"One of {', '.join(REGION_MODES)}.")] = None,
    density: Annotated[str | None, Option(help=f"Of the windows: {', '.join(DENSITIES)}.")] = None,
    intensity_range: Annotated[
        str | None, Option("--range", help="LOW,HIGH of images deeper than 8 bits.")
    ] = None,
    channels: Annotated[
        int | None, Option(help="How many to describe. Default: as the pictures have.")
    ] = None,
    refit: Annotated[
        bool | None, Option("--refit/--no-refit", help="Take, or decline, the channels and ranges proposed.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Agree to a model download.")] = False,
    weights_folder: Annotated[
        Path | None, Option("--weights", help="A folder with the semantic model.")
    ] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler to index on.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Index image folders, or whatever has changed in them. Settings are remembered."""
    from gdl_gui.api import Library
    from gdl_gui.base.files import existing_folder
    from gdl_gui.indexing.settings import check_settings

    if not folders and not library:
        raise InputError("Name a folder of images, or a library to rescan with --library.")
    roots = [existing_folder(folder) for folder in folders or ()]
    if library and library.resolve() in roots:
        library = Library.default_path(library)
    ends = terminal.numbers(intensity_range, "LOW,HIGH") if intensity_range else None
    if weights_folder:
        weights.adopt(weights_folder)
    if descriptor and descriptor.lower() == "semantic":
        _get_weights(yes)
    settings = check_settings(descriptor, regions, density, ends, channels)
    with ExitStack() as stack:
        executor = stack.enter_context(dask_executor(scheduler))
        target = stack.enter_context(
            Library(library or Library.default_path(*roots)) if roots or not library else opened(library)
        )
        with progress_bar() as progress:
            target.index(
                *roots, progress=progress, executor=executor, confirm=_announce, refit=refit, **settings
            )
        _report_contents(target, as_json)


def import_matrices(
    file: Annotated[Path, Argument(help="A .npy, .npz or .mat file with a stack of matrices.")],
    library: NewLibraryOption = None,
    variable: Annotated[str | None, Option(help="Which array of the file, if it has several.")] = None,
    shrinkage: Annotated[float, Option(help="Mix in this share of a scaled identity, such as 0.01.")] = 0.0,
    as_json: JsonOption = False,
) -> None:
    """Import your own SPD matrices, with the file's labels, names and channel names."""
    from gdl_gui.api import Library
    from gdl_gui.indexing.importing import check_matrices

    if not file.is_file():
        raise InputError(f"{file} is not a file.")
    matrices = check_matrices(file, variable=variable, shrinkage=shrinkage)
    with Library(library or Library.default_path(file)) as target:
        with progress_bar() as progress:
            target.import_matrices(matrices, progress=progress)
        _report_contents(target, as_json)


def relink(
    new: Annotated[Path, Argument(help="Where the folder is now.")],
    library: LibraryOption,
    old: Annotated[Path | None, Option("--from", help="Where it was, if more than one is missing.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Tell a library that one of its folders has moved."""
    with opened(library) as target:
        with progress_bar() as progress:
            target.relink(new, old, progress)
        _report_contents(target, as_json)


def keep_boxes(
    library: LibraryOption,
    images: Annotated[list[Path] | None, Argument(help="Default: every picture that is in doubt.")] = None,
) -> None:
    """Say that changed files are still the pictures that were labelled."""
    with opened(library) as target:
        report(False, None, f"Kept the boxes of {counted(target.keep_boxes(images or None), 'picture')}.")


def list_contents(library: LibraryOption, as_json: JsonOption = False) -> None:
    """List the images or matrices. With --json, every region too."""
    with opened(library) as target:
        if not as_json:
            report(False, None, *_listing(target))
            return
        with progress_bar() as progress:
            target.catch_up(progress)
        tree = {
            "images": list(map(terminal.image_json, target.images())),
            "missing": list(map(terminal.image_json, target.images(missing=True))),
            "excluded": list(map(terminal.image_json, target.excluded())),
            "regions": list(map(terminal.region_json, target.regions())),
            "problems": _problems(target),
        }
        report(True, tree)


def label(
    text: Annotated[str, Argument(metavar="LABEL", help="An empty one takes the label away.")],
    ids: Annotated[list[str], Argument(help="Region ids, as search and list print them.")],
    library: LibraryOption,
) -> None:
    """Save regions under a label."""
    with opened(library) as target:
        target.label(ids, text)


def check(
    images: Annotated[list[Path], Argument(help="Pictures of the library.")],
    library: LibraryOption,
    undo: Annotated[bool, Option("--undo", help="Take the check away.")] = False,
    page: PageOption = 0,
) -> None:
    """Record that the saved boxes of pictures are complete, for the labels that exist now."""
    with opened(library) as target:
        target.check([*images], not undo, page)
        # Unlike the window's C, it saves no detection, which would otherwise come as a surprise.
        for image in () if undo else filter(None, (target.pictures.at(path, page) for path in images)):
            boxes = sum(bool(one.label) for one in target.boxes.on(image))
            held = f"holds its {boxes:,} labelled {'box' if boxes == 1 else 'boxes'} and no other object"
            held = held if boxes else "has no labelled box, so it counts as empty"
            terminal.note(f"{image.title} is checked: it {held}.")


def _get_weights(agreed: bool) -> None:
    weights.require_runtime()
    question = f"Download the {weights.REPOSITORY} model ({weights.DOWNLOAD_MEGABYTES} MB) from Hugging Face?"
    if not weights.is_ready() and (agreed or terminal.agreed(question)):
        with progress_bar() as progress:
            weights.download(progress)


def _announce(estimate: "Estimate") -> None:
    if estimate.is_long:
        terminal.note(f"To index: {estimate}. Ctrl+C stops it, and it goes on from there next time.")


def _listing(library: "Library") -> list[str]:
    images = library.images() + library.excluded() + library.images(missing=True)
    states = ["missing" if one.missing else "excluded" * one.excluded for one in images]
    if library.state.holds_matrices:
        labels = {one.image.id: one.label for one in library.regions(windows=False)}
        headings = "matrix", "size", "label", ""
        facts: list[tuple[object, object]] = [
            (f"{one.width}×{one.width}", labels.get(one.id)) for one in images
        ]
    else:
        headings, facts = ("image", "width", "height", ""), [(one.width, one.height) for one in images]
    rows = zip(images, facts, states, strict=True)
    return table(headings, ((image.title, *own, state) for image, own, state in rows))


def _problems(library: "Library") -> list[dict[str, str]]:
    return [{"path": path, "root": str(root), "reason": reason} for root, path, reason in library.problems()]


def _report_contents(library: "Library", as_json: bool) -> None:
    from gdl_gui.regions.problems import grouped

    images, missing = len(library.images()), len(library.images(missing=True))
    regions, problems = library.state.region_count(), _problems(library)
    lines = [f"{counted(images, 'image')} and {counted(regions, 'region')} in {library.path}"]
    thing = "matrix" if library.state.holds_matrices else "image"
    if library.state.holds_matrices:
        lines = [f"{counted(images, thing)} in {library.path}"]
    if missing:
        lines.append(f"Missing: {counted(missing, thing)}, whose labels are kept.")
    if excluded := len(library.excluded()):
        lines.append(f"Excluded: {counted(excluded, thing)}.")
    groups = grouped(library.problems())
    lines += [f"Problem: {group.files}: {group.reason}" for group in groups]
    if len(groups) < len(problems):
        lines.append("With --json, every problem is listed.")
    if not images and not problems and not excluded:
        lines.append(library.state.why_empty)
    counts = {"images": images, "regions": regions, "missing": missing, "why_empty": library.state.why_empty}
    report(as_json, {"library": str(library.path), **counts, "problems": problems}, *lines)
