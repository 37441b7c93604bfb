"""How the engine fails. A refused order is not among these: it is an answer."""

from crossbook.errors import CrossbookError


class JournalError(CrossbookError):
    """The journal cannot be read or written for now. A write may or may not have happened."""


class DamagedJournalError(CrossbookError):
    """Stored data fails its checks. Trying again cannot help."""


class UnavailableError(CrossbookError):
    """The engine is not serving. A command in flight may have run: retry it under the same id."""


class OverloadedError(CrossbookError):
    """The queue is full, and the command was not taken."""


class TrimmedError(CrossbookError):
    """The events asked for are older than the history that is kept."""
