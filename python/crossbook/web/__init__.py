"""HTTP and WebSocket serving for any service: a listener, a guard, routing and one error shape."""
