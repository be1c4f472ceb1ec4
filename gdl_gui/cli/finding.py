"""Commands that search and find."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gdl_gui.base.errors import InputError
from gdl_gui.cli import terminal
from gdl_gui.cli.cluster import SchedulerOption, dask_executor
from gdl_gui.cli.counting import RecipeOption, count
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
from gdl_gui.finding.choices import DEFAULT_CONFIDENCE, MEASURES
from gdl_gui.search.methods import METHODS

if TYPE_CHECKING:
    from gdl_gui.exporting.export import Exported
    from gdl_gui.finding.results import Results

_FILTERS, _FEEDBACK = "Filters", "Feedback"
ImageArgument = Annotated[
    str | None, Argument(help="Any image file, a region id, or a matrix's name or file.")
]
BoxOption = Annotated[list[str] | None, Option(metavar="X,Y,W,H", help="Repeat it to ask with several.")]
OtherImagesOption = Annotated[
    bool, Option("--other-images", help="Not the query's own.", rich_help_panel=_FILTERS)
]
UnlabelledOption = Annotated[
    bool, Option("--unlabelled", help="Not on a labelled box.", rich_help_panel=_FILTERS)
]
OnePerImageOption = Annotated[
    bool, Option("--one-per-image", help="Only the best hit of each picture.", rich_help_panel=_FILTERS)
]
FolderOption = Annotated[str | None, Option(help="Only this sub-folder.", rich_help_panel=_FILTERS)]
RelevantOption = Annotated[
    list[str] | None, Option(metavar="ID", help="A good result.", rich_help_panel=_FEEDBACK)
]
IrrelevantOption = Annotated[
    list[str] | None, Option(metavar="ID", help="A bad result.", rich_help_panel=_FEEDBACK)
]
LabelAsOption = Annotated[str, Option(help="The exported label of unlabelled hits.", rich_help_panel=SAVING)]
ThoroughOption = Annotated[bool, Option("--thorough", help="Look through every picture for a top k too.")]


def search(
    library: LibraryOption,
    image: ImageArgument = None,
    box: BoxOption = None,
    page: PageOption = 0,
    k: Annotated[int | None, Option("-k", help="How many results; 20, if not given.")] = None,
    cutoff: Annotated[
        float | None, Option(help="Return everything up to this distance or score instead.")
    ] = None,
    method: Annotated[str | None, Option(help=f"One of {', '.join(METHODS)}.")] = None,
    measure: Annotated[str | None, Option(help=f"One of {', '.join(MEASURES)}.")] = None,
    refine: Annotated[bool, Option(help="Fit the boxes of the results to the query.")] = True,
    thorough: ThoroughOption = False,
    other_images: OtherImagesOption = False,
    unlabelled: UnlabelledOption = False,
    one_per_image: OnePerImageOption = False,
    folder: FolderOption = None,
    label: Annotated[str | None, Option(help="Only boxes with this label.", rich_help_panel=_FILTERS)] = None,
    source: Annotated[
        str | None, Option(help="Only regions of this source.", rich_help_panel=_FILTERS)
    ] = None,
    relevant: RelevantOption = None,
    irrelevant: IrrelevantOption = None,
    metric: Annotated[
        bool, Option(help="Use the library's learned metric.", rich_help_panel=_FEEDBACK)
    ] = True,
    saved: Annotated[
        str | None, Option(help="Run a saved search, by name or file.", rich_help_panel=SAVING)
    ] = None,
    save_as: Annotated[
        str | None, Option(help="Keep this search under a name.", rich_help_panel=SAVING)
    ] = None,
    save_to: Annotated[
        Path | None, Option(help="Write this search to a file.", rich_help_panel=SAVING)
    ] = None,
    out: ExportOption = None,
    format: FormatOption = None,
    label_as: LabelAsOption = "match",
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find the regions most like a box of an image, or like the whole image."""
    if (image is None) == (saved is None):
        raise InputError("Give either an image to search with, or --saved with a saved search.")
    boxes = terminal.boxes(box) if box else None
    destination = destination_of(out, format, overwrite) if out else None
    terminal.require_free(save_to, overwrite)
    filters = _given(
        other_images=other_images,
        unlabelled=unlabelled,
        one_per_image=one_per_image,
        folder=folder,
        label=label,
        source=source,
    )
    with opened(library) as target:
        is_taken = save_as in target.saved_searches() and not overwrite
        if is_taken and not terminal.agreed(f"Replace the saved search {save_as}?"):
            raise InputError(f"A search is saved as {save_as!r} already; add --overwrite to replace it.")
        with progress_bar() as progress:
            results = target.search(
                target.saved_search(saved) if saved else image,
                boxes,
                k,
                page=page,
                cutoff=cutoff,
                method=method,
                measure=measure,
                relevant=relevant or (),
                irrelevant=irrelevant or (),
                use_metric=metric,
                refine=refine,
                thorough=thorough,
                progress=progress,
                **filters,
            )
        if save_as:
            target.save_search(save_as, results.query)
        if save_to:
            target.export_search(save_to, results.query)
        exported = destination.write(target, results, label_as) if destination else None
        _report_results(results, exported, as_json)


