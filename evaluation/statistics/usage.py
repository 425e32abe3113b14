"""What chat models used, added up from the transcripts of their moves."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from dwenv.agents.interface.asking import Failure, MoveWithConversation
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAM_OF


class Usage(Struct):
    """Replies that several moves shared count once. `served_by` has each model and fingerprint that the server gave."""

    agent: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    calls: int = 0
    moves: int = 0
    forced: int = 0
    served_by: list[str] = []

    def describe(self) -> str:
        tokens = f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        served = f", served by {' and '.join(self.served_by[:3])}" if self.served_by else ""
        forced = f" It was forced to answer in {self.forced:,} of {self.moves:,} moves." if self.forced else ""
        return f"{self.agent} used {tokens} in {self.calls:,} calls{served}.{forced}"


class UsageCounter:
    def __init__(self) -> None:
        self._by_agent: dict[str, Usage] = {}
        self._counted: set[tuple[str, str]] = set()

    def add(self, agent: str, transcript: Any) -> None:
        """`transcript` is a `Transcript`, or anything with the fields of a `Conversation`."""
        if not transcript.messages:
            return
        usage = self._by_agent.setdefault(agent, Usage(agent))
        usage.moves += 1
        usage.forced += transcript.forced
        if (server := " ".join(filter(None, (transcript.model, transcript.fingerprint)))) not in ("", *usage.served_by):
            usage.served_by = sorted([*usage.served_by, server])
        if (agent, transcript.cache_key) not in self._counted:
            usage.prompt_tokens += transcript.prompt_tokens
            usage.completion_tokens += transcript.completion_tokens
            usage.calls += sum(message.speaker == "assistant" for message in transcript.messages)
        if transcript.cache_key:
            self._counted.add((agent, transcript.cache_key))

    def add_moves(self, agent: str, moves: Iterable[object]) -> None:
        """For what `ask` gave."""
        for move in moves:
            if isinstance(move, MoveWithConversation | Failure) and move.conversation:
                self.add(agent, move.conversation)

    def add_record(self, record: Record) -> None:
        for each in record.transcripts:
            self.add(record.player(TEAM_OF[each.seat], each.role, each.round) or each.seat, each)

    def add_totals(self, usages: Iterable[Usage]) -> None:
        """For another run, which paid for its own replies."""
        for usage in usages:
            total = self._by_agent.setdefault(usage.agent, Usage(usage.agent))
            for name in ("prompt_tokens", "completion_tokens", "calls", "moves", "forced"):
                setattr(total, name, getattr(total, name) + getattr(usage, name))
            total.served_by = sorted({*total.served_by, *usage.served_by})

    def totals(self) -> list[Usage]:
        return [self._by_agent[agent] for agent in sorted(self._by_agent)]


def usage_warnings(usages: Iterable[Usage]) -> list[str]:
    return [
        f"The model or fingerprint behind {each.agent} changed, so its results may mix {len(each.served_by)} versions: "
        f"{'; '.join(each.served_by[:5])}."
        for each in usages
        if len(each.served_by) > 1
    ]
