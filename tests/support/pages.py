"""The examples in a page of the docs."""

import re


def blocks(page, language):
    """The text of each fenced block in that language."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def console_steps(page):
    """Each command of the `console` blocks, and a pattern for its output. `…` matches any text."""
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)
    return [(command, re.escape(shown.strip()).replace("…", ".*")) for command, shown in steps]
