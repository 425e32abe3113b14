"""`dwenv benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, progress_bar, resumable, show, show_estimate, show_json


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
    from dwenv.cli.results import describe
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
        show(*describe(result))
    note(f"The report is {out / REPORT_FILE}")
