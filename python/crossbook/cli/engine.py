"""`crossbook engine`."""

from pathlib import Path
from typing import Annotated

import typer

from crossbook.cli.options import Host, LogJson, TlsCert, TlsKey, Token, option, port
from crossbook.engine.settings import (
    DEFAULT_SHARD,
    LEASE_MS,
    SNAPSHOT_EVENTS,
    STREAM_LENGTH,
    EngineSettings,
)

app = typer.Typer()

Data = Annotated[
    Path | None,
    option("--data", "The engine's folder.", show_default="in the user's data directory"),
]
Shard = Annotated[str, option("--shard", "The name of this engine's share of the pairs.")]
HttpPort = Annotated[int, port("--http-port", "Port for HTTP and the WebSocket.")]
_Redis = Annotated[
    str | None, option("--redis", "Also take orders and publish events here.", metavar="URL")
]
_AdminToken = Annotated[
    str | None,
    option("--admin-token", "The only token that may change pairs or cancel everyone's orders."),
]
_PublicToken = Annotated[
    str | None, option("--public-token", "A token for market data alone, with no user ids.")
]
_StreamLength = Annotated[
    int, option("--stream-length", "Events that the Redis stream keeps.", min=1)
]
_Retention = Annotated[
    str | None, option("--retention", "Drop history older than this, such as 90d.")
]
_SnapshotEvents = Annotated[
    int, option("--snapshot-events", "The fewest events between snapshots.", min=1)
]
_Journal = Annotated[
    str | None,
    option(
        "--journal",
        "Keep the journal in Redis, so that a second engine can stand by.",
        metavar="URL",
    ),
]
MinReplicas = Annotated[
    int | None,
    option(
        "--min-replicas",
        "Replicas that must have a record before it is acknowledged.",
        min=0,
        show_default="1 where Redis is replicated",
    ),
]
AssumeDurable = Annotated[
    bool,
    option(
        "--assume-durable",
        "State that a Redis which hides its settings syncs every write and evicts nothing.",
    ),
]
_LeaseMs = Annotated[
    int, option("--lease-ms", "Silence of the leader after which a standby takes over.", min=100)
]
_AdvertiseUrl = Annotated[
    str | None, option("--advertise-url", "Where other machines reach this engine.", metavar="URL")
]
_DashboardTrading = Annotated[
    bool,
    option(
        "--dashboard-trading",
        "Let the dashboard place and cancel orders, which bypasses your balance checks.",
    ),
]


@app.command(epilog="Example: crossbook engine --redis redis://localhost:6379")
def engine(
    data: Data = None,
    http_port: HttpPort = 3000,
    redis: _Redis = None,
    host: Host = "localhost",
    token: Token = None,
    admin_token: _AdminToken = None,
    public_token: _PublicToken = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    stream_length: _StreamLength = STREAM_LENGTH,
    retention: _Retention = None,
    snapshot_events: _SnapshotEvents = SNAPSHOT_EVENTS,
    journal: _Journal = None,
    min_replicas: MinReplicas = None,
    assume_durable: AssumeDurable = False,
    lease_ms: _LeaseMs = LEASE_MS,
    shard: Shard = DEFAULT_SHARD,
    advertise_url: _AdvertiseUrl = None,
    dashboard_trading: _DashboardTrading = False,
    log_json: LogJson = False,
) -> None:
    """Run the matching engine."""
    from crossbook.dashboard.pairs import Pairs
    from crossbook.dashboard.service import Dashboard
    from crossbook.engine.folder import data_folder
    from crossbook.engine.http.gateway import HttpSettings, serve_engine
    from crossbook.engine.service import Engine
    from crossbook.runtime.durations import parse_duration_ns
    from crossbook.runtime.exposure import Exposure
    from crossbook.runtime.service import forever, run

    settings = EngineSettings(
        folder=data_folder(data, shard),
        shard=shard,
        redis_url=redis,
        stream_length=stream_length,
        retention_ns=parse_duration_ns(retention) if retention else None,
        snapshot_events=snapshot_events,
        journal_url=journal,
        min_replicas=min_replicas,
        assume_durable=assume_durable,
        lease_ms=lease_ms,
    )
    http = HttpSettings(
        exposure=Exposure(host, token, tls_cert, tls_key),
        port=http_port,
        admin_token=admin_token,
        public_token=public_token,
        advertise_url=advertise_url,
    )

    async def serve() -> None:
        engine = Engine(settings)
        dashboard = Dashboard(pairs=Pairs(engine, trading=dashboard_trading))
        async with serve_engine(engine, http, dashboard.routes()):
            await forever()

    run(serve(), log_json=log_json)
