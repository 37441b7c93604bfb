"""The engine's HTTP gateway: the classic routes, `/v1` and its WebSocket."""
