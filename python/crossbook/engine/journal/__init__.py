"""Where records, snapshots and their indexes are stored."""
