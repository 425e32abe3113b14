"""Playing a batch of games in step, so that each agent is asked for many moves at once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace
from numpy.random import Generator

from dwenv import engine
from dwenv.agents.asking import apply, ask, collecting_conversations
from dwenv.agents.base import Agent
from dwenv.evaluation.runs.plan import Batch, Plan
from dwenv.rules.deals import draw_deal
from dwenv.rules.records import Match, Record, Transcript
from dwenv.rules.seeds import seat_rng
from dwenv.rules.sets import TEAM_OF, Role, rule_set
from dwenv.words import Deck


@dataclass(slots=True)
class _Game:
    match: Match
    state: engine.State
    rngs: dict[str, Generator]
    transcripts: list[Transcript] = field(default_factory=list)


def play_batch(plan: Plan, batch: Batch, deck: Deck, agents: Mapping[str, Agent]) -> Iterator[Record]:
    """The batch's records, each as soon as its game ends."""
    rules, leg = rule_set(plan.rules), plan.pairings[batch.pairing].leg
    games = [
        _Game(
            plan.match(batch.pairing, deal),
            engine.start(draw_deal(deck, rules, plan.seed, deal), rules, plan.lang, play_out=plan.play_out),
            {seat: seat_rng(plan.seed, deal, leg, seat) for seat in rules.seats},
        )
        for deal in batch.deals
    ]
    while games:
        _play_phase(games, agents)
        for game in games:
            if game.state.over:
                yield replace(engine.record(game.state), match=game.match, transcripts=tuple(game.transcripts))
        games = [game for game in games if not game.state.over]


def _play_phase(games: list[_Game], agents: Mapping[str, Agent]) -> None:
    owed: dict[tuple[str, Role], list[tuple[_Game, str]]] = defaultdict(list)
    for game in games:
        for seat, role in game.state.waiting:
            owed[game.match.entrant(TEAM_OF[seat]).spec(role), role].append((game, seat))
    for (spec, role), seats in owed.items():
        views = [engine.view(game.state, seat) for game, seat in seats]
        with collecting_conversations() as conversations:
            moves = ask(agents[spec], role, views, [game.rngs[seat] for game, seat in seats])
        for (game, seat), view, move in zip(seats, views, moves, strict=True):
            if conversation := conversations.get(id(view)):
                game.transcripts.append(Transcript(view.round, seat, role, *conversation))
            game.state = apply(game.state, seat, move)
