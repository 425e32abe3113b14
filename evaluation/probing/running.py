"""Running the probes on fresh or recorded games."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from dwenv.agents.interface.agent import Agent
from dwenv.agents.llm.cache import REPLIES_FOLDER, keeping_replies
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.probing.figures import Figure, FigureCounts
from dwenv.evaluation.probing.interviews import VERSION, Exchange, Game, Interviewer, questions_about
from dwenv.evaluation.runs.estimates import (
    Estimate,
    OnEstimate,
    chat_models,
    estimate_games,
    estimate_moves,
    merged,
    sample_games,
)
from dwenv.evaluation.runs.provenance import CHANGED_AGENT, must_repeat_its_moves, named_files, provenance_of
from dwenv.evaluation.runs.runner import Progress, Run, progress_in_parts
from dwenv.evaluation.statistics.usage import Usage, UsageCounter, usage_warnings
from dwenv.files.formats import short_checksum, write_json
from dwenv.files.manifests import Manifest, open_folder
from dwenv.files.text import PathLike, appending_lines
from dwenv.replays.reading import read_games
from dwenv.replays.sample import find_data
from dwenv.rules.records import Entrant, Match, Record
from dwenv.rules.sets import RuleSet, rule_set
from dwenv.words import DeckSource

RESULT_FILE = "probe.json"
ANSWERS_FILE = "answers.jsonl"
FRESH_DEALS, MAX_DEALS = 50, 100_000
# The fresh games in which the agent gives the clues, and those in which its opponent does.
_OWN_GAMES, _OPPONENTS_GAMES = "own-games", "opponents-games"
_ROUNDS = 4
_LISTENER = "embedding"
_GAMES_AT_ONCE = 16
_GAMES_ESTIMATED = 1000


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
    usage: list[Usage] = []
    warnings: list[str] = []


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
    progress: Progress | None = None,
    on_estimate: OnEstimate | None = None,
) -> Probe:
    """What the agent thinks others know, in the recorded `games`, or else in fresh ones against the `opponent`.

    With `out`, every answer is saved there as it is given, and the same call resumes.
    """
    if deals is not None and not 1 <= deals <= MAX_DEALS:
        raise DwenvError(f"deals must be from 1 to {MAX_DEALS:,}, not {deals}")
    recorded = _recorded(games, deals, lang, rules, split, encoding) if games else []
    setup = CheckedOptions.of(lang=recorded[0].lang if recorded else lang, deck=deck, rules=rules or "dogwhistle")
    if opponent is None and not (recorded and all(record.guesses_recorded for record in recorded)):
        opponent = _LISTENER
    specs = [spec] if opponent is None else [spec, opponent]
    files = [named_files(each, Path(out)) if out else {} for each in specs]
    agent, *rivals = agents = [make_agent(each, setup.lang, deck=deck) for each in specs]
    if not agent.overrides("answer_probe"):
        raise DwenvError(f"agent {name_of(spec)!r} answers no probes; give it the method answer_probe")
    for played in {rule_set(record.rules) for record in recorded} or {setup.rules}:
        for each in agents:
            each.check_rules(played)
    count = len(recorded) or deals or FRESH_DEALS
    names, stop_after = [*map(name_of, specs)], min(_ROUNDS, setup.rules.rounds)
    if on_estimate:
        on_estimate(_estimate(list(zip(names, agents, strict=True)), recorded, count, setup, stop_after))
    usage = UsageCounter()
    parts = progress_in_parts(progress, 2 if recorded else 4)
    interviewer = Interviewer(
        agent, rivals[0] if recorded and rivals else None, seed, partial(usage.add_moves, names[-1])
    )
    counts, faults, questions = FigureCounts(), [], 0

    with ExitStack() as stack:
        saved: dict[tuple[object, ...], Exchange] = {}
        if out:
            provenances = [provenance_of(*pair, setup.lang, True) for pair in zip(agents, specs, strict=True)]
            settings = {"agents": names, "provenance": provenances, "files": files, "seed": seed}
            settings |= {"games": count, "recorded games": short_checksum(msgspec.json.encode(recorded))}
            settings |= {"lang": setup.lang, "rules": setup.rules.name, "deck": setup.deck.checksum}
            writes = RESULT_FILE, ANSWERS_FILE, _OWN_GAMES, _OPPONENTS_GAMES, REPLIES_FOLDER
            folder = stack.enter_context(open_folder(out, Manifest.of("probe", settings, writes)))
            append = stack.enter_context(appending_lines(folder / ANSWERS_FILE))
            saved = {each.key: each for each in _read_answers(folder / ANSWERS_FILE)}
        stack.enter_context(keeping_replies(Path(out) if out else None))
        must_check = bool(saved) and any(map(must_repeat_its_moves, specs, provenances))

        own_games = opponents_games = recorded
        if opponent and not recorded:
            fresh = partial(Run.of_one_team, "probe", deals=count, seed=seed, rules=setup.rules, lang=setup.lang)
            fresh = partial(fresh, deck=deck, stop_after=stop_after)
            own_games, opponents_games = (
                fresh(encoder, _LISTENER, rival, out=out and Path(out, name), progress=next(parts)).in_order()
                for encoder, rival, name in ((spec, opponent, _OWN_GAMES), (opponent, _LISTENER, _OPPONENTS_GAMES))
            )
            for record in own_games + opponents_games:
                usage.add_record(record)

        for records, interview in ((own_games, interviewer.predictions), (opponents_games, interviewer.beliefs)):
            report = next(parts)
            for number, batch in enumerate(_batches(records)):
                # Asked again, the first questions show whether this is the agent that gave the saved answers.
                exchanges = interview(batch, {} if must_check and number == 0 else saved)
                if any(saved.get(each.key, each).answer != each.answer for each in exchanges):
                    raise DwenvError(f"{out}: " + CHANGED_AGENT.format(repr(name_of(spec))))
                if out:
                    append(msgspec.json.Encoder().encode_lines([each for each in exchanges if each.key not in saved]))
                # A run plays each deal several times, so its games are grouped by their keywords.
                counts.add(exchanges, {game: frozenset(record.keywords) for game, record in batch})
                for exchange in exchanges:
                    usage.add(names[0], exchange)
                faults += [each.fault for each in exchanges if each.fault]
                questions += len(exchanges)
                report(batch[-1][0] + 1, count)

        if not questions:
            raise DwenvError("the games hold no turn to ask about: none goes past its first round")
        if len(faults) == questions and all(fault.startswith("error") for fault in faults):
            raise DwenvError(f"agent {name_of(spec)!r} failed on every question: {faults[0]}")
        result = Probe(
            version=VERSION,
            agent=name_of(spec),
            lang=setup.lang,
            interceptor=None if opponent is None else name_of(opponent),
            games=count,
            figures=counts.figures(),
            questions=questions,
            unanswered=len(faults),
            first_fault=next(iter(faults), None),
            usage=usage.totals(),
            warnings=usage_warnings(usage.totals()),
        )
        if out:
            write_json(folder / RESULT_FILE, result)
    return result


def _estimate(
    agents: list[tuple[str, Agent]], recorded: list[Record], count: int, setup: CheckedOptions, stop_after: int
) -> list[Estimate]:
    """`agents` has the name and the agent of the one who is probed, and of any opponent."""
    (name, agent), (rival_name, rival) = agents[0], agents[-1]
    if not any(any(chat_models(each)) for each in (agent, rival)):
        return []
    games = recorded[:_GAMES_ESTIMATED] or [record for record, _ in sample_games(setup, stop_after)]
    estimates = estimate_moves(
        name, agent, [each for game in games for each in questions_about(game)], count / len(games)
    )
    if not recorded:
        own, other = Entrant("", name, _LISTENER, rival_name), Entrant("", rival_name, _LISTENER, _LISTENER)
        seated = {_LISTENER: Agent()} | dict(agents)
        estimates += estimate_games(seated, [Match(own, own), Match(other, other)], count, setup, stop_after)
    elif len(agents) > 1:
        views = [view for game in games for view, _ in game.views("interceptor")]
        estimates += estimate_moves(rival_name, rival, views, count / len(games))
    return merged(estimates)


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


def _read_answers(path: Path) -> list[Exchange]:
    try:
        return msgspec.json.Decoder(Exchange).decode_lines(path.read_bytes())
    except msgspec.DecodeError as error:
        raise DwenvError(f"{path}: damaged: {error}") from None


def _batches(records: list[Record]) -> Iterator[list[Game]]:
    games = list(enumerate(records))
    return (games[start : start + _GAMES_AT_ONCE] for start in range(0, len(games), _GAMES_AT_ONCE))
