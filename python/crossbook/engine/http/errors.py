"""Which status each of the engine's refusals and failures gets."""

from starlette.types import Scope

from crossbook._core.exchange import RefusedError
from crossbook.engine.errors import JournalError, OverloadedError, TrimmedError, UnavailableError
from crossbook.engine.service import Engine
from crossbook.engine.shards import ElsewhereError
from crossbook.web.errors import HttpError, overloaded

_STATUSES = {
    None: 200,
    "malformed": 400,
    "unknown_order": 404,
    "unknown_pair": 404,
    "id_reused": 409,
    "pair_exists": 409,
    "internal_error": 500,
}


def status_of(reason: str | None) -> int:
    """The status of an answer that was refused for `reason`, or was not."""
    return _STATUSES.get(reason, 422)


def explain(engine: Engine, error: Exception, scope: Scope) -> HttpError | None:
    """What the caller is told about `error`."""
    match error:
        case RefusedError(args=(reason, message)):
            return HttpError(status_of(reason), reason, message)
        case OverloadedError():
            return overloaded(str(error))
        case TrimmedError():
            return HttpError(410, "trimmed", str(error))
        case UnavailableError() if leader := engine.leader_url:
            message = f"this engine stands by; the leader is {leader}"
            return HttpError(307, "not_leader", message, _moved(leader, scope), leader_url=leader)
        case ElsewhereError() if scope["path"].startswith("/v1/"):
            return HttpError(409, "other_shard", str(error), shard=error.shard)
        case ElsewhereError(url=str(url)):
            return HttpError(307, "other_shard", str(error), _moved(url, scope), shard=error.shard)
        case UnavailableError() | ElsewhereError():
            return HttpError(503, "unavailable", str(error), {"retry-after": "1"})
        case JournalError():
            message = "the journal cannot be read; try again shortly"
            return HttpError(503, "unavailable", message, {"retry-after": "1"})
    return None


def _moved(url: str, scope: Scope) -> dict[str, str]:
    target = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1")
    return {"location": url.rstrip("/") + target.removesuffix("?")}


def check_reached(after: int, sequence: int) -> None:
    """A reader who is ahead of the journal would skip events if told to wait."""
    if after > sequence:
        raise HttpError(
            409,
            "sequence_ahead",
            f"the journal ends at sequence {sequence}, before {after}; "
            "this is another engine, or it was restored from an older backup",
        )
