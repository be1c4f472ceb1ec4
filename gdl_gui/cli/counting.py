"""Commands that count, and that apply recipes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gdl_gui.cli import terminal
from gdl_gui.cli.cluster import SchedulerOption, dask_executor
from gdl_gui.cli.exporting import SAVING, ExportOption, FormatOption, destination_of
from gdl_gui.cli.terminal import (
    JsonOption,
    LibraryOption,
    OverwriteOption,
    PageOption,
    opened,
    progress_bar,
    report,
    table,
)

if TYPE_CHECKING:
    from gdl_gui.api import Library
    from gdl_gui.counting.count import Count

RecipeOption = Annotated[
    Path | None, Option(metavar="FILE", help="Count by this recipe instead, with no teaching.")
]
_RULES = "What counts (as the library or the recipe has it, if not given)"


def draw(
    image: Annotated[Path, Argument(help="A picture of the library.")],
    box: Annotated[list[str], Option(metavar="X,Y,W,H", help="Repeat it for several.")],
    library: LibraryOption,
    label: Annotated[str, Option("--class", metavar="NAME", help="Their label.")] = "",
    page: PageOption = 0,
) -> None:
    """Save boxes on a picture, and print their ids."""
    boxes = terminal.boxes(box)
    with opened(library) as target:
        for one in boxes:
            print(target.draw(image, one, label, page).id)


def count(
    library: LibraryOption,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="NAME", help="A label to count. Repeat it for several.")
    ] = None,
    recipe: RecipeOption = None,
    threshold: Annotated[
        float | None, Option(help="The least confidence, from 0.01 to 1.", rich_help_panel=_RULES)
    ] = None,
    min_size: Annotated[
        float | None, Option(help="The least √(width × height), in pixels.", rich_help_panel=_RULES)
    ] = None,
    max_size: Annotated[float | None, Option(help="The most.", rich_help_panel=_RULES)] = None,
    edges: Annotated[
        str | None, Option(help="Objects on the edge: keep, drop or half.", rich_help_panel=_RULES)
    ] = None,
    channel: Annotated[
        list[int] | None,
        Option(help="A channel for the detector to see, from 0. Repeat it.", rich_help_panel=_RULES),
    ] = None,
    accuracy: Annotated[
        bool, Option(help="Test it on held-out checked pictures, which takes up to three more teachings.")
    ] = True,
    scheduler: SchedulerOption = None,
    save_recipe: Annotated[
        Path | None, Option(metavar="FILE", help="Write the recipe here.", rich_help_panel=SAVING)
    ] = None,
    out: ExportOption = None,
    format: FormatOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Count the objects of some classes in every picture, as the window's Count does."""
    destination = destination_of(out, format, overwrite) if out else None
    terminal.require_free(save_recipe, overwrite)
    with _opened_for(library, recipe) as target:
        with dask_executor(scheduler) as executor, progress_bar() as progress:
            made = target.count(
                classes or (),
                recipe=recipe,
                threshold=threshold,
                min_size=min_size,
                max_size=max_size,
                edges=edges,
                channels=channel or None,
                accuracy=accuracy,
                executor=executor,
                progress=progress,
            )
        if save_recipe:
            target.counter.save_recipe(save_recipe, made)
        exported = destination.write(target, made) if destination else None
        # A table of counts has named them in its notes.
        if not destination or destination.format != "counts":
            _note_unread(target)
    _report(made, as_json, {} if exported is None else {"notes": exported.notes})


@contextmanager
def _opened_for(path: Path, recipe: Path | None) -> Iterator["Library"]:
    """A recipe is for new pictures, so a folder of them is indexed or rescanned first."""
    from gdl_gui.api import Library
    from gdl_gui.counting.recipes import Recipe

    # A bad recipe is refused before any indexing.
    is_applied = bool(recipe and Recipe.read(recipe)) and path.is_dir()
    with Library.of_anything(path) if is_applied else opened(path) as library:
        if is_applied and library.path != path.resolve():
            with progress_bar() as progress:
                library.index(progress=progress)
            for problem in library.problems():
                terminal.note(f"Problem: {problem.path}: {problem.reason}")
        yield library


def _note_unread(library: "Library") -> None:
    """No count knows of the pictures that indexing could not read."""
    from gdl_gui.exporting.selection import unread_note, unreadable

    if images := unreadable(library.pictures.all()):
        terminal.note(unread_note(images))


def _report(made: "Count", as_json: bool, more: dict[str, object]) -> None:
    rows, accuracy = made.table(), made.accuracy()
    tree = {
        "results": [
            terminal.region_json(one.region) | {"confidence": one.confidence} for one in made if as_json
        ],
        "counts": [
            {"image": image.path, "page": image.page, "count": sum(own.values()), "classes": own}
            for image, own in rows.items()
        ],
        "totals": made.totals(),
        "accuracy": {label: own._asdict() for label, own in accuracy.items()},
        "method": made.method(),
        "summary": made.summary(),
    }
    lines = table(["image", *made.classes], ([image.title, *own.values()] for image, own in rows.items()))
    trust = [f"{label}: {accuracy.get(label, 'accuracy not known')}" for label in made.classes]
    report(as_json, tree | more, *lines, made.summary(), *trust)
