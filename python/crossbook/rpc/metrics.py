"""The gRPC server's Prometheus metrics. They change once per call, never per message."""

from prometheus_client import Counter, Gauge

CALLS = Counter("crossbook_grpc_calls", "Calls begun.", ["method"])
CLIENTS = Gauge("crossbook_grpc_clients", "Calls in progress, such as open streams.", ["method"])
