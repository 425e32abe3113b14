"""A model behind a server: several dialogues at once, within a budget, and with no request paid for twice."""

from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from threading import Event
from typing import Any

from msgspec.structs import replace

from dwenv.agents.llm.cache import add_spent_tokens, cached_reply, key_of, run_folder
from dwenv.agents.llm.dialogue import Dialogue, estimate_tokens
from dwenv.agents.llm.replies import Reply
from dwenv.agents.llm.server import Server
from dwenv.errors import AgentUnavailableError


class RemoteModel:
    """`fields` go with every request. `cache` takes the place of the run's folder for replies.

    The tokens that count against the `budget` are kept in the run's folder, under the name `spender`.
    """

    def __init__(
        self,
        server: Server,
        fields: dict[str, Any],
        *,
        seeded: bool,
        concurrency: int,
        cache: Path | None,
        budget: int | None,
        spender: str,
    ) -> None:
        self._server, self._fields, self._seeded = server, fields, seeded
        self._concurrency, self._cache, self._budget = concurrency, cache, budget
        self._spender, self._spent_outside_runs = spender, 0
        self.max_tokens: int | None = fields.get("max_completion_tokens") or fields.get("max_tokens")
        self.checksums = {"request": key_of((server.url, fields, seeded))[:12]}

    def finish(self, dialogues: Sequence[Dialogue]) -> None:
        # Read here, since the pool's threads do not inherit context variables.
        folder, stopped = run_folder.get(), Event()

        def converse(dialogue: Dialogue) -> None:
            # After a failure, no new move is begun. Those under way finish, so their replies are kept.
            if stopped.is_set():
                return
            try:
                while dialogue.result is None:
                    dialogue.add_reply(self._reply(dialogue, folder))
            except Exception:
                stopped.set()
                raise

        try:
            # Unlike an executor's, this pool's threads do not hold up Ctrl-C.
            with ThreadPool(min(self._concurrency, len(dialogues)) or 1) as pool:
                pool.map(converse, dialogues, chunksize=1)
        except OSError as error:
            raise AgentUnavailableError(f"cannot keep replies in {self._cache or folder}: {error.strerror}") from None

    def _reply(self, dialogue: Dialogue, folder: Path | None) -> Reply:
        request = {"messages": dialogue.messages(), **({"seed": dialogue.seed} if self._seeded else {}), **self._fields}
        key, cache = key_of((self._server.url, request, dialogue.draw)), self._cache or folder
        if cache:
            dialogue.cache_key = dialogue.cache_key or key[:16]
        reply = cached_reply(cache, key, lambda: self._buy(request, folder)) if cache else self._buy(request, folder)
        # Some servers report "stop" for a reply that they cut off.
        is_cut_off = self.max_tokens is not None and reply.completion_tokens >= self.max_tokens
        return replace(reply, finish="length") if is_cut_off else reply

    def _buy(self, request: dict[str, Any], folder: Path | None) -> Reply:
        if self._budget is not None and (spent := self._spend(0, folder)) >= self._budget:
            raise AgentUnavailableError(
                f"{self._fields['model']!r} has used {spent:,} tokens, and its budget is {self._budget:,}; "
                "raise budget= in its spec"
            )
        reply = self._server.complete(request)
        # A server that reports no usage must not make the budget endless.
        texts = *(each["content"] for each in request["messages"]), reply.reasoning, reply.text
        self._spend(reply.prompt_tokens + reply.completion_tokens or estimate_tokens(*texts), folder)
        return reply

    def _spend(self, tokens: int, folder: Path | None) -> int:
        """Count these tokens, and give the total so far."""
        if folder:
            return add_spent_tokens(folder, self._spender, tokens)
        self._spent_outside_runs += tokens
        return self._spent_outside_runs
