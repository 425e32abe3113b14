"""`dwenv benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, percent, progress_bar, resumable, show, show_json, table
from dwenv.render import plain


def benchmark(
    specs: Annotated[list[str], Argument(help="Specs such as `expert` or `my_bots:Sly,k=3`.")],
    lang: Annotated[str, Option(help="zh or en.")] = "zh",
    out: Annotated[
        Path | None, Option(help="The folder; give it again to resume. By default a new one in runs/.")
    ] = None,
    study: Annotated[int, Option(help="Games that the cracker studies. Fewer are not comparable.")] = 2000,
    version: Annotated[int, Option(help="Which version of the benchmark.")] = 1,
    json: options.Json = False,
) -> None:
    """Measure each agent's edge: its codes that a stranger decodes, less those that a prepared opponent cracks."""
    from dwenv import evaluation
    from dwenv.evaluation.benchmarking.running import REPORT_FILE
    from dwenv.evaluation.benchmarking.scores import caveats
    from dwenv.files.manifests import new_folder

    out = out or new_folder("benchmark")
    with resumable(out), progress_bar("games") as progress:
        result = evaluation.benchmark(specs, lang=lang, out=out, study=study, version=version, progress=progress)
    if json:
        show_json(result)
    else:
        title = f"Benchmark {result.version}, {result.lang}: % of codes, with 95% intervals"
        clues = table(title, "as encoder", "edge", "decoded", "cracked", "deck unknown")
        guesses = table("On stored turns", "as guesser", "reads", "cracks")
        for score in sorted(result.entrants, key=lambda score: -score.edge):
            shown = {name: percent(getattr(score, name), interval) for name, interval in score.intervals.items()}
            clues.add_row(plain(score.agent), *map(shown.get, ("edge", "decoded", "cracked", "cracked_unknown_deck")))
            guesses.add_row(plain(score.agent), shown["reads"], shown["cracks"])
        show(clues, guesses, "A cracker gives only a lower bound on what can be cracked.", *caveats(result))
    note(f"The report is {out / REPORT_FILE}")
