"""The `/v1` routes that change something. The core reads each body and writes each answer."""

import json
from functools import partial

from starlette.responses import Response

from crossbook._core.exchange import Commands
from crossbook.engine.http.errors import status_of
from crossbook.engine.sequencer import Answer
from crossbook.engine.service import Engine
from crossbook.web.app import Route
from crossbook.web.errors import malformed
from crossbook.web.guard import Access, require
from crossbook.web.messages import Request, json_array, json_response

BATCH_LENGTH_MAX = 1000


class CommandRoutes:
    """Each answers once its commands are in the journal."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def routes(self) -> list[Route]:
        """All of them."""
        return [
            Route("POST", "/v1/orders", partial(self._command, "place")),
            Route("DELETE", "/v1/orders/{order_id}", partial(self._command, "cancel")),
            Route("PATCH", "/v1/orders/{order_id}", partial(self._command, "amend")),
            Route("POST", "/v1/cancel_all", partial(self._command, "cancel_all")),
            Route("POST", "/v1/batch", self._batch),
            Route("POST", "/v1/pairs", partial(self._command, "add_pair"), Access.ADMIN),
            Route("PATCH", "/v1/pairs/{pair}", partial(self._command, "update_pair"), Access.ADMIN),
        ]

    async def _command(self, action: str, request: Request) -> Response:
        # A `user_id` narrows a command, so none is overlooked, wherever the caller put it.
        text = _with_fields(await request.body(), request.path_params, request.query())
        commands = Commands.parse(text, action)
        if action == "add_pair":
            fields = json.loads(text, parse_int=str)
            await self._engine.session.shards.claim(fields["base"], fields["quote"])
        [(reason, answer)] = await self._run(request, commands)
        return json_response(answer, status_of(reason))

    async def _batch(self, request: Request) -> Response:
        if request.query():
            raise malformed("a batch takes no parameters; put them in each command")
        commands = Commands.parse_batch(await request.body(), BATCH_LENGTH_MAX)
        return json_response(json_array(answer for _, answer in await self._run(request, commands)))

    async def _run(self, request: Request, commands: Commands) -> list[Answer]:
        if commands.needs_admin():
            require(request.access, Access.ADMIN)
        return await self._engine.session.sequencer.call(commands)


def _with_fields(body: bytes, *additions: dict[str, str]) -> bytes:
    """The JSON object in `body` with more fields, left for the core to judge."""
    members = [json.dumps(fields).encode()[1:-1] for fields in additions if fields]
    body = body.strip() or b"{}"
    if not members or not body.endswith(b"}"):
        return body
    start = body[:-1].rstrip()
    return b"%b%b%b}" % (start, b"" if start == b"{" else b",", b",".join(members))
