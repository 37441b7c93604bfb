"""The network side of feeds: sockets, requests, retries and deadlines, for every venue."""
