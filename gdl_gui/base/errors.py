import sqlite3


class InputError(ValueError):
    """A mistake the user can put right. The message is one sentence that names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


# What the user is told in a sentence. Anything else is a fault of ours.
EXPECTED_ERRORS = (InputError, OSError, sqlite3.OperationalError, MemoryError)


def explain(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    if isinstance(error, sqlite3.Error):
        return f"The library could not be used: {error}."
    return "There is not enough memory for that." if isinstance(error, MemoryError) else str(error)
