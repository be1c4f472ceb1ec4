class InputError(ValueError):
    """A mistake the user can put right. The message is one sentence that names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
