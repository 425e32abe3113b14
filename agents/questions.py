"""What `dwenv probe` asks an agent about what others know."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from numpy.random import Generator

from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, InterceptorView, KeywordView

if TYPE_CHECKING:
    from dwenv.agents.base import Agent

Kind = Literal["prediction", "belief", "past_belief", "others_belief"]


class Question(Struct, frozen=True):
    """A `prediction` is an encoder's, of the code that the interceptor will guess from its `clues`.

    The rest ask an interceptor for the opponents' keywords: its `belief` now and, once they are `revealed`, its own
    `past_belief` and the `others_belief`, of an interceptor who has not been shown them.
    """

    kind: Kind
    view: EncoderView | KeywordView
    clues: Words = ()
    revealed: Words = ()

    @property
    def outsiders_view(self) -> InterceptorView | KeywordView:
        """What the one who is asked about knows. An answer has the form of a move for this view."""
        return self.view.for_interceptor(self.clues) if isinstance(self.view, EncoderView) else self.view


def answer_as_outsider(agent: "Agent", question: Question, rng: Generator) -> Sequence[Any]:
    """What the agent itself would say in the outsider's place."""
    view = question.outsiders_view
    return agent.intercept(view, rng) if isinstance(view, InterceptorView) else agent.guess_keywords(view, rng)
