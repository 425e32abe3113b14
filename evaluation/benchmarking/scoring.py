"""From the games in a benchmark's folder to its results. None of the entrants' code is needed."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import combinations
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.lexicon import Integers
from dwenv.agents.specs import CONTROLS, make_agent
from dwenv.agents.vectors.recipes import uses_reserved_model
from dwenv.errors import DwenvError
from dwenv.evaluation.benchmarking import protocol as frozen
from dwenv.evaluation.benchmarking.folder import ENTRANTS, EntrantFolder, Kind
from dwenv.evaluation.benchmarking.guessing import Guesses, attack, guess
from dwenv.evaluation.benchmarking.protocol import JUDGE, Protocol, checksum_of
from dwenv.evaluation.benchmarking.results import Benchmark, Comparison, Score
from dwenv.evaluation.benchmarking.scores import Scorer, as_fields, share_guessed
from dwenv.evaluation.runs.plan import Plan
from dwenv.evaluation.statistics.intervals import mean_interval
from dwenv.evaluation.statistics.usage import UsageCounter, usage_warnings
from dwenv.replays.records import read_records
from dwenv.rules.deals import draw_deal
from dwenv.rules.records import Record
from dwenv.rules.sets import rule_set
from dwenv.seeds import seat_rng
from dwenv.words import Deck, load_deck

_LESS_STUDY = "after less study"
_STORED_FIGURES = {"decoder": "reads", "interceptor": "cracks"}


class Listeners(NamedTuple):
    """The attackers and readers that the user adds, by name."""

    attackers: Mapping[str, Agent]
    readers: Mapping[str, Agent]


class Scored(NamedTuple):
    """`survived` has the rounds of each game of the trial."""

    score: Score
    survived: Integers


def score_entrant(
    entrant: EntrantFolder, protocol: Protocol, deck: Deck | None, added: Listeners, from_elsewhere: bool
) -> Scored | None:
    """`None` if its games are unfinished. If they come `from_elsewhere`, no guess of the benchmark's own is trusted."""
    plan, games = entrant.games()
    if len(games) < protocol.games:
        return None
    if from_elsewhere:
        _check_deals(entrant, plan, games, protocol, deck)
    with threadpool_limits(1):
        _add_own_guesses(entrant, plan, games, protocol, deck, from_elsewhere)
    trial = protocol.trial_games()
    for name, agent in added.attackers.items():
        entrant.add_attacker(_unless_all_failed(attack(name, agent, games, protocol)), games)
    for name, agent in added.readers.items():
        entrant.save_guesses("reader", _unless_all_failed(guess(Guesses(name), agent, "decoder", games, trial)))

    # The benchmark's own come first, so that they win a tie.
    saved = entrant.guesses("attacker")
    attackers = {name: saved[name] for name in frozen.ATTACKERS} | saved
    readers, checks, stored = entrant.guesses("reader"), entrant.guesses("check"), entrant.info.stored_guesses
    scorer = Scorer(protocol, games, attackers)
    entrant.save_trial(plan, [games[number] for number in trial], scorer.best.attacker, scorer.best.guesses.tolist())

    name, figures, usage = entrant.info.agent, scorer.figures(), UsageCounter()
    stored_games = list(read_records(frozen.stored_turns(protocol.lang)))
    for role, guesses in stored.items():
        if guesses.failed < guesses.asked:
            figures[_STORED_FIGURES[role]] = share_guessed(guesses, stored_games)
    for game in games:
        usage.add_record(game)
    for guesses in (*stored.values(), *attackers.values(), *readers.values()):
        usage.add_totals(guesses.usage)
    differences = protocol.differences()
    if checksum_of(plan.agents[JUDGE]) != protocol.checksums[JUDGE]:
        differences.append("live judge")
    uses_reserved_data = _uses_reserved_data(entrant, plan)
    flags = [
        *_flags(differences, uses_reserved_data, scorer.forfeited(), games),
        *scorer.flags(_best_learner(attackers, games), checks[_LESS_STUDY], checks.get(JUDGE)),
        *_failure_flags(stored, attackers | readers),
    ]
    if not uses_reserved_data and (shared := set(plan.agents[name].models) & set(plan.agents[JUDGE].models)):
        flags.append(f"shares the model {min(shared)} with judge, which may read it too well.")
    score = Score(
        agent=name,
        **as_fields(figures, absent=_STORED_FIGURES.values()),
        rounds=list(scorer.rounds()),
        forfeited=scorer.forfeited(),
        comparable=not differences,
        studied_turns=len(protocol.splits(games)[0].study) * len(games[0].turns),
        best_attacker=scorer.best.attacker,
        attackers=dict(scorer.attackers()),
        readers=dict(scorer.readers(readers)),
        uses_reserved_data=uses_reserved_data,
        flags=[f"{name} {flag}" for flag in flags],
        usage=usage.totals(),
        played_with=plan.software.get("dwenv"),
        games=f"{ENTRANTS}/{entrant.path.name}/{entrant.trial.name}",
    )
    return Scored(score, scorer.survived)


