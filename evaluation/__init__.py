"""Measuring agents: on recorded clues, and against each other."""

from dwenv.evaluation.accuracy.scoring import evaluate
from dwenv.evaluation.benchmarking.running import benchmark
from dwenv.evaluation.hosting import host
from dwenv.evaluation.probing.running import probe
from dwenv.evaluation.runs.config import read_tournament
from dwenv.evaluation.runs.contests import crossplay, tournament
from dwenv.evaluation.runs.reporting import report
from dwenv.evaluation.tidy import export, export_rows

__all__ = [
    "benchmark",
    "crossplay",
    "evaluate",
    "export",
    "export_rows",
    "host",
    "probe",
    "read_tournament",
    "report",
    "tournament",
]
