"""`dwenv play`."""

import secrets
from pathlib import Path
from typing import Annotated

from rich.rule import Rule
from typer import Option

from dwenv.cli import options
from dwenv.cli.output import note, show, show_estimate, show_usage
from dwenv.errors import MoveError
from dwenv.files.text import printable
from dwenv.render import show_record, show_view
from dwenv.rules.moves import Move, check_move, parse_move
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, View
from dwenv.rules.wording import count_of, example_code, write_code


def play(
    seat: Annotated[str, Option(help="red_0, red_1, blue_0 or, with four players, blue_1.")] = "red_0",
    partner: Annotated[str, Option(help="Your teammate's spec.")] = "embedding",
    opponent: Annotated[str, Option(help="The other team's spec.")] = "embedding",
    rules: options.Rules = None,
    lang: options.Lang = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    seed: Annotated[int | None, Option(help="Decides the deal. By default it is new each time.")] = None,
    out: Annotated[Path, Option(help="The file that the game's record is added to.")] = Path("runs/played.jsonl"),
    dry_run: options.DryRun = False,
) -> None:
    """Take a seat against agents."""
    from dwenv.evaluation import host
    from dwenv.evaluation.statistics.usage import UsageCounter

    try:
        record = host(
            _ask,
            seat,
            partner=partner,
            opponent=opponent,
            seed=secrets.randbits(63) if seed is None else seed,
            out=out,
            on_estimate=show_estimate(dry_run),
            rules=rules or "dogwhistle",
            lang=lang,
            deck=deck,
            vocabulary=options.size_or_path(vocabulary),
        )
    except (EOFError, KeyboardInterrupt):
        show("")
        note(f"You left the game. Any finished rounds are in {out}")
        return
    show(Rule("The game is over"), show_record(record))
    usage = UsageCounter()
    usage.add_record(record)
    show_usage(usage.totals())
    note(f"The record is in {out}")


def _ask(view: View) -> Move:
    tied = view.role == "keyword_guesser"
    show(Rule("Tie-break" if tied else f"Round {view.round + 1}: you are the {view.role}"), show_view(view), "")
    if isinstance(view, EncoderView):
        return _ask_clues(view)
    if not isinstance(view, DecoderView | InterceptorView):
        return tuple(_read(f"Their keyword in slot {slot}: ") for slot in range(view.rules.slots))
    show(f"{'Your teammate' if view.role == 'decoder' else 'The other team'} says: {'  |  '.join(view.clues)}")
    example = [*map(str, example_code(view.rules))]
    while True:
        try:
            return check_move(
                view,
                parse_move(
                    view.rules,
                    view.role,
                    _read(f"Their {count_of(len(example), 'slot')}, such as {' '.join(example)}: "),
                ),
            )
        except MoveError as error:
            show(f"Try again: {error.detail}.")


def _ask_clues(view: EncoderView) -> Move:
    show(f"Your code is {write_code(view.code)}.")
    clues: list[str] = []
    while len(clues) < len(view.code):
        slot = view.code[len(clues)]
        clue = _read(f"A clue for {slot} {view.keywords[slot]}: ")
        if fault := view.fault(clue, clues):
            show(f"Try again: {fault.detail}.")
        else:
            clues.append(clue)
    return tuple(clues)


def _read(prompt: str) -> str:
    return input(printable(prompt)).strip().encode(errors="replace").decode()
