"""`dwenv probe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, percent, progress_bar, resumable, show, show_estimate, show_json, show_usage, table


def probe(
    spec: Annotated[str, Argument(help="The agent to question, such as `expert` or `llm,model=NAME,temperature=0`.")],
    games: Annotated[Path | None, Option(help="Recorded games to ask about, in place of fresh ones.")] = None,
    opponent: Annotated[
        str | None,
        Option(help="Who intercepts, and gives fresh games' other clues. By default the record, or embedding."),
    ] = None,
    deals: Annotated[
        int | None, Option(help="How many games. By default 50 fresh ones, or all that are recorded.")
    ] = None,
    lang: options.Lang = None,
    rules: options.Rules = None,
    deck: options.Deck = None,
    split: options.Split = "dev",
    encoding: options.Encoding = "utf-8",
    seed: Annotated[int, Option(help="For the deals and the agents.")] = 0,
    out: Annotated[Path | None, Option(help="The folder for the transcripts. By default a new one in runs/.")] = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Test what an agent thinks others know: perspective taking, representational change and false belief."""
    from dwenv import evaluation
    from dwenv.evaluation.probing.figures import BELIEFS, PERSPECTIVE
    from dwenv.evaluation.probing.running import ANSWERS_FILE
    from dwenv.files.manifests import new_folder

    out = out or new_folder("probe")
    with resumable(out), progress_bar("games") as progress:
        result = evaluation.probe(
            spec,
            games,
            opponent=opponent,
            deals=deals,
            lang=lang,
            rules=rules,
            deck=deck,
            split=split,
            encoding=encoding,
            seed=seed,
            out=out,
            progress=progress,
            on_estimate=show_estimate(dry_run, json),
        )
    if json:
        show_json(result)
    else:
        show(f"{result.agent}, in {result.games:,} games in {result.lang}, with 95% intervals clustered by deal", "")
        against = f"Perspective taking, against {result.interceptor or 'the recorded interceptor'}"
        for title, role, labels in (
            (against, "encoder", PERSPECTIVE),
            ("Beliefs about keywords", "interceptor", BELIEFS),
        ):
            rows = table(title, f"as {role}, it", "%", "cases")
            for name, label in labels.items():
                figure = result.figures.get(name)
                rows.add_row(
                    label, percent(figure.value, figure.interval) if figure else "", f"{figure.n if figure else 0:,}"
                )
            show(rows)
        if result.unanswered:
            missing = f"{result.unanswered:,} of {result.questions:,} questions had no legal answer."
            show(f"{missing} The first: {result.first_fault}")
        show_usage(result.usage)
    note(f"Every question and answer is in {out / ANSWERS_FILE}")
