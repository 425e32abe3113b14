"""A model behind a server: several dialogues at once, and no request paid for twice."""

from collections.abc import Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any

from dwenv.agents.llm.cache import ReplyCache
from dwenv.agents.llm.dialogue import Dialogue
from dwenv.agents.llm.replies import Reply
from dwenv.agents.llm.server import Server


class RemoteModel:
    """`settings` go with every request."""

    def __init__(
        self, server: Server, settings: dict[str, Any], seeded: bool, concurrency: int, cache: ReplyCache
    ) -> None:
        self._server, self._settings, self._seeded = server, settings, seeded
        self._concurrency, self._cache = concurrency, cache
        self.checksums: dict[str, str] = {}

    def finish(self, dialogues: Sequence[Dialogue]) -> None:
        stopped = Event()

        def converse(dialogue: Dialogue) -> None:
            # Once the run is lost, no new move is begun. Those under way finish, so their replies are kept.
            if stopped.is_set():
                return
            try:
                while dialogue.result is None:
                    dialogue.hear(self._reply(dialogue))
            except Exception:
                stopped.set()
                raise

        # Unlike an executor's, this pool's threads do not hold up Ctrl-C.
        with ThreadPool(min(self._concurrency, len(dialogues)) or 1) as pool:
            pool.map(converse, dialogues, chunksize=1)

    def _reply(self, dialogue: Dialogue) -> Reply:
        request = {"messages": dialogue.sent(), **self._settings} | ({"seed": dialogue.seed} if self._seeded else {})
        return self._cache.get((self._server.url, request, dialogue.draw), partial(self._server.complete, request))
