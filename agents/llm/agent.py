"""The agent that asks a chat model for each move."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from numpy.random import Generator

from dwenv.agents.interface.agent import IDENTITY, Agent, Provenance, Question
from dwenv.agents.interface.asking import describe_error
from dwenv.agents.llm.cache import key_of
from dwenv.agents.llm.dialogue import Dialogue, Model, estimate_tokens
from dwenv.agents.llm.templates import PromptSet
from dwenv.agents.llm.trained_prompts import default_prompts
from dwenv.arguments import checked
from dwenv.errors import AgentUnavailableError, DwenvError, require_extra
from dwenv.rules.moves import random_move
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import View
from dwenv.words import Deck, Vocabulary

_REQUESTS_AT_ONCE, _BATCH_SIZE = 8, 32
_FIELDS_OF_OUR_OWN = {"model", "messages", "stream", "n"}
# For an estimate, where the spec sets no limit.
_USUAL_REPLY_TOKENS = 100
# While this holds a list, chat models call nothing. They add each call's prompt and reply tokens, and move at random.
dry_run_calls = ContextVar[list[tuple[int, int]] | None]("dry_run_calls", default=None)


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
        key_variable: str | None = None,
        prompts: Path | None = None,
        attempts: int = 3,
        temperature: float | None = None,
        max_tokens: int | None = None,
        max_completion_tokens: int | None = None,
        reasoning_effort: str | None = None,
        enable_thinking: bool | None = None,
        extra_body: dict[str, Any] | None = None,
        system_role: bool = True,
        seeded: bool = True,
        concurrency: int | None = None,
        timeout: float = 300,
        retries: int = 5,
        cache: Path | None = None,
        budget: int | None = None,
        force: bool | None = None,
        bfloat16: bool = False,
    ) -> None:
        if not model:
            raise DwenvError("agent 'llm': model must be the model's name or, with no url, its folder")
        _check_at_least(0, temperature=temperature, retries=retries, budget=budget)
        _check_at_least(0.001, timeout=timeout)
        lengths = {"max_tokens": max_tokens, "max_completion_tokens": max_completion_tokens}
        _check_at_least(1, attempts=attempts, concurrency=concurrency, **lengths)
        extra_fields, template_options = _split_extra_body(extra_body or {}, enable_thinking)
        self._name, self._attempts, self._may_force = model, attempts, url is None and force is not False
        self.calls_server = url is not None
        self._model: Model
        config = None
        if url is None:
            for_servers = {"reasoning_effort": reasoning_effort, "cache": cache, "key_variable": key_variable}
            _refuse("is for a server; give its url", **for_servers | extra_fields, budget=budget)
            require_extra("neural", "the agent 'llm' with no url")
            from dwenv.agents.llm.local import LocalModel

            self._model = local = LocalModel(
                model,
                temperature=1.0 if temperature is None else temperature,
                max_tokens=max_completion_tokens or max_tokens,
                batch_size=concurrency or _BATCH_SIZE,
                bfloat16=bfloat16,
                template_options=template_options,
            )
            config = local.config
        else:
            _refuse("is for a model in this process; leave out it or the url", bfloat16=bfloat16 or None, force=force)
            require_extra("llm", "the agent 'llm' with a url")
            from dwenv.agents.llm.remote import RemoteModel
            from dwenv.agents.llm.server import Server

            given: dict[str, Any] = {"model": model, "temperature": temperature, **lengths}
            given |= {"reasoning_effort": reasoning_effort, "chat_template_kwargs": template_options or None}
            fields = {name: value for name, value in given.items() if value is not None} | extra_fields
            server = Server(url, key_variable, timeout, retries, system_role)
            server.refuse_secrets(repr(fields))
            self._model = RemoteModel(
                server,
                fields,
                seeded=seeded,
                concurrency=concurrency or _REQUESTS_AT_ONCE,
                cache=Path(cache).expanduser().absolute() if cache else None,
                budget=budget,
                spender=key_of((server.url, fields, seeded, str(prompts), attempts))[:12],
            )
        self._prompts = PromptSet(prompts, default_prompts(model, config, warn=prompts is None))
        self._settings = attempts, temperature, lengths, template_options, system_role, self._may_force, bfloat16

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        self._prompts.of(lang)

    def check_rules(self, rules: RuleSet) -> None:
        self._prompts.try_out(rules)

    def provenance(self, lang: str) -> Provenance:
        prompts = self._prompts.of(lang)
        everything = key_of((self._name, self._settings, prompts.sources, self._model.checksums))[:12]
        # A subclass may depend on more, so on resuming it repeats some moves. Their replies are in the run's folder.
        identity = {IDENTITY if type(self) is LlmAgent else "settings": everything}
        return Provenance((self._name,), {"prompts": prompts.checksum, **self._model.checksums, **identity})

    def _ask_batch(self, views: Sequence[View | Question], rngs: Sequence[Generator]) -> list[Any]:
        """A legal move or a `Failure` for each."""
        try:
            dialogues = [
                Dialogue(each, self._prompts.asking(each), self._attempts, int(rng.integers(2**63)), self._may_force)
                for each, rng in zip(views, rngs, strict=True)
            ]
            if (calls := dry_run_calls.get()) is not None:
                prompts = [estimate_tokens(*(message["content"] for message in each.messages())) for each in dialogues]
                calls += [(tokens, self._model.max_tokens or _USUAL_REPLY_TOKENS) for tokens in prompts]
                return [random_move(each.view, self.clue_words(each.view.lang), rngs[0]) for each in dialogues]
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


def _split_extra_body(body: dict[str, Any], enable_thinking: bool | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The further fields of a request, and the variables for the chat template."""
    fields = dict(body)
    template_options = fields.pop("chat_template_kwargs", {})
    if not isinstance(template_options, dict):
        raise DwenvError("agent 'llm': chat_template_kwargs must be a JSON object")
    _refuse("cannot be set in extra_body", **{name: True for name in fields if name in _FIELDS_OF_OUR_OWN})
    return fields, template_options | ({} if enable_thinking is None else {"enable_thinking": bool(enable_thinking)})


def _refuse(reason: str, /, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise DwenvError(f"agent 'llm': {name} {reason}")


def _check_at_least(least: float, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not least <= value < math.inf:
            raise DwenvError(f"agent 'llm': {name} must be {least} or more, not {value}")
