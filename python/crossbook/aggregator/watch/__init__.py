"""`crossbook watch`: a server's book as a ladder on a terminal, or as lines in a pipe."""
