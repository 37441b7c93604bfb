"""What a caller gets in place of an answer."""

from crossbook.errors import CrossbookError


class RefusedError(CrossbookError):
    """A command or a look-up broke a rule, and nothing changed."""

    def __init__(self, reason: str, message: str, sequence: int | None = None) -> None:
        super().__init__(reason, message, sequence)
        self.reason = reason
        """A stable code, such as `off_grid`."""
        self.message = message
        self.sequence = sequence
        """Of the event that records the refusal, if the command got that far."""

    def __str__(self) -> str:
        return f"{self.message} ({self.reason})"
