"""Asking a model for one move, and asking again until it gives a legal one."""

from collections.abc import Sequence
from typing import Protocol

from dwenv.agents.interface.agent import Question
from dwenv.agents.interface.asking import Conversation, Discussed, Failure, with_conversation
from dwenv.agents.llm.answers import read_move, without_thoughts
from dwenv.agents.llm.replies import Reply
from dwenv.agents.llm.templates import Prompts
from dwenv.errors import MoveError
from dwenv.rules.records import Message
from dwenv.rules.views import View

# The largest that every server takes.
_SEEDS = 2**31


class Dialogue:
    """`draw` comes from the seat's generator: a resumed run repeats it, and another deal, leg or seed does not."""

    def __init__(self, asked: View | Question, prompts: Prompts, attempts: int, draw: int) -> None:
        self.draw, self._prompts, self._attempts = draw, prompts, attempts
        self._view = asked.outsiders_view if isinstance(asked, Question) else asked
        self._messages = list(map(Message, ("system", "user"), prompts.opening(asked)))
        self._replies: list[Reply] = []
        self.result: Discussed | Failure | None = None

    @property
    def seed(self) -> int:
        return (self.draw + len(self._messages)) % _SEEDS

    def sent(self) -> list[dict[str, str]]:
        return list(map(_as_sent, self._messages))

    def hear(self, reply: Reply) -> None:
        self._replies.append(reply)
        thoughts = f"<think>{reply.reasoning}</think>\n" if reply.reasoning else ""
        self._messages.append(Message("assistant", thoughts + (reply.text or reply.refusal)))
        try:
            self._end(read_move(self._view, reply))
        except MoveError as error:
            if len(self._replies) < self._attempts:
                self._messages.append(Message("user", self._prompts.retry(self._view, error)))
            else:
                self._end(Failure(error.rule, error.detail))

    def _end(self, move: Sequence[object]) -> None:
        read, written = zip(*((each.prompt_tokens, each.completion_tokens) for each in self._replies), strict=True)
        self.result = with_conversation(move, Conversation(tuple(self._messages), sum(read), sum(written)))


class Model(Protocol):
    checksums: dict[str, str]

    def finish(self, dialogues: Sequence[Dialogue]) -> None:
        """Reply in each until it has its result."""


def _as_sent(message: Message) -> dict[str, str]:
    """A model is not sent its own reasoning again, and some servers refuse an empty message."""
    text = without_thoughts(message.text) if message.speaker == "assistant" else message.text
    return {"role": message.speaker, "content": text or "…"}
