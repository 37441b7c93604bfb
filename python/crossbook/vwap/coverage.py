"""Which of a market's trade ids are accounted for."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

RUNS_MAX = 1000


@dataclass(slots=True)
class Run:
    """A range of ids in which no trade is missing."""

    first_id: int
    last_id: int
    since_ns: int
    """Every trade after this time, up to `last_id`, is in the range."""


class Coverage:
    """Runs in rising order, with a gap between each and the next. The oldest are forgotten."""

    def __init__(self) -> None:
        self.runs: list[Run] = []

    def missing_at_or_below(self, trade_id: int) -> int:
        """The highest id, up to `trade_id`, that is not accounted for."""
        at = bisect_left(self.runs, trade_id, key=lambda run: run.last_id)
        return min(trade_id, self.runs[at].first_id - 1) if at < len(self.runs) else trade_id

    def add(self, new: Run) -> None:
        """Account for a range, joining it to the runs that it touches."""
        start = bisect_left(self.runs, new.first_id - 1, key=lambda run: run.last_id)
        stop = bisect_right(self.runs, new.last_id + 1, key=lambda run: run.first_id)
        joined = [new, *self.runs[start:stop]]
        self.runs[start:stop] = [
            Run(
                min(run.first_id for run in joined),
                max(run.last_id for run in joined),
                min(run.since_ns for run in joined),
            )
        ]
        del self.runs[:-RUNS_MAX]
