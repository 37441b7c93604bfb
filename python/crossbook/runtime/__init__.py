"""What every service needs: an event loop, signals, logs, listening rules and retries."""
