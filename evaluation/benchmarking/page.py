"""The benchmark's report."""

from pathlib import Path

from dwenv.evaluation.benchmarking.scores import Benchmark, caveats
from dwenv.evaluation.html.pages import write_page


def write_benchmark(path: Path, result: Benchmark) -> None:
    ranked = sorted(result.entrants, key=lambda score: -score.edge)
    write_page(
        path, "benchmark.html", set_aside=True, title="Benchmark", result=result, ranked=ranked, caveats=caveats(result)
    )
