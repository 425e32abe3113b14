"""The agents that fill the seats. They move in threads, so that a slow one does not block the server."""

import asyncio
from collections import defaultdict
from typing import Any

from anyio import CapacityLimiter, to_thread
from numpy.random import Generator

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import ask
from dwenv.agents.specs import make_agent
from dwenv.errors import AgentUnavailableError, DwenvError
from dwenv.rules.sets import Role
from dwenv.rules.views import View
from dwenv.words import Deck

_SLOW_MOVE_SECONDS = 0.05
# For each agent, so that one that never answers cannot use up the threads of the others.
_MAX_THREADS = 256


class AgentPool:
    def __init__(self, deck: Deck | None = None) -> None:
        self._deck = deck
        self._agents: dict[tuple[str, str], Agent] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._threads = defaultdict[str, CapacityLimiter](lambda: CapacityLimiter(_MAX_THREADS))

    def agent(self, spec: str, lang: str) -> Agent:
        if (spec, lang) not in self._agents:
            self._agents[spec, lang] = make_agent(spec, lang, deck=self._deck)
        return self._agents[spec, lang]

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
