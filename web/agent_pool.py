"""The agents that fill the seats. They move in threads, so that a slow one does not block the server."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from anyio import CapacityLimiter, to_thread
from numpy.random import Generator

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import ask
from dwenv.agents.specs import make_agent, name_of
from dwenv.envs.options import CheckedOptions
from dwenv.errors import AgentUnavailableError, DwenvError
from dwenv.evaluation.runs.estimates import Estimate, estimate_games
from dwenv.rules.records import Entrant, Match
from dwenv.rules.sets import TEAMS, Role, Team
from dwenv.rules.views import View
from dwenv.words import Deck

_SLOW_MOVE_SECONDS = 0.05
# For each agent, so that one that never answers cannot use up the threads of the others.
_MAX_THREADS = 256


class AgentPool:
    def __init__(self, deck: Deck | None = None) -> None:
        self._deck = deck
        # For each chat model, that of the offered game in which it makes the most calls.
        self.estimates: dict[str, Estimate] = {}
        self._agents: dict[tuple[str, str], Agent] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._threads = defaultdict[str, CapacityLimiter](lambda: CapacityLimiter(_MAX_THREADS))

    def agent(self, spec: str, lang: str) -> Agent:
        if (spec, lang) not in self._agents:
            self._agents[spec, lang] = make_agent(spec, lang, deck=self._deck)
        return self._agents[spec, lang]

    def estimate_game(
        self, specs: Mapping[Team, str], setup: CheckedOptions, person: str | None = None, label: str = ""
    ) -> None:
        """Update `estimates` for a game with these agents in every seat but the `person`'s."""
        names = {team: label or name_of(spec) for team, spec in specs.items()}
        agents = {names[team]: self.agent(spec, setup.lang) for team, spec in specs.items()}
        red, blue = (Entrant(*[names[team]] * 4) for team in TEAMS)
        for new in estimate_games(agents, [Match(red, blue)], 1, setup, person=person):
            self.estimates[new.agent] = max(new, self.estimates.get(new.agent, new), key=lambda each: each.calls)

    async def move(self, spec: str, role: Role, view: View, rng: Generator) -> Any:
        """The agent's move, or a `Failure`."""

        def think() -> Any:
            try:
                # A game that was begun before a restart may have an agent that is no longer listed.
                agent = self.agent(spec, view.lang)
            except DwenvError as error:
                raise AgentUnavailableError(str(error)) from None
            return ask(agent, role, [view], [rng])[0]

        # An agent makes quick moves one at a time, since many busy threads would starve the server's own.
        # A slow move, such as a chat model's, releases the lock early.
        async with self._locks[spec]:
            move = asyncio.create_task(to_thread.run_sync(think, abandon_on_cancel=True, limiter=self._threads[spec]))
            await asyncio.wait([move], timeout=_SLOW_MOVE_SECONDS)
        return await move
