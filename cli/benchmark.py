"""`dwenv benchmark`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import RenderableType
from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, percent, progress_bar, resumable, show, show_estimate, show_json, table
from dwenv.render import plain

if TYPE_CHECKING:
    from dwenv.evaluation.benchmarking.results import Benchmark


def benchmark(
    specs: Annotated[list[str] | None, Argument(help="Specs such as `expert` or `my_bots:Sly,k=3`.")] = None,
    lang: options.Lang = None,
    small: Annotated[bool, Option("--small", help="125 games in place of 9,500. Compare only within a size.")] = False,
    attacker: Annotated[list[str] | None, Option(help="An attacker of your own. May be repeated.")] = None,
    reader: Annotated[list[str] | None, Option(help="A decoder to report beside `judge`. May be repeated.")] = None,
    source: Annotated[
        list[Path] | None, Option("--from", help="A benchmark's folder, whose games are scored again. May be repeated.")
    ] = None,
    encoder_only: Annotated[bool, Option("--encoder-only", help="Leave out `reads` and `cracks`.")] = False,
    study: Annotated[int | None, Option(help="Games that the attackers study. Only 8,000 is comparable.")] = None,
    rules: options.Rules = None,
    deck: options.Deck = None,
    seed: Annotated[int | None, Option(help="Decides the deals. Only 0 is comparable.")] = None,
    version: Annotated[int, Option(help="Which version of the benchmark.")] = 2,
    out: options.RunFolder = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Measure how many rounds each agent's clues survive, with `judge` decoding and a prepared opponent."""
    from dwenv import evaluation
    from dwenv.evaluation.runs.plan import REPORT_FILE
    from dwenv.files.manifests import new_folder

    out = out or new_folder("benchmark")
    with resumable(out), progress_bar("games") as progress:
        result = evaluation.benchmark(
            specs or (),
            lang=lang,
            out=out,
            small=small,
            study=study,
            attackers=attacker or (),
            readers=reader or (),
            sources=source or (),
            encoder_only=encoder_only,
            rules=rules,
            deck=deck,
            seed=seed,
            version=version,
            workers=1 if workers is None else workers,
            ray=ray,
            progress=progress,
            on_estimate=show_estimate(dry_run, json),
        )
    if json:
        show_json(result)
    else:
        show(*describe_benchmark(result))
    note(f"The report is {out / REPORT_FILE}")


def describe_benchmark(result: "Benchmark") -> Iterator[RenderableType]:
    size = f", {result.protocol.size} size" if result.protocol else ""
    title = f"Benchmark {result.version}, {result.lang}{size}: rounds survived and % of codes, with 95% intervals"
    clues = table(title, "as encoder", "survived", "decoded", "cracked", "best attacker")
    others = table("% of codes", "", "edge", "cracked, deck unknown", "reads", "cracks")
    listeners = table(
        "Each listener: % of codes, and rounds survived", "", "", "decoded", "cracked", "survived", labels=2
    )
    for score in result.ranked():
        name, shown = plain(score.agent), {n: percent(getattr(score, n), ends) for n, ends in score.intervals.items()}
        survived = "" if score.survived is None else _rounds(score.survived, score.intervals["survived"])
        clues.add_row(name, survived, shown["decoded"], shown["cracked"], plain(score.best_attacker or ""))
        others.add_row(name, *map(shown.get, ("edge", "cracked_unknown_deck", "reads", "cracks")))
        for at, (listener, each) in enumerate([*score.readers.items(), *score.attackers.items()]):
            figures = percent(each.decoded), percent(each.cracked), f"{each.survived:.2f}"
            listeners.add_row("" if at else name, plain(listener), *figures)
    yield from (clues, others)
    if listeners.rows:
        yield listeners
    ranks = [score.agent for score in result.ranked()]
    leads = [pair for pair in result.comparisons if abs(ranks.index(pair.other) - ranks.index(pair.agent)) == 1]
    for pair in leads:
        yield f"{pair.agent} outlasts {pair.other} by {_rounds(pair.difference, pair.interval)} rounds on the same deals."
    yield "judge is model-made, and an attacker gives only a lower bound on what can be cracked."
    yield from (each.describe() for score in result.entrants for each in score.usage)
    yield from result.warnings


def _rounds(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.2f} ({interval[0]:.2f}{'–' if interval[0] >= 0 else ' to '}{interval[1]:.2f})"
