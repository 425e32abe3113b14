"""Measuring agents: on recorded clues, and against each other."""

from dwenv.evaluation.accuracy.scoring import evaluate
from dwenv.evaluation.benchmarking.running import benchmark
from dwenv.evaluation.probing.running import probe
from dwenv.evaluation.reports.exports import export, export_rows
from dwenv.evaluation.reports.reporting import report
from dwenv.evaluation.tournaments.config import read_tournament
from dwenv.evaluation.tournaments.contests import crossplay, tournament
from dwenv.evaluation.tournaments.hosting import host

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
