"""All three services in one process, against simulated venues and traders."""
