"""How a call fails, apart from being refused."""

from collections.abc import Sequence
from typing import Any

from crossbook.errors import CrossbookError
from crossbook.exchange.commands import Command


class UnreachableError(CrossbookError):
    """No engine took the call in time. Nothing ran."""


class OutcomeUnknownError(CrossbookError):
    """A command was sent, and no answer came in time. It may have run."""

    def __init__(self, message: str, commands: Sequence[Command[Any]] = ()) -> None:
        super().__init__(message)
        self.commands = commands
        """As they were sent, with their ids. Within 24 hours, sending them again is safe."""
