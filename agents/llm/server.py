"""One request to an OpenAI-compatible server. A failure of that request costs an attempt; any other stops the run."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import msgspec
import tenacity
from msgspec import Struct

from dwenv.agents.llm.dialogue import without_system_role
from dwenv.agents.llm.replies import Reply
from dwenv.errors import AgentUnavailableError, DwenvError

_OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# Local servers are given keys such as "ollama", which are no secret and may well stand in a URL or a reply.
_MIN_SECRET_LENGTH = 12
_MAX_CAUSE_LENGTH = 300
_MAX_WAIT_SECONDS = 120
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")

# What servers write in an error's body.
_MODERATED = re.compile(
    r"content_filter|content_policy_violation|invalid_prompt|data_inspection_failed|content exists risk"
    r"|flagged_input|input was flagged|requires moderation|prompt injection",
    re.I,
)
_UNPARSABLE_OUTPUT = re.compile(
    r"failed to parse input at pos|output that does not match the expected|error parsing tool call", re.I
)
_TOO_LONG = re.compile(r"context.(?:length|size|window)|prompt is too long", re.I)
_NO_SYSTEM_ROLE = re.compile(
    r"system.{0,2}(?:role|message|prompt|instruction)|\broles?\b.{0,60}system|roles must alternate"
    r"|developer instruction",
    re.I,
)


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
    model: str | None = None
    system_fingerprint: str | None = None
    error: Any = None


class _TemporaryError(AgentUnavailableError):
    """Worth another try. `seconds` is the wait that the server asked for."""

    seconds: float | None = None


class Server:
    """It holds the name of the key's variable and not the key, so a pickled agent carries no secret."""

    def __init__(self, url: str, key_variable: str | None, timeout: float, retries: int, system_role: bool) -> None:
        self.url, self._timeout, self._retries = url.rstrip("/").removesuffix("/chat/completions"), timeout, retries
        try:
            parts = urlsplit(self.url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not self.url.isprintable() or " " in self.url:
            raise DwenvError("agent 'llm': url must be the server's address, such as http://localhost:8000/v1")
        self._is_openai = parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")
        self._key_variable = key_variable or (_OPENAI_KEY if self._is_openai else "")
        # No message repeats what might be a key.
        if key_variable and not self._key:
            raise DwenvError("agent 'llm': key_variable must be the name of an environment variable that is set")
        if not (self._key.isascii() and self._key.isprintable()):
            raise DwenvError(f"agent 'llm': the key in {self._key_variable} holds a character that no key has")
        # These two turn false when the server refuses a request because of them.
        self._takes_system_role, self._takes_max_tokens = system_role, True

    def refuse_secrets(self, options: str) -> None:
        if set(self.url) & set("@?#") or self._storable(self.url + options) != self.url + options:
            raise DwenvError(
                "agent 'llm': a spec is stored in records, so it may hold no key, and its url no user, password or "
                "query; put the key in an environment variable, and name that with key_variable="
            )

    def headers(self) -> dict[str, str]:
        """OpenAI's own variables go only to OpenAI."""
        headers = {name: os.environ.get(variable) for name, variable in _OPENAI_HEADERS.items() if self._is_openai}
        headers["Authorization"] = self._key and f"Bearer {self._key}"
        return {name: value for name, value in headers.items() if value}

    def complete(self, request: dict[str, Any]) -> Reply:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TemporaryError),
            stop=tenacity.stop_after_attempt(1 + self._retries),
            wait=_seconds_to_wait,
            reraise=True,
        )
        return retrying(self._post, request)

    @property
    def _key(self) -> str:
        return os.environ.get(self._key_variable, "").strip()

    def _post(self, request: dict[str, Any]) -> Reply:
        sent = dict(request)
        if not self._takes_system_role:
            sent["messages"] = without_system_role(sent["messages"])
        if not self._takes_max_tokens:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        try:
            address = f"{self.url}/chat/completions"
            response = _client().post(address, json=sent, headers=self.headers(), timeout=self._timeout)
        except httpx2.ReadTimeout:
            raise _TemporaryError(self._describe(f"gave no reply within {self._timeout:g} seconds")) from None
        except httpx2.HTTPError as error:
            raise _TemporaryError(self._describe("cannot be reached", str(error))) from None
        if response.is_success and (reply := self._read(response.text)):
            return reply

        body, may_be_the_request = response.text, response.status_code not in (401, 402, 429)
        if may_be_the_request and _MODERATED.search(body):
            return Reply(finish="content_filter")
        if _UNPARSABLE_OUTPUT.search(body):
            return Reply(finish="unparsable")
        if _TOO_LONG.search(body) and len(request["messages"]) > 2:
            # The first prompt fitted, so the model's own replies have filled the context.
            return Reply(finish="length")
        if may_be_the_request and sent["messages"][0]["role"] == "system" and _NO_SYSTEM_ROLE.search(body):
            self._takes_system_role = False
        elif response.status_code == 400 and "max_tokens" in sent and "max_completion_tokens" in body:
            self._takes_max_tokens = False
        else:
            raise self._failure(response, "seed" in sent)
        return self._post(request)

    def _read(self, body: str) -> Reply | None:
        """`None` if the body reports a failure, which some servers send with the status 200."""
        try:
            # By the json module, since msgspec refuses a lone surrogate.
            completion = msgspec.convert(json.loads(body), _Completion)
        except (ValueError, msgspec.ValidationError):
            raise AgentUnavailableError(self._describe("sent something other than a chat completion", body)) from None
        choice = (completion.choices or [_Choice()])[0]
        is_empty = not (choice.message or choice.finish_reason)
        if is_empty or completion.error or choice.error or choice.finish_reason in _BROKEN_OFF:
            return None
        message, usage = choice.message or _Message(), completion.usage or _Usage()
        text = "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
        return Reply(
            text=self._storable(text),
            reasoning=self._storable(message.reasoning_content or message.reasoning),
            # Gemini adds its reason, as in "content_filter: PROHIBITED_CONTENT".
            finish=choice.finish_reason.partition(":")[0] if choice.finish_reason else "stop",
            prompt_tokens=usage.prompt_tokens or 0,
            completion_tokens=usage.completion_tokens or 0,
            refusal=self._storable(message.refusal),
            model=self._storable(completion.model) or None,
            fingerprint=self._storable(completion.system_fingerprint) or None,
        )

    def _failure(self, response: httpx2.Response, seeded: bool) -> AgentUnavailableError:
        status, cause, is_temporary = response.status_code, response.text, False
        with suppress(ValueError, LookupError, TypeError):
            cause = str(response.json()["error"]["message"])
        if "insufficient_quota" in response.text or status == 402:
            meaning = "says that the account is out of credit, or over its quota"
        elif status in (401, 403) and self._key:
            meaning = f"refuses the key in {self._key_variable}"
        elif status in (401, 403):
            meaning = f"wants a key in {self._key_variable or 'a variable that the spec names with key_variable='}"
        elif status in (400, 422) and seeded and re.search(r"\bseed\b", cause):
            meaning = "refuses a seed, so add seeded=false to the spec"
        elif response.is_redirect:
            meaning, cause = "redirects, and only the url in the spec is called", response.headers.get("location", "")
        elif status == 404:
            meaning = "knows no such model or path; most urls end in /v1"
        elif status >= 500 or status in (200, 408, 409, 429):
            meaning = {200: "keeps breaking off its reply", 429: "keeps limiting the rate"}.get(status, "is failing")
            is_temporary = True
        else:
            meaning = "refuses the request"
        message = self._describe(f"{meaning} (HTTP {status})", cause)
        if not is_temporary:
            return AgentUnavailableError(message)
        error = _TemporaryError(message)
        with suppress(ValueError):
            error.seconds = float(response.headers.get("retry-after", ""))
        return error

    def _describe(self, what: str, cause: str = "") -> str:
        cause = " ".join(self._storable(cause).split())[:_MAX_CAUSE_LENGTH]
        return f"the server at {self.url} {what}{': ' if cause else ''}{cause}"

    def _storable(self, text: str | None) -> str:
        """Without a key, which some servers echo, and without lone surrogates, which no file can hold."""
        text = (text or "").encode(errors="replace").decode()
        for key in (self._key, os.environ.get(_OPENAI_KEY, "").strip()):
            text = text.replace(key, "[key]") if len(key) >= _MIN_SECRET_LENGTH else text
        return text


@cache
def _client() -> httpx2.Client:
    """One for the process, so that connections are reused. It follows no redirect."""
    return httpx2.Client(limits=httpx2.Limits(max_connections=None))


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    asked: float | None = getattr(state.outcome and state.outcome.exception(), "seconds", None)
    if asked is not None and asked >= 0:
        return min(asked, _MAX_WAIT_SECONDS)
    return tenacity.wait_random_exponential(min=0.5, max=30)(state)
