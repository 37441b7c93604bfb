"""Consolidated books, trades and VWAP of many instruments, in process or over gRPC."""
