"""Measuring agents: on recorded clues, and against each other."""

from dwenv.evaluation.accuracy.scoring import evaluate
from dwenv.evaluation.benchmarking.running import benchmark
from dwenv.evaluation.hosting import host
from dwenv.evaluation.runs.config import read_tournament
from dwenv.evaluation.runs.contests import crossplay, tournament
from dwenv.evaluation.runs.reporting import report

__all__ = ["benchmark", "crossplay", "evaluate", "host", "read_tournament", "report", "tournament"]
