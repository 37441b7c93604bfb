"""gRPC: the generated messages and stubs, and the plumbing of a server and a client."""
