"""A benchmark's report, and its table for a spreadsheet or a paper."""

from pathlib import Path

from dwenv.evaluation.benchmarking.results import Benchmark


def write_benchmark_files(result: Benchmark, folder: Path) -> None:
    from dwenv.evaluation.html.pages import write_page

    context = {"result": result, "ranked": result.ranked(), "caveats": result.warnings}
    write_page(folder / "report.html", "benchmark.html", set_aside=True, title="Benchmark", **context)
