"""The one shape of an error: `{"error": {"reason": CODE, "message": TEXT}}`."""

import json
from collections.abc import Mapping

from starlette.responses import Response


class HttpError(Exception):
    """Ends a request with `status`. `reason` is a stable code, and `details` go beside it."""

    def __init__(
        self,
        status: int,
        reason: str,
        message: str,
        headers: Mapping[str, str] | None = None,
        **details: object,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers
        self.fields = {"reason": reason, "message": message, **details}

    def response(self) -> Response:
        """What the caller gets."""
        body = json.dumps({"error": self.fields}, separators=(",", ":"))
        return Response(body, self.status, self.headers, "application/json")


def malformed(message: str) -> HttpError:
    """The error for input that cannot be read."""
    return HttpError(400, "malformed", message)


def overloaded(message: str) -> HttpError:
    """The error for a request that was not started, for lack of room."""
    return HttpError(429, "overloaded", message, {"retry-after": "1"})
