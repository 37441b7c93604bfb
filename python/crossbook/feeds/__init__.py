"""From venues' sockets, or a capture, to trusted books and decoded trades."""
