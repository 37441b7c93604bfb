"""Exchanges on loopback, speaking their real protocols, for the demo, tests and benchmarks."""

from crossbook.simulation.faults import Fault
from crossbook.simulation.firehose import Firehose
from crossbook.simulation.simulator import Simulator

__all__ = ["Fault", "Firehose", "Simulator"]
