"""Benchmarks. `python -m benches [NAME…]` runs each `bench_NAME.py`, or all of them."""
