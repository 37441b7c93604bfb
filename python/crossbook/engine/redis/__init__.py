"""The engine on Redis: orders in, events out, under a lease."""