def find(
    library: LibraryOption,
    image: ImageArgument = None,
    box: BoxOption = None,
    classes: Annotated[
        list[str] | None,
        Option(
            "--class",
            metavar="NAME",
            help="Learn from the saved boxes with this label instead. Repeat it for several.",
        ),
    ] = None,
    recipe: RecipeOption = None,
    page: PageOption = 0,
    k: Annotated[int | None, Option("-k", help="At most this many; all, if not given.")] = None,
    min_confidence: Annotated[
        float | None, Option(help=f"From 0, for no threshold, to 1. It is {DEFAULT_CONFIDENCE} if not given.")
    ] = None,
    thorough: ThoroughOption = False,
    scheduler: SchedulerOption = None,
    other_images: OtherImagesOption = False,
    unlabelled: UnlabelledOption = False,
    one_per_image: OnePerImageOption = False,
    folder: FolderOption = None,
    relevant: RelevantOption = None,
    irrelevant: IrrelevantOption = None,
    saved: Annotated[
        str | None, Option(help="Learn from a saved search, by name or file.", rich_help_panel=SAVING)
    ] = None,
    out: ExportOption = None,
    format: FormatOption = None,
    label_as: LabelAsOption = "match",
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find and count every object like a box of an image, or like the saved boxes of some classes."""
    if sum(map(bool, (image, classes, saved, recipe))) != 1:
        raise InputError("Give one of these: an image with --box, --class, --saved or --recipe.")
    if recipe:
        if box or k or other_images or unlabelled or one_per_image or folder or relevant or irrelevant:
            raise InputError(
                "A recipe counts every picture as it was taught to: give no box, -k, filter or mark."
            )
        count(
            library,
            recipe=recipe,
            threshold=min_confidence,
            scheduler=scheduler,
            out=out,
            format=format,
            overwrite=overwrite,
            as_json=as_json,
        )
        return
    boxes = terminal.boxes(box) if box else None
    destination = destination_of(out, format, overwrite) if out else None
    filters = _given(
        other_images=other_images, unlabelled=unlabelled, one_per_image=one_per_image, folder=folder
    )
    with opened(library) as target:
        with dask_executor(scheduler) as executor, progress_bar() as progress:
            results = target.find(
                target.saved_search(saved) if saved else image,
                boxes,
                k,
                labels=classes or (),
                min_confidence=min_confidence,
                page=page,
                relevant=relevant or (),
                irrelevant=irrelevant or (),
                thorough=thorough,
                executor=executor,
                progress=progress,
                **filters,
            )
        exported = destination.write(target, results, label_as) if destination else None
        _report_results(results, exported, as_json)


def _given(**filters: Any) -> dict[str, Any]:
    """A filter that is not given leaves a saved search's own in place."""
    return {name: value for name, value in filters.items() if value}


def _report_results(results: "Results", exported: "Exported | None", as_json: bool) -> None:
    from gdl_gui.finding.scope import unknown_in

    if not results and (unknown := unknown_in(results.query.filters, results.searchable.snapshot)):
        terminal.note(unknown)
    rows = [
        terminal.region_json(hit.region)
        | {"distance": hit.distance, "sct": hit.sct}
        | ({} if hit.score is None else {"score": hit.score})
        | ({} if hit.confidence is None else {"confidence": hit.confidence})
        for hit in results
    ]
    counts = [
        {"image": image.path, "page": image.page, "count": count} for image, count in results.counts().items()
    ]
    tree = {"query": {"sct": results.sct}, "results": rows, "counts": counts, "summary": results.summary()}
    notes = {} if exported is None else {"notes": exported.notes}
    # Only the user's own word is 1, so none is rounded up to that.
    shown = [
        row | {"confidence": 0.9999} if 0.9999 < (hit.confidence or 0) < 1 else row
        for row, hit in zip(rows, results, strict=True)
    ]
    columns = [
        *["confidence"] * results.are_detections,
        "distance",
        *["score"] * bool(results.ranked_by),
        "image",
        "box",
        "label",
        "sct",
        "id",
    ]
    lines = table(
        ["rank", *columns], ([rank, *(row[name] for name in columns)] for rank, row in enumerate(shown, 1))
    )
    report(as_json, tree | notes, f"Query tuple: {results.sct}", *lines, results.summary())
