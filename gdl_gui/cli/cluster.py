"""Connects a command to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from gdl_gui.base.errors import InputError

SchedulerOption = Annotated[
    str | None, Option(help="The address of a Dask scheduler to look at pictures on.")
]


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """None without an address."""
    if not address:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask: in the gdl-gui checkout, run `uv sync --extra cluster`."
        ) from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}.") from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            cause = "Workers keep dying" if isinstance(error, KilledWorker) else "The scheduler was lost"
            raise InputError(f"{cause}; what was indexed is kept, so run this again to go on.") from error
