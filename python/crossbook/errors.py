"""The root of crossbook's exceptions."""


class CrossbookError(Exception):
    """A failure that the user can act on. Its message is one line: the cause, then the remedy."""
