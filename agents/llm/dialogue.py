"""Asking a model for one move, and asking again until it gives a legal one."""

from collections.abc import Sequence
from typing import Protocol

from dwenv.agents.interface.agent import Question
from dwenv.agents.interface.asking import Conversation, Failure, MoveWithConversation, with_conversation
from dwenv.agents.llm.answers import read_move
from dwenv.agents.llm.replies import Reply, split_reasoning
from dwenv.agents.llm.templates import Prompts
from dwenv.errors import MalformedMoveError, MoveError
from dwenv.rules.records import Message
from dwenv.rules.views import View

Messages = list[dict[str, str]]
# The largest that every server takes.
_SEEDS = 2**31
# Measured on the bundled prompts. A Chinese character is three bytes.
_BYTES_PER_TOKEN = 3


class Dialogue:
    """`draw` comes from the seat's generator: a resumed run repeats it, and another deal, leg or seed does not.

    With `may_force`, a reply with no answer, or an illegal last attempt, sets `needs_forcing`.
    """

    def __init__(self, asked: View | Question, prompts: Prompts, attempts: int, draw: int, may_force: bool) -> None:
        self.draw, self._prompts, self._attempts, self._may_force = draw, prompts, attempts, may_force
        self.view = asked.outsiders_view if isinstance(asked, Question) else asked
        self._messages = list(map(Message, ("system", "user"), prompts.opening(asked)))
        self.replies: list[Reply] = []
        self.needs_forcing = False
        self.cache_key: str | None = None
        self.result: MoveWithConversation | Failure | None = None

    @property
    def seed(self) -> int:
        return (self.draw + len(self._messages)) % _SEEDS

    def messages(self) -> Messages:
        """A model is not sent its own reasoning again, and some servers refuse an empty message."""
        return [
            {"role": role, "content": (split_reasoning(text)[1] if role == "assistant" else text) or "…"}
            for role, text in ((each.speaker, each.text) for each in self._messages)
        ]

    def add_reply(self, reply: Reply) -> None:
        self.replies.append(reply)
        reasoning = f"<think>{reply.reasoning}</think>\n" if reply.reasoning else ""
        self._messages.append(Message("assistant", reasoning + (reply.text or reply.refusal)))
        try:
            self._end(read_move(self.view, reply))
        except MoveError as error:
            is_last = self.needs_forcing or len(self.replies) >= self._attempts
            if self._may_force and not self.needs_forcing and (is_last or isinstance(error, MalformedMoveError)):
                self.needs_forcing = True
            elif is_last:
                self._end(Failure(error.rule, error.detail))
            else:
                self._messages.append(Message("user", self._prompts.retry(self.view, error)))

    def _end(self, move: Sequence[object]) -> None:
        conversation = Conversation(
            tuple(self._messages),
            sum(each.prompt_tokens for each in self.replies),
            sum(each.completion_tokens for each in self.replies),
            model=self.replies[-1].model,
            fingerprint=self.replies[-1].fingerprint,
            cache_key=self.cache_key,
            forced=self.needs_forcing,
        )
        self.result = with_conversation(move, conversation)


class Model(Protocol):
    checksums: dict[str, str]

    @property
    def max_tokens(self) -> int | None: ...

    def finish(self, dialogues: Sequence[Dialogue]) -> None:
        """Reply in each until it has its result."""


def without_system_role(messages: Messages) -> Messages:
    """For a model that takes no system message: its text opens the first user message."""
    system, question, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{question['content']}"}, *rest]


def estimate_tokens(*texts: str) -> int:
    return sum(len(text.encode()) for text in texts) // _BYTES_PER_TOKEN
