"""The agent that asks a chat model for each move."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.random import Generator

from dwenv.agents.interface.agent import Agent, Provenance, Question
from dwenv.agents.interface.asking import describe_error
from dwenv.agents.llm.cache import ReplyCache
from dwenv.agents.llm.dialogue import Dialogue, Model
from dwenv.agents.llm.replies import DEFAULT_KEY_VARIABLE
from dwenv.agents.llm.templates import PromptSets
from dwenv.arguments import checked
from dwenv.errors import AgentUnavailableError, DwenvError, require_extra
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import View
from dwenv.words import Deck, Vocabulary

_REQUESTS_AT_ONCE = 8
_BATCH, _MAX_TOKENS, _TEMPERATURE = 32, 64, 1.0


class LlmAgent(Agent):
    """Plays every role through the OpenAI-compatible server at `url` or, with no `url`, by running the model here.

    docs/language-models.md gives the options.
    """

    @checked
    def __init__(
        self,
        model: str,
        url: str | None = None,
        *,
        key_variable: str = DEFAULT_KEY_VARIABLE,
        prompts: Path | None = None,
        attempts: int = 3,
        temperature: float | None = None,
        max_tokens: int | None = None,
        max_completion_tokens: int | None = None,
        reasoning_effort: str | None = None,
        seeded: bool = True,
        concurrency: int | None = None,
        timeout: float = 300,
        retries: int = 5,
        cache: Path | None = None,
        bfloat16: bool = False,
    ) -> None:
        if not model:
            raise DwenvError("agent 'llm': model must be the model's name or, with no url, its folder")
        _check_at_least(0, temperature=temperature, retries=retries)
        _check_at_least(0.001, timeout=timeout)
        lengths = {"max_tokens": max_tokens, "max_completion_tokens": max_completion_tokens}
        _check_at_least(1, attempts=attempts, concurrency=concurrency, **lengths)
        self._name, self._attempts = model, attempts
        self._prompts = PromptSets(prompts, "short" if url is None else "full")
        self._model: Model
        if url is None:
            if reasoning_effort or cache or key_variable != DEFAULT_KEY_VARIABLE:
                raise DwenvError("agent 'llm': reasoning_effort, cache and key_variable are for a server; give its url")
            require_extra("neural", "the agent 'llm' with no url")
            from dwenv.agents.llm.local import LocalModel

            warmth = _TEMPERATURE if temperature is None else temperature
            length = max_completion_tokens or max_tokens or _MAX_TOKENS
            self._model = LocalModel(model, warmth, length, concurrency or _BATCH, bfloat16)
        else:
            if bfloat16:
                raise DwenvError("agent 'llm': bfloat16 is for a model in this process; leave out it or the url")
            require_extra("llm", "the agent 'llm' with a url")
            from dwenv.agents.llm.remote import RemoteModel
            from dwenv.agents.llm.server import Server

            server = Server(url.rstrip("/").removesuffix("/chat/completions"), key_variable, timeout, retries)
            server.check(model, reasoning_effort or "")
            given = {"model": model, "temperature": temperature, "reasoning_effort": reasoning_effort, **lengths}
            settings = {name: value for name, value in given.items() if value is not None}
            replies = ReplyCache(Path(cache) if cache else None)
            self._model = RemoteModel(server, settings, seeded, concurrency or _REQUESTS_AT_ONCE, replies)

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        self._prompts.of(lang)

    def check_rules(self, rules: RuleSet) -> None:
        self._prompts.try_out(rules)

    def provenance(self, lang: str) -> Provenance:
        return Provenance((self._name,), {"prompts": self._prompts.of(lang).checksum, **self._model.checksums})

    def _ask_batch(self, views: Sequence[View | Question], rngs: Sequence[Generator]) -> list[Any]:
        """A legal move or a `Failure` for each."""
        try:
            dialogues = [
                Dialogue(each, self._prompts.asking(each), self._attempts, int(rng.integers(2**63)))
                for each, rng in zip(views, rngs, strict=True)
            ]
            self._model.finish(dialogues)
        except Exception as error:
            # The server, the machine or a template has failed, which must not cost the model a move.
            raise AgentUnavailableError(
                str(error) if isinstance(error, DwenvError) else describe_error(error)
            ) from None
        return [dialogue.result for dialogue in dialogues]

    encode_batch = decode_batch = intercept_batch = guess_keywords_batch = _ask_batch

    def answer_probe_batch(self, questions: Sequence[Question], rngs: Sequence[Generator]) -> list[Any]:
        return self._ask_batch(questions, rngs)


def _check_at_least(least: float, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not least <= value < math.inf:
            raise DwenvError(f"agent 'llm': {name} must be {least} or more, not {value}")
