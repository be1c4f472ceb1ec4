"""Commands that train and evaluate."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gdl_gui.cli import terminal
from gdl_gui.cli.terminal import (
    JsonOption,
    LibraryOption,
    OverwriteOption,
    opened,
    progress_bar,
    report,
    table,
)
from gdl_gui.search.methods import DEFAULT_COVERAGE, METHODS

SaveOption = Annotated[Path | None, Option(help="Also write it to this file.")]
LoadOption = Annotated[Path | None, Option(help="Take it from this file instead of training.")]
ByFolderOption = Annotated[
    bool, Option("--by-folder", help="Use sub-folder names as the labels of whole images.")
]


def train(
    library: LibraryOption,
    atoms: Annotated[int | None, Option(help="Default: four times the matrices' side, at least 48.")] = None,
    beta: Annotated[float | None, Option(help="Sparsity. Default: whatever gives tuples of about 7.")] = None,
    iterations: Annotated[int | None, Option(help="Mini-batches. Default: until converged.")] = None,
    seed: int = 0,
    cross_validate: Annotated[
        bool, Option("--cross-validate", help="Choose atoms, β and ε by accuracy.")
    ] = False,
    save: SaveOption = None,
    load: LoadOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train the library's dictionary again, or load one."""
    terminal.require_free(save, overwrite)
    tree: dict[str, Any] = {}
    lines = []
    with opened(library) as target, progress_bar() as progress:
        if load:
            dictionary = target.load_dictionary(load, progress)
        else:
            dictionary, outcome, trials = target.train(
                atoms,
                beta,
                cross_validate=cross_validate,
                n_iter=iterations,
                random_state=seed,
                progress=progress,
            )
            tree = asdict(outcome) | {"trials": [trial._asdict() for trial in trials]}
            lines = [*(table(trials[0]._fields, trials) if trials else ()), outcome.summary()]
        if save:
            target.save_dictionary(save)
    tree |= {
        "side": dictionary.side,
        "atoms": dictionary.atom_count,
        "beta": dictionary.beta,
        "epsilon": dictionary.epsilon,
    }
    report(as_json, tree, *lines, f"Dictionary: {dictionary}")


def learn(
    library: LibraryOption,
    by_folder: ByFolderOption = False,
    save: SaveOption = None,
    load: LoadOption = None,
    forget: Annotated[bool, Option("--forget", help="Go back to the geodesic distance.")] = False,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn a metric from the labels. Searches use it only if it did better on held-out regions."""
    terminal.require_free(save, overwrite)
    with opened(library) as target:
        if load or forget:
            target.load_metric(load)
            tree, line = {}, "The metric is in use." if load else "Searches use the geodesic distance."
        else:
            from gdl_gui.labelling.metric_learning import verdict

            with progress_bar() as progress:
                outcome = target.learn_metric(by_folder, progress)
            tree, line = asdict(outcome), verdict(outcome)
        report(as_json, tree | {"in_use": target.metric is not None}, line)
        if save:
            target.save_metric(save)


def evaluate(
    library: LibraryOption,
    method: Annotated[
        list[str] | None, Option(help=f"Repeat it to choose among {', '.join(METHODS)}.")
    ] = None,
    coverage: Annotated[
        float, Option(min=1e-6, max=1, help="The share a hashing method may shortlist.")
    ] = DEFAULT_COVERAGE,
    learning: Annotated[
        bool, Option("--learning", help="Test 1-NN before and after learning instead.")
    ] = False,
    by_folder: ByFolderOption = False,
    plot: Annotated[Path | None, Option(help="Also draw the table as bar charts, in this SVG file.")] = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Hold out 5% of the regions and compare the search methods on them."""
    from gdl_gui.formats.charts import write_bar_charts

    terminal.require_free(plot, overwrite)
    learning |= by_folder
    with opened(library) as target, progress_bar() as progress:
        rows: list[Any] = (
            target.evaluate_learning(by_folder, progress)
            if learning
            else target.evaluate(method or METHODS, coverage, progress)
        )
    report(
        as_json,
        {"learning" if learning else "methods": [row._asdict() for row in rows]},
        *table(rows[0]._fields, rows),
    )
    if plot:
        write_bar_charts(plot, rows)