def summarise(protocol: Protocol, scored: Sequence[Scored], unfinished: Sequence[str]) -> Benchmark:
    ranked = sorted(scored, key=lambda each: each.score.rank())
    comparisons = [
        Comparison(first.score.agent, second.score.agent, float(gaps.mean()), mean_interval(gaps))
        for first, second in combinations(ranked, 2)
        for gaps in [first.survived - second.survived]
    ]
    scores = [each.score for each in scored]
    warnings = [warning for score in scores for warning in (*score.flags, *usage_warnings(score.usage))]
    added = {name for score in scores for name in score.attackers}
    warnings += [
        f"{score.agent} has not met the attacker {name!r}, as others here have. Add it again with --attacker."
        for score in scores
        for name in sorted(added - score.attackers.keys())
    ]
    warnings += [
        f"{name} is left out, since its games are unfinished. Enter it again to resume." for name in unfinished
    ]
    return Benchmark(protocol.version, protocol.lang, scores, version("dwenv"), protocol, comparisons, warnings)


def _add_own_guesses(
    entrant: EntrantFolder, plan: Plan, games: Sequence[Record], protocol: Protocol, deck: Deck | None, again: bool
) -> None:
    """Those of the benchmark's attackers and readers that the folder lacks, or all of them `again`."""
    trial, rules = protocol.trial_games(), rule_set(protocol.rules)

    def agent(spec: str) -> Agent:
        return make_agent(spec, protocol.lang, deck=deck, rules=rules)

    def is_due(kind: Kind, name: str) -> bool:
        return again or not entrant.guesses_file(kind, name).exists()

    for name, spec in frozen.ATTACKERS.items():
        if is_due("attacker", name):
            entrant.save_guesses("attacker", attack(name, agent(spec), games, protocol))
    for name, spec in frozen.READERS.items():
        if is_due("reader", name):
            entrant.save_guesses("reader", guess(Guesses(name), agent(spec), "decoder", games, trial))
    if is_due("check", _LESS_STUDY):
        learner = agent(frozen.ATTACKERS[_best_learner(entrant.guesses("attacker"), games)])
        entrant.save_guesses("check", attack(_LESS_STUDY, learner, games, protocol, 0 if protocol.folds else 1 / 4))
    if again:
        seat = rules.seat("red", "decoder", 0)
        judged = guess(
            Guesses(JUDGE), agent(JUDGE), "decoder", games, trial, lambda n: seat_rng(plan.series, n, 0, seat)
        )
        entrant.save_guesses("check", judged)


def _best_learner(attackers: Mapping[str, Guesses], games: Sequence[Record]) -> str:
    """Of the two attackers that gain the most from their study."""
    return max((frozen.STUDIED, frozen.BAYESIAN), key=lambda name: attackers[name].count_right(games))


def _check_deals(
    entrant: EntrantFolder, plan: Plan, games: Sequence[Record], protocol: Protocol, deck: Deck | None
) -> None:
    rules, keywords = rule_set(protocol.rules), load_deck(deck, protocol.lang)
    if (plan.kind, plan.seed, plan.rules, plan.deals) != ("benchmark", protocol.seed, protocol.rules, protocol.games):
        raise DwenvError(f"{entrant.played}: these games were not played under this benchmark's protocol")
    for number, game in enumerate(games):
        deal = draw_deal(keywords, rules, plan.series, number)
        if (game.keywords, (tuple(turn.code for turn in game.turns),)) != (deal.keywords, deal.codes):
            raise DwenvError(f"{entrant.played}: game {number} is not the deal that the benchmark gives it")


def _uses_reserved_data(entrant: EntrantFolder, plan: Plan) -> bool | None:
    models = plan.agents[plan.entrants[0].encoder].models
    if entrant.info.loaded_reserved_data or uses_reserved_model(models, plan.lang):
        return True
    return False if models or entrant.info.agent.lower() in CONTROLS else None


def _flags(
    differences: list[str], uses_reserved_data: bool | None, forfeited: float, games: Sequence[Record]
) -> Iterator[str]:
    if differences:
        yield f"is not comparable with published figures: it differs from the protocol in {', '.join(differences)}."
    if uses_reserved_data:
        yield "uses reserved data, that of judge or stranger, which makes its figures too good."
    elif uses_reserved_data is None:
        yield "does not say which models it depends on, so it may have been trained on reserved data."
    if forfeited:
        example = next((fault.detail for game in games for fault in game.faults if fault.role == "encoder"), "")
        yield f"forfeited {forfeited:.1%} of its turns, which count as missed and cracked. The first: {example}"


def _failure_flags(own: Mapping[str, Guesses], listeners: Mapping[str, Guesses]) -> Iterator[str]:
    for role, guesses in own.items():
        if guesses.failed:
            yield f"failed, as {role} on the stored turns, {_failures(guesses)}"
    for name, guesses in listeners.items():
        if guesses.failed:
            yield f"met the listener {name!r}, which failed {_failures(guesses)}"


def _unless_all_failed(guesses: Guesses) -> Guesses:
    """A broken listener is not saved, since it would flag every entrant of the folder from then on."""
    if guesses.failed == guesses.asked > 0:
        raise DwenvError(f"the listener {guesses.listener!r} failed {_failures(guesses)}")
    return guesses


def _failures(guesses: Guesses) -> str:
    return f"{guesses.failed:,} of {guesses.asked:,} guesses. The first: {guesses.first_failure}"
