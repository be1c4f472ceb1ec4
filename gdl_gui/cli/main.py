import gc
import io
import sys
from collections.abc import Callable, Sequence

import typer

from gdl_gui.base.errors import EXPECTED_ERRORS, explain
from gdl_gui.base.threads import keep_blas_serial
from gdl_gui.cli import calibrating, contents, counting, curating, exporting, finding, learning
from gdl_gui.cli.terminal import note

app = typer.Typer(
    help="Search images by example, and SPD matrices by geodesic distance.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "index": contents.index,
    "import": contents.import_matrices,
    "list": contents.list_contents,
    "search": finding.search,
    "find": finding.find,
    "count": counting.count,
    "draw": counting.draw,
    "label": contents.label,
    "check": contents.check,
    "delete": curating.delete,
    "exclude": curating.exclude,
    "review": curating.review,
    "dismiss": curating.dismiss,
    "calibrate": calibrating.calibrate,
    "export": exporting.export,
    "train": learning.train,
    "learn": learning.learn,
    "evaluate": learning.evaluate,
    "relink": contents.relink,
    "keep-boxes": contents.keep_boxes,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)


def main(arguments: Sequence[str] | None = None) -> None:
    keep_blas_serial()
    # A large library is millions of small records without cycles, which the collector would keep walking.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe takes the system's code page, which may lack β or a label's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="gdl-cli")
    except EXPECTED_ERRORS as error:
        note(explain(error))
        sys.exit(1)
