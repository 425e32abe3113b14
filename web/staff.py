"""The agents that fill the seats, and asking them without holding up the server."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from math import inf
from threading import Thread
from typing import Any

from numpy.random import Generator

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import ask
from dwenv.agents.specs import make_agent
from dwenv.errors import AgentUnavailableError, DwenvError
from dwenv.rules.sets import Role
from dwenv.rules.views import View
from dwenv.words import Deck

_PATIENCE_SECONDS = 0.05


class Staff:
    def __init__(self, deck: Deck | None = None) -> None:
        self._deck = deck
        self._agents: dict[tuple[str, str], Agent] = {}
        self._lines = defaultdict[str, _Line](_Line)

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

        return await self._lines[spec].run(think)


class _Line:
    """One thread makes an agent's moves in turn, since many that compute at once would starve the server's own.

    When it has been held up for a moment, another takes over the rest. A pool would not do: agents that never answer
    would use it up, and keep the process from ending.
    """

    def __init__(self) -> None:
        self._waiting = deque[tuple[Callable[[], Any], Future[Any]]]()
        self._last_taken = -inf
        self._next_look: asyncio.TimerHandle | None = None

    async def run(self, call: Callable[[], Any]) -> Any:
        future = Future[Any]()
        self._waiting.append((call, future))
        self._keep_moving()
        return await asyncio.wrap_future(future)

    def _keep_moving(self) -> None:
        if self._next_look:
            self._next_look.cancel()
        if self._waiting:
            self._next_look = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._keep_moving)
            if time.monotonic() - self._last_taken > _PATIENCE_SECONDS:
                self._last_taken = time.monotonic()
                Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        with suppress(IndexError):
            while True:
                call, future = self._waiting.popleft()
                self._last_taken = time.monotonic()
                if not future.set_running_or_notify_cancel():
                    continue
                try:
                    future.set_result(call())
                except Exception as error:
                    future.set_exception(error)
        self._last_taken = -inf
