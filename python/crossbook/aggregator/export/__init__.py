"""`crossbook export`: a replay as a table of trades, or of the top of the book."""
