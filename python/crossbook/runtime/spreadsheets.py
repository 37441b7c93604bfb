"""Keeping users' text from running as a formula."""

# An apostrophe is among them so that taking one off always gives the original back.
_GUARDED_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def as_text(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet could take it for a formula."""
    return f"'{cell}" if cell.startswith(_GUARDED_STARTS) else cell
