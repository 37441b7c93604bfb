"""What can go wrong with a frame on its way to a client."""

import enum
from dataclasses import dataclass
from typing import Literal

type Kind = Literal["book", "trades"]


class Fault(enum.Enum):
    """What happens to a frame."""

    DROP = enum.auto()
    """It is lost."""
    REPEAT = enum.auto()
    """It arrives twice."""
    REORDER = enum.auto()
    """It arrives after the next frame of its subscription."""
    CORRUPT = enum.auto()
    """It is well formed, but the best bid's or a trade's size is wrong."""
    GARBLE = enum.auto()
    """It is cut short, so it is not JSON."""


@dataclass
class _Planned:
    fault: Fault
    kind: Kind
    instrument: str | None
    count: int


class FaultPlan:
    """The faults that wait for a venue's next frames."""

    def __init__(self) -> None:
        self._planned: list[_Planned] = []

    def add(self, fault: Fault, kind: Kind, instrument: str | None, count: int) -> None:
        """Plan `fault` for `count` frames, of one instrument or any."""
        self._planned.append(_Planned(fault, kind, instrument, count))

    def take(self, kind: Kind, instrument: str) -> Fault | None:
        """The fault, if any, for a frame about to be sent."""
        for planned in self._planned:
            if planned.kind == kind and planned.instrument in (None, instrument):
                planned.count -= 1
                if planned.count <= 0:
                    self._planned.remove(planned)
                return planned.fault
        return None
