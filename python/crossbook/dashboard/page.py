"""The page's files. They hold no data, so they need no token."""

import asyncio
import base64
import functools
import hashlib
import importlib.util
import re
from pathlib import Path

from starlette.responses import Response

from crossbook.web.app import Route
from crossbook.web.errors import HttpError
from crossbook.web.guard import Access
from crossbook.web.messages import Request

_STATIC = Path(__file__).with_name("static")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_API_LINKS = '<a href="/docs">API</a> <a href="/openapi.json">OpenAPI</a>'
# plotly.js adds an empty style element, and fills it through the DOM.
_EMPTY_STYLE = f"'sha256-{base64.b64encode(hashlib.sha256().digest()).decode()}'"
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


def page_routes(*, has_api: bool) -> list[Route]:
    """`/` and what it loads. With `has_api`, the page links to the API's description."""

    async def page(request: Request) -> Response:
        text = _files()["index.html"].decode().replace("<!--api-->", _API_LINKS * has_api)
        return Response(text, headers=_HEADERS, media_type="text/html")

    return [
        Route("GET", "/", page, Access.OPEN),
        Route("GET", "/dashboard/static/{name}", _file, Access.OPEN),
        Route("GET", "/dashboard/plotly.js", _plotly, Access.OPEN),
    ]


@functools.cache
def _files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in _STATIC.iterdir()}


async def _file(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _files() or not (kind := _TYPES.get(Path(name).suffix)):
        raise HttpError(404, "not_found", "the dashboard has no such file")
    return Response(_files()[name], headers=_HEADERS, media_type=kind)


async def _plotly(request: Request) -> Response:
    script = await asyncio.to_thread(_plotly_script)
    return Response(script, headers={"cache-control": "max-age=86400"}, media_type=_TYPES[".js"])


@functools.cache
def _plotly_script() -> bytes:
    """The library as the plotly package carries it. Importing that package would take long."""
    package = importlib.util.find_spec("plotly")
    assert package
    assert package.origin
    script = Path(package.origin).with_name("package_data").joinpath("plotly.min.js").read_bytes()
    # It adds styles for maps, which the policy refuses with an error, unless their ids are taken.
    taken = b"".join(
        b'document.head.appendChild(document.createElement("template")).id="%b";\n' % name
        for name in re.findall(rb'getElementById\("([0-9a-f]{64})"\)', script)
    )
    return taken + script
