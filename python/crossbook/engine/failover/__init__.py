"""The journal in Redis, and engines that lead it or stand by."""
