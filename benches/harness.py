"""Measuring side by side, and reporting ratios against targets."""

import json
import os
import platform
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PEER_PYTHON = Path(os.environ.get("PEER_PYTHON", ROOT / ".venv-peers/bin/python"))
REPEATS = 5

verdicts = []
"""For each target so far, None if it was met, and otherwise how it was missed."""


def describe_machine():
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def cpu_seconds(work):
    """The CPU time that this process spends in `work()`."""
    start = time.process_time()
    work()
    return time.process_time() - start


def percentile(samples, percent):
    return sorted(samples)[min(len(samples) - 1, int(len(samples) * percent / 100))]


def run_peer(module, *arguments):
    """Run `benches/peers/MODULE.py` in the peers' environment, and return the JSON it prints."""
    command = [PEER_PYTHON, "-m", f"benches.peers.{module}", *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


def interleave(*measures, repeats=REPEATS):
    """One list of results for each measure. They take turns, so that noise hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [list(results) for results in zip(*rounds, strict=True)]


def figure(value):
    for scale, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= scale:
            return f"{value / scale:.3g}{suffix}"
    return f"{value:.3g}"


def verdict(label, value, at_least, at_most):
    if at_least is not None:
        target, is_met = f">= {at_least:g}", value >= at_least
    elif at_most is not None:
        target, is_met = f"<= {at_most:g}", value <= at_most
    else:
        return ""
    verdicts.append(None if is_met else f"{label}: {figure(value)}, target {target}")
    return f"target {target}: {'met' if is_met else 'MISSED'}"


def compare(label, ours, other_name, others, unit, *, at_least=None, at_most=None):
    """Print the median of `ours[i] / others[i]`, with its lowest and highest."""
    ratios = [mine / theirs for mine, theirs in zip(ours, others, strict=True)]
    ratio = statistics.median(ratios)
    mine, theirs = (figure(statistics.median(values)) + unit for values in (ours, others))
    spread = f"{ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    print(
        f"  {label:<38} {mine:>10}  {other_name} {theirs}  {spread}"
        f"  {verdict(label, ratio, at_least, at_most)}",
        flush=True,
    )


def report(label, value, unit, *, at_least=None, at_most=None):
    """Print a figure that has no peer."""
    print(
        f"  {label:<38} {figure(value) + unit:>10}  {verdict(label, value, at_least, at_most)}",
        flush=True,
    )
