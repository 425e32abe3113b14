"""One request to an OpenAI-compatible server. Whatever is not the model's fault stops the run."""

import json
import os
import re
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import msgspec
import openai
from msgspec import Struct

from dwenv.agents.llm.replies import BROKEN_OFF, DEFAULT_KEY_VARIABLE, Reply
from dwenv.errors import AgentUnavailableError, DwenvError

# Local servers are given keys such as "ollama", which are no secret and may well stand in a URL or a reply.
_MIN_SECRET_LENGTH = 12
_MAX_CAUSE_LENGTH = 300
# Asking again would never get past these, so they count as the model's reply.
_MODERATION_CODES = ("content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed")
_DEEPSEEK_MODERATION = "content exists risk"
_OUT_OF_CREDIT = "insufficient_quota"
_BAD_GATEWAY = 502
_MARK = "x-dwenv-broken-off"
# The (url, model) pairs that have refused `max_tokens`, as OpenAI's reasoning models do.
_want_max_completion_tokens: set[tuple[str, str]] = set()


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class Server(Struct, frozen=True):
    """It holds the name of the key's variable and not the key, so a pickled agent carries no secret."""

    url: str
    key_variable: str
    timeout: float
    retries: int

    def check(self, *recorded: str) -> None:
        """Refuse a bad URL or key, and a key in any `recorded` option. No message repeats what might be a key."""
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isprintable() or " " in self.url:
            raise DwenvError("agent 'llm': url must be the server's address, such as http://localhost:8000/v1")
        if set(self.url) & set("@?#") or any(self._hide_key(text) != text for text in (self.url, *recorded)):
            raise DwenvError(
                "agent 'llm': a spec is stored in records, so it may hold no key, and its url no user, password or "
                f"query; put the key in the environment variable {DEFAULT_KEY_VARIABLE}"
            )
        if self.key_variable != DEFAULT_KEY_VARIABLE and not self._key:
            raise DwenvError("agent 'llm': key_variable must be the name of an environment variable that is set")
        if not (self._key.isascii() and self._key.isprintable()):
            raise DwenvError(f"agent 'llm': the key in {self.key_variable} holds a character that no key has")

    def complete(self, request: dict[str, Any]) -> Reply:
        # The client insists on a key, even for a server that wants none.
        client = _client(self.url, self._key or "none", self.timeout, self.retries)
        sent = dict(request)
        if (self.url, request["model"]) in _want_max_completion_tokens and "max_tokens" in sent:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        try:
            return self._read(client.chat.completions.with_raw_response.create(**sent).text)
        except openai.APITimeoutError:
            raise self._unavailable(f"gave no reply within {self.timeout:g} seconds") from None
        except openai.APIConnectionError as error:
            raise self._unavailable("cannot be reached", error.__cause__) from None
        except openai.APIStatusError as error:
            cause = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)
            if error.code in _MODERATION_CODES or _DEEPSEEK_MODERATION in cause.lower():
                return Reply(finish="content_filter")
            if error.status_code == 400 and "max_tokens" in sent and "max_completion_tokens" in cause:
                _want_max_completion_tokens.add((self.url, request["model"]))
                return self.complete(request)
            raise self._unavailable(self._meaning(error, cause, "seed" in sent), cause) from None
        except openai.OpenAIError as error:
            raise self._unavailable("failed", error) from None

    @property
    def _key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def _read(self, body: str) -> Reply:
        try:
            completion = msgspec.convert(json.loads(body), _Completion)
        except (ValueError, msgspec.ValidationError):
            raise self._unavailable("sent something other than a chat completion", body) from None
        choice = (completion.choices or [_Choice()])[0]
        message, usage = choice.message or _Message(), completion.usage or _Usage()
        text = "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
        return Reply(
            self._storable(text or ""),
            self._storable(message.reasoning_content or message.reasoning or ""),
            # Gemini adds its grounds, as in "content_filter: PROHIBITED_CONTENT".
            choice.finish_reason.partition(":")[0] if choice.finish_reason else "stop",
            usage.prompt_tokens or 0,
            usage.completion_tokens or 0,
            self._storable(message.refusal or ""),
        )

    def _meaning(self, error: openai.APIStatusError, cause: str, seeded: bool) -> str:
        status = error.status_code
        if error.response.headers.get(_MARK):
            return "keeps breaking off its reply"
        if _OUT_OF_CREDIT in (error.code, error.type) or status == 402:
            meaning = "says that the account is out of credit, or over its quota"
        elif status in (401, 403):
            meaning = f"refuses the key in {self.key_variable}" if self._key else f"wants a key in {self.key_variable}"
        elif status in (400, 422) and seeded and re.search(r"\bseed\b", cause):
            meaning = "refuses a seed, so add seeded=false to the spec"
        else:
            meanings = {404: "knows no such model or path; most urls end in /v1", 429: "keeps limiting the rate"}
            meaning = meanings.get(status, "is failing" if status >= 500 else "refuses the request")
        return f"{meaning} (HTTP {status})"

    def _unavailable(self, what: str, cause: object = None) -> AgentUnavailableError:
        told = " ".join(self._storable(str(cause or "")).split())[:_MAX_CAUSE_LENGTH]
        return AgentUnavailableError(f"the server at {self.url} {what}{': ' if told else ''}{told}")

    def _storable(self, text: str) -> str:
        """Without the key, which some servers echo, and without lone surrogates, which no file can hold."""
        return self._hide_key(text).encode(errors="replace").decode()

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _MIN_SECRET_LENGTH else text


@lru_cache(maxsize=64)
def _client(url: str, key: str, timeout: float, retries: int) -> openai.OpenAI:
    """The client retries time-outs, rate limits and server errors itself, and heeds Retry-After."""
    http = openai.DefaultHttpxClient(event_hooks={"response": [_mark_for_retry]})
    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries, http_client=http)


def _mark_for_retry(response: Any) -> None:
    """Tell the client what the status does not: that a 200 is a failure, or that no retry will get past a 429."""
    response.read()
    if response.status_code == 429 and _OUT_OF_CREDIT in response.text:
        response.headers["x-should-retry"] = "false"
    elif response.status_code == 200 and _is_failure(response.text):
        response.status_code, response.headers[_MARK] = _BAD_GATEWAY, "true"


def _is_failure(body: str) -> bool:
    try:
        completion = msgspec.convert(json.loads(body), _Completion)
    except (ValueError, msgspec.ValidationError):
        return False
    if completion.error or not completion.choices:
        return True
    choice = completion.choices[0]
    return bool(choice.error) or choice.finish_reason in BROKEN_OFF or not (choice.message or choice.finish_reason)
