"""`dwenv tournament`, `dwenv crossplay` and `dwenv report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, progress_bar, resumable, show, show_estimate, show_json
from dwenv.errors import DwenvError

if TYPE_CHECKING:
    from dwenv.evaluation.benchmarking.results import Benchmark
    from dwenv.evaluation.statistics.people import PeopleResults
    from dwenv.evaluation.statistics.results import Results

Deals = Annotated[int | None, Option(help="How many deals each pairing plays. The default is 100.")]
Seed = Annotated[int | None, Option(help="Decides the deals and the agents' chances. The default is 0.")]


def tournament(
    specs: Annotated[
        list[str] | None,
        Argument(help="Specs such as `pragmatic` or `my_bots:Sly,k=3`, or a TOML file. Default: the bundled agents."),
    ] = None,
    deals: Deals = None,
    seed: Seed = None,
    rules: options.Rules = None,
    lang: options.Lang = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    decoder: Annotated[str | None, Option(help="A spec that decodes for every team.")] = None,
    interceptor: Annotated[str | None, Option(help="A spec that intercepts for every team.")] = None,
    self_play: Annotated[bool | None, Option(help="Whether each entrant also meets itself, as by default.")] = None,
    out: options.RunFolder = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Play a round robin, each deal twice with the sides swapped."""
    from dwenv import evaluation

    settings: dict[str, Any] = {"entrants": specs} if specs else {}
    if specs and any(spec.lower().endswith(".toml") and "=" not in spec for spec in specs):
        if len(specs) > 1:
            raise DwenvError("give either specs or one TOML file")
        settings = evaluation.read_tournament(specs[0])
    settings |= _given(deals=deals, seed=seed, rules=rules, lang=lang, deck=deck, out=out, workers=workers, ray=ray)
    settings |= _given(decoder=decoder, interceptor=interceptor, self_play=self_play)
    _run("tournament", settings | _given(vocabulary=options.size_or_path(vocabulary)), dry_run, json)


def crossplay(
    specs: Annotated[list[str], Argument(help="Specs, each of which encodes and decodes.")],
    decoder: Annotated[list[str] | None, Option(help="A further spec that only decodes. May be repeated.")] = None,
    interceptor: Annotated[
        list[str] | None, Option(help="May be repeated. By default `embedding`, with `default` and `stranger`.")
    ] = None,
    deals: Deals = None,
    seed: Seed = None,
    rules: options.Rules = None,
    lang: options.Lang = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    out: options.RunFolder = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Pair every encoder with every decoder, to see whose clues others can read."""
    settings = _given(specs=specs, decoders=decoder, interceptors=interceptor, deals=deals, seed=seed, rules=rules)
    settings |= _given(lang=lang, deck=deck, vocabulary=options.size_or_path(vocabulary))
    _run("crossplay", settings | _given(out=out, workers=workers, ray=ray), dry_run, json)


def report(
    folders: Annotated[
        list[Path], Argument(help="The folder of a run, a benchmark or a server, or several of one experiment.")
    ],
    html: Annotated[Path | None, Option(help="Where the page goes. By default report.html in the folder.")] = None,
    csv: Annotated[Path | None, Option(help="Where the table goes. By default beside the games.")] = None,
    json: options.Json = False,
) -> None:
    """Compute results again from the records, and write the HTML report. Several runs are pooled."""
    from dwenv.evaluation.reports import reporting

    html, csv = reporting.default_files(folders, html, csv)
    _show(reporting.report(folders, html=html, csv=csv), json)
    note(f"The report is {html}, and the table {csv}")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _run(kind: str, settings: dict[str, Any], dry_run: bool, json: bool) -> None:
    from dwenv import evaluation
    from dwenv.evaluation.reports import reporting
    from dwenv.evaluation.runs.plan import REPORT_FILE
    from dwenv.files.manifests import new_folder

    out = Path(settings.setdefault("out", new_folder(kind)))
    with resumable(out), progress_bar("games") as progress:
        results = getattr(evaluation, kind)(**settings, progress=progress, on_estimate=show_estimate(dry_run, json))
    # The files come first, since a reader such as `head` may close the pipe. A full disk still leaves the tables.
    try:
        reporting.write_run_files(results, out)
    finally:
        _show(results, json)
    note(f"The games are in {out}. To look through them, open {out / REPORT_FILE}")


def _show(results: "Results | PeopleResults | Benchmark", json: bool) -> None:
    from dwenv.cli.results import describe

    if json:
        show_json(results)
    else:
        show(*describe(results))
