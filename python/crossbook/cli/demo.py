"""`crossbook demo`."""

from typing import Annotated

import typer

from crossbook.cli.options import option, port

app = typer.Typer()


@app.command(epilog="Example: crossbook demo --seconds 30")
def demo(
    seconds: Annotated[
        float | None, option("--seconds", "Stop after showing so long.", min=0, metavar="N")
    ] = None,
    http_port: Annotated[int, port("--http-port", "Port for HTTP, if it is free.")] = 3000,
    grpc_port: Annotated[int, port("--grpc-port", "Port for gRPC, if it is free.")] = 50051,
) -> None:
    """Run the engine, the aggregator and the VWAP feed on loopback, with simulated prices."""
    from crossbook.runtime import service

    async def main() -> None:
        # Imported here, so that an interrupt meanwhile is already a clean stop.
        from crossbook.demo.screen import show
        from crossbook.demo.services import running

        async with running(http_port, grpc_port) as services:
            await show(services, seconds)

    service.run(main())
