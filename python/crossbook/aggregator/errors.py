"""What a caller of the aggregator can get wrong."""

from crossbook.errors import CrossbookError


class RequestError(CrossbookError, ValueError):
    """An argument is malformed or out of range."""


class NotServedError(CrossbookError, LookupError):
    """An instrument or venue is not among those being aggregated."""


class TooSlowError(CrossbookError):
    """A subscriber fell so far behind that it would have missed something."""
