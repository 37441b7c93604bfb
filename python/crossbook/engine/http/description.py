"""The API's description: the OpenAPI contract, and a page that leads to it."""

import functools
import html
import json
from importlib.resources import files
from typing import Any

from starlette.responses import HTMLResponse, Response

from crossbook.web.app import Route
from crossbook.web.guard import Access
from crossbook.web.messages import Request, json_response

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>crossbook engine</title>
<style>
  body {{ font: 16px/1.5 system-ui; max-width: 56em; margin: 2em auto; padding: 0 1em }}
  td {{ padding: 0.2em 1em 0.2em 0; vertical-align: top }}
</style>
<h1>crossbook engine</h1>
<p>{description}
<p>The whole contract is in <a href="/openapi.json">openapi.json</a>.
<table>{rows}</table>
"""


def description_routes() -> list[Route]:
    """`/` and `/openapi.json`."""
    return [
        Route("GET", "/", _page, Access.PUBLIC),
        Route("GET", "/openapi.json", _document, Access.PUBLIC),
    ]


@functools.cache
def contract() -> Any:
    """The OpenAPI document. It is read on first use, to keep a restart quick."""
    import yaml

    return yaml.load(files().joinpath("openapi.yaml").read_bytes(), yaml.CSafeLoader)


async def _document(request: Request) -> Response:
    return json_response(json.dumps(contract()).encode())


async def _page(request: Request) -> Response:
    rows = (
        f"\n<tr><td>{method.upper()}<td><code>{path}</code><td>{html.escape(operation['summary'])}"
        for path, operations in contract()["paths"].items()
        for method, operation in operations.items()
        if method != "parameters"
    )
    description = html.escape(contract()["info"]["summary"])
    return HTMLResponse(_PAGE.format(description=description, rows="".join(rows)))
