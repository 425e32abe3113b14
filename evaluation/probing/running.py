"""Running the probes on fresh or recorded games."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from dwenv.agents.base import Agent
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.benchmarking.speeches import Speeches, counting
from dwenv.evaluation.probing.figures import Figure, Marks
from dwenv.evaluation.probing.interviews import VERSION, Exchange, Game, beliefs, predictions
from dwenv.files.folders import claim_folder
from dwenv.files.formats import write_json
from dwenv.files.text import PathLike, replacing
from dwenv.replays.reading import read_games
from dwenv.replays.sample import find_data
from dwenv.rules.records import Entrant, Record
from dwenv.rules.sets import RuleSet, rule_set
from dwenv.words import DeckSource

RESULT_FILE = "probe.json"
ANSWERS_FILE = "answers.jsonl"
FRESH_DEALS, MAX_DEALS = 50, 100_000
_ROUNDS = 4
_LISTENER = "embedding"
_GAMES_AT_ONCE = 16


class Probe(Struct, frozen=True, kw_only=True):
    """`interceptor` made the guesses that were to be predicted, or is `None` for those that the games recorded."""

    version: int
    agent: str
    lang: str
    interceptor: str | None
    games: int
    figures: dict[str, Figure]
    questions: int
    unanswered: int
    first_fault: str | None


@checked
def probe(
    spec: Spec,
    games: PathLike | None = None,
    *,
    opponent: Spec | None = None,
    deals: int | None = None,
    lang: str | None = None,
    rules: str | RuleSet | None = None,
    deck: DeckSource = None,
    split: str = "dev",
    encoding: str = "utf-8",
    seed: int = 0,
    out: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Probe:
    """What the agent thinks others know, in the recorded `games`, or else in fresh ones against the `opponent`.

    With `out`, every question and answer is kept there, with the result.
    """
    if deals is not None and not 1 <= deals <= MAX_DEALS:
        raise DwenvError(f"deals must be from 1 to {MAX_DEALS:,}, not {deals}")
    recorded = _recorded(games, deals, lang, rules, split, encoding) if games else []
    setup = CheckedOptions.of(lang=recorded[0].lang if recorded else lang, deck=deck, rules=rules or "dogwhistle")
    agent = make_agent(spec, setup.lang, deck=deck)
    if not agent.overrides("answer_probe"):
        raise DwenvError(f"agent {name_of(spec)!r} answers no probes; give it the method answer_probe")
    if opponent is None and not (recorded and all(record.guesses_recorded for record in recorded)):
        opponent = _LISTENER
    rival = None if opponent is None else make_agent(opponent, setup.lang, deck=deck)
    for played in {rule_set(record.rules) for record in recorded} or {setup.rules}:
        for each in filter(None, (agent, rival)):
            each.check_rules(played)
    count = len(recorded) or deals or FRESH_DEALS
    advance, marks, faults, questions = counting(progress, (2 if recorded else 4) * count), Marks(), [], 0

    def speeches(speaker: Agent, name: str, interceptor: Agent | None) -> list[Record]:
        cast = Entrant(name, name, _LISTENER, _LISTENER)
        playing = Speeches(speaker, cast, setup.rules, setup.lang, setup.deck, seed, _ROUNDS, interceptor)
        return playing.play(count, None, None, advance)

    with ExitStack() as stack:
        if out:
            stack.enter_context(claim_folder(Path(out), "probing there", lambda: _require_empty(Path(out))))
            answers = stack.enter_context(stack.enter_context(replacing(Path(out) / ANSWERS_FILE)).open("wb"))
        own = theirs = recorded
        if rival and opponent and not recorded:
            own, theirs = speeches(agent, name_of(spec), rival), speeches(rival, name_of(opponent), None)
        asking: list[tuple[list[Record], Callable[[list[Game]], list[Exchange]]]] = [
            (own, lambda some: predictions(agent, some, rival if recorded else None, seed)),
            (theirs, lambda some: beliefs(agent, some, seed)),
        ]
        for records, interview in asking:
            for some in _batches(enumerate(records)):
                exchanges = interview(some)
                # A run plays each deal several times, so its games are grouped by their keywords.
                marks.add(exchanges, {game: frozenset(record.keywords) for game, record in some})
                faults += [each.fault for each in exchanges if each.fault]
                questions += len(exchanges)
                if out:
                    answers.write(msgspec.json.Encoder().encode_lines(exchanges))
                advance(len(some))
        if len(faults) == questions and all(fault.startswith("error") for fault in faults):
            raise DwenvError(
                f"agent {name_of(spec)!r} failed on every question: {faults[0]}"
                if faults
                else "the games hold no turn to ask about: none goes past its first round"
            )
        result = Probe(
            version=VERSION,
            agent=name_of(spec),
            lang=setup.lang,
            interceptor=None if opponent is None else name_of(opponent),
            games=count,
            figures=marks.figures(),
            questions=questions,
            unanswered=len(faults),
            first_fault=next(iter(faults), None),
        )
        if out:
            write_json(Path(out) / RESULT_FILE, result)
    return result


def _recorded(
    path: PathLike, most: int | None, lang: str | None, rules: object, split: str, encoding: str
) -> list[Record]:
    if rules is not None:
        raise DwenvError("recorded games have their own rules; give rules only for fresh ones")
    records = list(islice(read_games(find_data(path, lang), split=split, encoding=encoding), most or MAX_DEALS + 1))
    if len(records) > MAX_DEALS:
        raise DwenvError(f"{path}: holds over {MAX_DEALS:,} games; take some with --deals")
    if len(langs := {lang or records[0].lang, *(record.lang for record in records)}) > 1:
        other = max(langs - {lang or records[0].lang})
        raise DwenvError(f"{path}: holds games in {other}, and this probe is in {lang or records[0].lang}")
    return records


def _require_empty(folder: Path) -> None:
    if any(not entry.name.startswith(".") for entry in folder.glob("*")):
        raise DwenvError(f"{folder}: is not empty; choose another folder")


def _batches(games: Iterable[Game]) -> Iterator[list[Game]]:
    rest = iter(games)
    while some := list(islice(rest, _GAMES_AT_ONCE)):
        yield some
