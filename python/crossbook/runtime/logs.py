"""Logs go to stderr, as text or JSON lines, with the secrets in URLs removed."""

import json
import logging
import re
from datetime import UTC, datetime

_QUERY_SECRET = re.compile(r"(token=|password=)[^\s&\"']+", re.IGNORECASE)
# A generated password often has a slash. Other URLs can have an @ in their path, and Redis's not.
_LOGIN = re.compile(r"(rediss?(?:\+sentinel)?://)\S+(?=@)|(://)[^\s/]+(?=@)", re.IGNORECASE)


def redact(text: str) -> str:
    """`text` without the credentials of any URL in it."""
    return _LOGIN.sub(r"\1\2***", _QUERY_SECRET.sub(r"\1***", text))


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), redact(super().format(record))
        if self._as_json:
            return json.dumps(
                {"time": time, "level": level, "logger": record.name, "message": message}
            )
        return f"{time} {level:<7} {message}"


def configure(*, as_json: bool) -> None:
    """Show crossbook's own progress, and only warnings from libraries."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("crossbook").setLevel(logging.INFO)
