"""The floor for the aggregator: a WebSocket's frames passed on to gRPC clients, unread."""

import asyncio
import sys

import grpc
import uvloop
from websockets.asyncio.client import connect


async def main(*urls):
    queues = []

    async def direct(_request, context):
        """The only client takes the frames straight from the socket."""
        await context.write(b"")
        while True:
            await context.write(await sockets[0].recv(decode=False))

    async def fan_out(socket):
        while True:
            frame = await socket.recv(decode=False)
            for queue in queues:
                queue.put_nowait(frame)

    async def shared(request, context):
        if not readers:
            readers.extend(asyncio.create_task(fan_out(socket)) for socket in sockets)
        queue = asyncio.Queue()
        if request != b"idle":
            queues.append(queue)
        try:
            await context.write(b"")
            while True:
                await context.write(await queue.get())
        finally:
            queues[:] = [other for other in queues if other is not queue]

    async def unary(_request, _context):
        return b"x" * 500

    readers = []
    methods = {
        "Direct": grpc.unary_stream_rpc_method_handler(direct),
        "Shared": grpc.unary_stream_rpc_method_handler(shared),
        "Unary": grpc.unary_unary_rpc_method_handler(unary),
    }
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("Relay", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    sockets = [await connect(url, compression=None, ping_interval=None) for url in urls]
    await server.start()
    print(f"grpc://localhost:{port}", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
