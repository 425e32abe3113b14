"""The agent that asks a chat model for each move."""

import math
from collections.abc import Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from threading import Event
from typing import Any

from numpy.random import Generator

from dwenv.agents.asking import Conversation, Failure, describe_error, with_conversation
from dwenv.agents.base import Agent, Provenance
from dwenv.agents.llm.answers import read_move, without_thoughts
from dwenv.agents.llm.cache import ReplyCache
from dwenv.agents.llm.server import DEFAULT_KEY_VARIABLE, Reply, Server
from dwenv.agents.llm.templates import Prompts, any_size_prompts
from dwenv.arguments import checked
from dwenv.errors import AgentUnavailableError, DwenvError, MoveError
from dwenv.rules.moves import Move
from dwenv.rules.records import Message
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import View
from dwenv.words import Deck, Vocabulary

# The largest that every server takes.
_SEEDS = 2**31


class LlmAgent(Agent):
    """Plays every role through the OpenAI-compatible server at `url`. docs/language-models.md gives the options."""

    @checked
    def __init__(
        self,
        model: str,
        url: str,
        *,
        key_variable: str = DEFAULT_KEY_VARIABLE,
        prompts: Path | None = None,
        attempts: int = 3,
        temperature: float | None = None,
        max_tokens: int | None = None,
        max_completion_tokens: int | None = None,
        reasoning_effort: str | None = None,
        seeded: bool = True,
        concurrency: int = 8,
        timeout: float = 300,
        retries: int = 5,
        cache: Path | None = None,
    ) -> None:
        if not model:
            raise DwenvError("agent 'llm': model must be the name by which the server knows the model")
        _check_at_least(0, temperature=temperature, retries=retries)
        _check_at_least(0.001, timeout=timeout)
        _check_at_least(
            1,
            attempts=attempts,
            max_tokens=max_tokens,
            max_completion_tokens=max_completion_tokens,
            concurrency=concurrency,
        )
        self._server = Server(url.rstrip("/").removesuffix("/chat/completions"), key_variable, timeout, retries)
        self._server.check(model, reasoning_effort or "")
        settings = {"temperature": temperature, "max_tokens": max_tokens, "reasoning_effort": reasoning_effort}
        settings["max_completion_tokens"] = max_completion_tokens
        self._settings = {name: value for name, value in settings.items() if value is not None}
        self._model, self._attempts, self._seeded, self._concurrency = model, attempts, seeded, concurrency
        self._cache = ReplyCache(Path(cache) if cache else None)
        self._prompt_folder = Path(prompts).expanduser() if prompts else None
        self._prompts: dict[str, Prompts] = {}

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        self._prompts_in(lang)

    def check_rules(self, rules: RuleSet) -> None:
        for lang in self._prompts:
            self._prompts_for(lang, rules).try_out(lang, rules)

    def provenance(self, lang: str) -> Provenance:
        return Provenance((self._model,), {"prompts": self._prompts_in(lang).checksum})

    def _move_batch(self, views: Sequence[View], rngs: Sequence[Generator]) -> list[Any]:
        """A legal move or a `Failure` for each view."""
        stopped = Event()

        def converse(view: View, draw: int) -> tuple[Move | Failure, Conversation] | None:
            # Once the run is lost, no new move is begun. Those under way finish, so their replies are kept.
            try:
                return None if stopped.is_set() else self._converse(view, draw)
            except Exception as error:
                # The server, the client, the disk or a template has failed, which must not cost the model a move.
                stopped.set()
                cause = str(error) if isinstance(error, DwenvError) else describe_error(error)
                raise AgentUnavailableError(cause) from None

        draws = [int(rng.integers(2**63)) for rng in rngs]
        # Unlike an executor's, this pool's threads do not hold up Ctrl-C.
        with ThreadPool(min(self._concurrency, len(views)) or 1) as pool:
            results = list(filter(None, pool.starmap(converse, zip(views, draws, strict=True), chunksize=1)))
        return [with_conversation(move, conversation) for move, conversation in results]

    encode_batch = decode_batch = intercept_batch = guess_keywords_batch = _move_batch

    def _converse(self, view: View, draw: int) -> tuple[Move | Failure, Conversation]:
        prompts = self._prompts_for(view.lang, view.rules)
        system, question = prompts.opening(view)
        messages = [Message("system", system), Message("user", question)]
        replies: list[Reply] = []
        move: Move | Failure | None = None
        while move is None:
            reply = self._reply(messages, draw)
            replies.append(reply)
            thoughts = f"<think>{reply.reasoning}</think>\n" if reply.reasoning else ""
            messages.append(Message("assistant", thoughts + (reply.text or reply.refusal)))
            try:
                move = read_move(view, reply)
            except MoveError as error:
                if len(replies) < self._attempts:
                    messages.append(Message("user", prompts.retry(view, error)))
                else:
                    move = Failure(error.rule, error.detail)
        tokens = sum(each.prompt_tokens for each in replies), sum(each.completion_tokens for each in replies)
        return move, Conversation(tuple(messages), *tokens)

    def _reply(self, messages: Sequence[Message], draw: int) -> Reply:
        request = {"model": self._model, "messages": list(map(_as_sent, messages)), **self._settings}
        if self._seeded:
            request["seed"] = (draw + len(messages)) % _SEEDS
        # The draw comes from the seat's generator: a resumed run repeats it, and another deal, leg or seed does not.
        return self._cache.get((self._server.url, request, draw), partial(self._server.complete, request))

    def _prompts_for(self, lang: str, rules: RuleSet) -> Prompts:
        usual = rules.has_usual_codes and rules.tokens == 2
        return self._prompts_in(lang) if usual else any_size_prompts(lang, self._prompt_folder)

    def _prompts_in(self, lang: str) -> Prompts:
        if lang not in self._prompts:
            self._prompts[lang] = Prompts(lang, self._prompt_folder)
        return self._prompts[lang]


def _as_sent(message: Message) -> dict[str, str]:
    """A model is not sent its own reasoning again, and some servers refuse an empty message."""
    text = without_thoughts(message.text) if message.speaker == "assistant" else message.text
    return {"role": message.speaker, "content": text or "…"}


def _check_at_least(least: float, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not least <= value < math.inf:
            raise DwenvError(f"agent 'llm': {name} must be {least} or more, not {value}")
