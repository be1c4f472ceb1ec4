"""Fetches one file from the Hugging Face hub.

The client's own download function waits through retries when offline, and cannot always be cancelled.
"""

import queue
import threading
from collections.abc import Generator
from contextlib import suppress

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step

_PATIENCE_SECONDS = 30

Arrivals = queue.SimpleQueue[bytes | Exception | None]


def fetch(
    repository: str, revision: str, name: str, size: int, otherwise: str, progress: Progress
) -> Generator[bytes, None, None]:
    """The file in pieces. `otherwise` tells the user what to do if it cannot be had."""
    import httpx2
    from huggingface_hub import get_session, hf_hub_url

    arrivals, abandoned = Arrivals(), threading.Event()

    def receive() -> None:
        try:
            url = hf_hub_url(repository, name, revision=revision)
            with get_session().stream("GET", url, follow_redirects=True, timeout=_PATIENCE_SECONDS) as reply:
                if not reply.is_success:
                    cause = f"The Hugging Face hub answered {reply.status_code} for {repository}"
                    raise InputError(f"{cause}; try later, or {otherwise}.")
                for chunk in reply.iter_bytes():
                    if abandoned.is_set():
                        break
                    arrivals.put(chunk)
            arrivals.put(None)
        except (httpx2.HTTPError, ConnectionError):
            cause = f"Cannot reach the Hugging Face hub to download {repository}"
            arrivals.put(InputError(f"{cause}; check the connection, or {otherwise}."))
        except Exception as error:
            arrivals.put(error)

    # On a thread of its own, so that a stalled connection holds up neither Cancel nor the program's exit.
    threading.Thread(target=receive, daemon=True).start()
    done = 0
    try:
        while done <= size:
            progress(Step("Downloading the model", done, size))
            with suppress(queue.Empty):
                if (arrival := arrivals.get(timeout=0.1)) is None:
                    return
                if isinstance(arrival, Exception):
                    raise arrival
                done += len(arrival)
                yield arrival
        raise InputError(f"The Hugging Face hub sent something larger than {repository}.")
    finally:
        abandoned.set()
