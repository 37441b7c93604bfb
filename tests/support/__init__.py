"""Real parts for tests and benchmarks: servers, processes and the reference data."""
