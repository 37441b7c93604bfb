"""The floor of the HTTP routes: the same server, giving back what it was last handed.

PUT sets it. Any other method but GET first syncs the request to a file, and then sends each
WebSocket one message.
"""

import os
import sys

from crossbook.runtime.exposure import Exposure
from crossbook.runtime.service import forever, run
from crossbook.web.listener import bind
from crossbook.web.server import serve


async def main(path):
    log, sockets, canned = os.open(path, os.O_CREAT | os.O_WRONLY | os.O_APPEND), set(), {}

    async def app(scope, receive, send):
        message = await receive()
        if scope["type"] == "websocket":
            await send({"type": "websocket.accept"})
            sockets.add(send)
            await receive()
            return sockets.remove(send)
        body = message["body"]
        while message["more_body"]:
            body += (message := await receive())["body"]
        if scope["method"] == "PUT":
            canned[scope["path"]] = body
        elif scope["method"] != "GET":
            os.write(log, body or b"-")
            os.fdatasync(log)
            for socket in sockets:
                await socket({"type": "websocket.send", "text": canned["/message"].decode()})
        reply = canned.get("/reply", b"")
        headers = [(b"content-length", b"%d" % len(reply)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply})

    with bind(Exposure("127.0.0.1"), 0) as listener:
        async with serve(app, listener):
            await forever()


if __name__ == "__main__":
    run(main(sys.argv[1]))
