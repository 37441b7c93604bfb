"""Order matching, consolidated order books and VWAP, exact and on a Rust core."""

from crossbook.errors import CrossbookError
from crossbook.matching import *  # noqa: F403
