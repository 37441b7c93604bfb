"""`python -m crossbook`."""

from crossbook.cli import main

main()
