"""The opening rounds of many games in which one agent gives all the clues."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from dwenv import engine
from dwenv.agents.base import Agent
from dwenv.agents.specs import make_agent
from dwenv.agents.table import ROLES, Luck, Players, Table, let_agents_move
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.folder import saving_games
from dwenv.evaluation.runs.plan import DEALS_IN_BATCH
from dwenv.evaluation.runs.watchdog import Watchdog
from dwenv.replays.records import read_records
from dwenv.rules.deals import draw_deal
from dwenv.rules.records import Entrant, Match, Record
from dwenv.rules.sets import TEAMS, RuleSet
from dwenv.words import Deck


class Speeches(NamedTuple):
    """`cast` names the encoder, and gives the specs of its listeners. An `interceptor` stands in for its spec."""

    encoder: Agent
    cast: Entrant
    rules: RuleSet
    lang: str
    deck: Deck
    seed: int
    rounds: int
    interceptor: Agent | None = None

    def play(self, deals: int, file: Path | None, out: Path | None, advance: Callable[[int], None]) -> list[Record]:
        """The games, of which those that `file` holds are not played again. `advance` is told of each few."""
        saved = read_records(file, torn_end=True) if file and file.exists() else ()
        games = {record.match.deal: record for record in saved if record.match and record.match.deal < deals}
        advance(len(games))
        interceptor = self.interceptor or make_agent(self.cast.interceptor, self.lang)
        agents = {"encoder": self.encoder, "decoder": make_agent(self.cast.decoder, self.lang)}
        players = {(team, role): agents.get(role, interceptor) for team in TEAMS for role in ROLES}
        with saving_games(file, out) if file and out else nullcontext(lambda record: None) as save:
            for first in range(0, deals, DEALS_IN_BATCH):
                batch = range(first, min(first + DEALS_IN_BATCH, deals))
                if missing := set(batch) - games.keys():
                    for deal, record in zip(batch, self._play_batch(batch, players), strict=True):
                        if deal in missing:
                            save(games.setdefault(deal, record))
                    advance(len(missing))
        return [games[deal] for deal in range(deals)]

    def _play_batch(self, deals: range, players: Players) -> Iterator[Record]:
        tables = [
            Table(
                engine.start(draw_deal(self.deck, self.rules, self.seed, deal), self.rules, self.lang, play_out=True),
                players,
                Luck(self.seed, deal),
                match=Match(self.cast, self.cast, deal, deal),
            )
            for deal in deals
        ]
        with Watchdog() as watchdog:
            while playing := [t for t in tables if t.state.board.round < self.rounds and not t.state.over]:
                let_agents_move(playing, lambda _, role: watchdog.awaiting(f"{self.cast.spec(role)!r}, as {role}"))
        records = [table.record() for table in tables]
        if all(turn.forfeited for record in records for turn in record.turns):
            raise DwenvError(f"stopped: agent {self.cast.encoder!r} gave no legal clues: {records[0].faults[0].detail}")
        return iter(records)


def counting(progress: Callable[[int, int], None] | None, total: int) -> Callable[[int], None]:
    """An `advance` that tells `progress` how many games are done, and of how many."""
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    return advance
