"""Prometheus metrics of an engine whose journal is in Redis."""

from prometheus_client import Counter, Gauge

LEADING = Gauge("crossbook_leading", "1 while this engine is certain that it has the lease.")
TERMS = Counter("crossbook_terms", "Times that this engine has begun to lead.")
FOLLOWED = Gauge("crossbook_standby_sequence", "The last event that this engine has followed.")
