"""Playing a batch of games in step, so that each agent is asked for many moves at once."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from dwenv import engine
from dwenv.agents.interface.agent import Agent
from dwenv.agents.llm.cache import keeping_replies
from dwenv.agents.table import ROLES, SeedKey, Table, let_agents_move
from dwenv.evaluation.runs.plan import Batch, Plan
from dwenv.evaluation.runs.watchdog import Watchdog
from dwenv.rules.deals import draw_deal
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAMS, rule_set
from dwenv.words import Deck


def play_batch(plan: Plan, batch: Batch, deck: Deck, agents: Mapping[str, Agent], replies: Path) -> Iterator[Record]:
    """The batch's records, each as soon as its game ends. Chat models keep their replies in `replies`."""
    rules, leg, sides = rule_set(plan.rules), plan.pairings[batch.pairing].leg, plan.match(batch.pairing, 0)
    players = {(team, role): agents[sides.entrant(team).spec(role)] for team in TEAMS for role in ROLES}
    tables = [
        Table(
            engine.start(draw_deal(deck, rules, plan.series, deal), rules, plan.lang, play_out=plan.play_out),
            players,
            SeedKey(plan.series, deal, leg),
            match=plan.match(batch.pairing, deal),
        )
        for deal in batch.deals
    ]
    names = {id(agent): name for name, agent in agents.items()}

    def is_finished(table: Table) -> bool:
        return table.state.over or table.state.board.round == plan.stop_after

    with Watchdog() as watchdog:
        while tables:
            with keeping_replies(replies):
                let_agents_move(tables, lambda agent, role: watchdog.awaiting(f"agent {names[id(agent)]!r}, as {role}"))
            watchdog.awaiting("")
            yield from (table.record() for table in tables if is_finished(table))
            tables = [table for table in tables if not is_finished(table)]
