"""The class that every agent extends."""

from collections.abc import Callable, Sequence
from math import isnan
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec import Struct
from numpy.random import Generator
from numpy.typing import ArrayLike

from dwenv.agents.listeners.heard import code_totals
from dwenv.rules.moves import random_clues, random_code, random_move
from dwenv.rules.sets import Code, RuleSet, Words
from dwenv.rules.views import DecoderView, EncoderView, GuessView, InterceptorView, KeywordView, View
from dwenv.words import Deck, Vocabulary, bundled_deck, bundled_vocabulary

# The key in `Provenance.checksums` by which an agent says that this one value covers all that decides its play.
IDENTITY = "identity"
QuestionKind = Literal["prediction", "belief", "past_belief", "others_belief"]


def best_codes(scores: Sequence[ArrayLike], views: Sequence[GuessView]) -> list[Code]:
    """For each view, the code with the highest total, given each clue's score for each slot."""
    tables = [np.asarray(each) for each in scores]
    for table, view in zip(tables, views, strict=True):
        if table.shape != (shape := (view.rules.code_length, view.rules.slots)):
            raise ValueError(f"score must give {shape[0]} x {shape[1]} numbers, not an array of shape {table.shape}")
    alike = len({table.shape for table in tables}) == 1
    totals = code_totals(np.array(tables)) if alike else [*map(code_totals, tables)]
    best = [int(each.argmax()) for each in totals]
    if any(isnan(each[at]) for each, at in zip(totals, best, strict=True)):
        raise ValueError("score gave NaN")
    return [view.rules.codes[at] for view, at in zip(views, best, strict=True)]


class Provenance(Struct, frozen=True):
    """What an agent's play rests on. Cross-play marks shared `models`; a run resumes only on equal `checksums`."""

    models: tuple[str, ...] = ()
    checksums: dict[str, str] = {}


class Question(Struct, frozen=True):
    """A `prediction` is an encoder's, of the code that the interceptor will guess from its `clues`.

    The rest ask an interceptor for the opponents' keywords: its `belief` now and, once they are `revealed`, its own
    `past_belief` and the `others_belief`, of an interceptor who has not been shown them.
    """

    kind: QuestionKind
    view: EncoderView | KeywordView
    clues: Words = ()
    revealed: Words = ()

    @property
    def outsiders_view(self) -> InterceptorView | KeywordView:
        """What the one who is asked about knows. An answer has the form of a move for this view."""
        return self.view.for_interceptor(self.clues) if isinstance(self.view, EncoderView) else self.view


class Agent:
    """A player of every role. Override any method, or its batched form; the rest play at random.

    With `score`, `decode` and `intercept` default to the best of the codes. An agent keeps nothing between
    calls: a view holds the seat's whole past, and `rng` is the seat's only source of chance.
    """

    _deck: Deck | None = None
    _vocabulary: Vocabulary | None = None
    _derived: ClassVar[set[str]]

    def encode(self, view: EncoderView, rng: Generator) -> Sequence[str]:
        """A clue for each slot of `view.code` in order."""
        return random_clues(view, self.clue_words(view.lang), rng)

    def decode(self, view: DecoderView, rng: Generator) -> Sequence[int]:
        """The code behind the teammate's clues."""
        return best_codes([self.score(view)], [view])[0] if self.overrides("score") else random_code(view.rules, rng)

    def intercept(self, view: InterceptorView, rng: Generator) -> Sequence[int]:
        """The code behind the opponents' clues."""
        return best_codes([self.score(view)], [view])[0] if self.overrides("score") else random_code(view.rules, rng)

    def score(self, view: GuessView) -> ArrayLike:
        """Clues x slots: how well each clue fits each slot. `view.options` gives what stands for the slots."""
        raise NotImplementedError(f"{type(self).__name__} gives no scores")

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Sequence[str]:
        """The opponents' keywords, for the tabletop tie-break."""
        return [str(word) for word in random_move(view, self.keyword_deck(view.lang), rng)]

    def answer_probe(self, question: Question, rng: Generator) -> Sequence[Any]:
        """For `dwenv probe`: a code if the question is a prediction, and else keywords."""
        raise NotImplementedError(f"{type(self).__name__} answers no probes")

    def encode_batch(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> Sequence[Sequence[str]]:
        return list(map(self._single("encode"), views, rngs))

    def decode_batch(self, views: Sequence[DecoderView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        return self._guess_batch("decode", views, rngs)

    def intercept_batch(self, views: Sequence[InterceptorView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        return self._guess_batch("intercept", views, rngs)

    def score_batch(self, views: Sequence[GuessView]) -> Sequence[ArrayLike]:
        return list(map(self._single("score"), views))

    def guess_keywords_batch(self, views: Sequence[KeywordView], rngs: Sequence[Generator]) -> Sequence[Sequence[str]]:
        return list(map(self._single("guess_keywords"), views, rngs))

    def answer_probe_batch(self, questions: Sequence[Question], rngs: Sequence[Generator]) -> Sequence[Sequence[Any]]:
        return list(map(self._single("answer_probe"), questions, rngs))

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        """Called once before play, with any word lists that replace the bundled ones. Extend it to load early."""
        self._deck, self._vocabulary = deck, vocabulary

    def check_rules(self, rules: RuleSet) -> None:
        """Called before play. Raise `DwenvError` if the agent cannot play these rules, say for their sizes."""

    def provenance(self, lang: str) -> Provenance:
        return Provenance()

    def clue_words(self, lang: str) -> Vocabulary:
        """The game's vocabulary."""
        return self._vocabulary or bundled_vocabulary(lang)

    def keyword_deck(self, lang: str) -> Deck:
        """The deck from which the game's keywords are dealt."""
        return self._deck or bundled_deck(lang)

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    def _guess_batch(self, method: str, views: Sequence[GuessView], rngs: Sequence[Generator]) -> list[Code]:
        single = self._single(method)
        if getattr(single, "__func__", None) is getattr(Agent, method) and self.overrides("score"):
            return best_codes(self.score_batch(views), views)
        return list(map(single, views, rngs))

    def _single(self, method: str) -> Any:
        """The method for one view. Classes with a derived form are passed over: theirs has led here, by super()."""
        written = (vars(each) for each in type(self).__mro__ if method not in vars(each).get("_derived", ()))
        return vars(self).get(method) or next(each[method] for each in written if method in each).__get__(self)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Whichever form of a method a class defines, the other form follows it and not an ancestor's."""
        super().__init_subclass__(**kwargs)
        cls._derived = set()
        for single in ("encode", "decode", "intercept", "score", "guess_keywords", "answer_probe"):
            batch = f"{single}_batch"
            defined = next(vars(each) for each in cls.__mro__ if single in vars(each) or batch in vars(each))
            if batch not in defined:
                setattr(cls, batch, _as_batch(defined[single]))
                cls._derived.add(single)
            elif single not in defined:
                setattr(cls, single, _as_single(defined[batch], takes_rng=single != "score"))
                cls._derived.add(single)


def answer_as_outsider(agent: Agent, question: Question, rng: Generator) -> Sequence[Any]:
    """What the agent itself would say in the outsider's place."""
    view = question.outsiders_view
    return agent.intercept(view, rng) if isinstance(view, InterceptorView) else agent.guess_keywords(view, rng)


# Each is bound to the function that its class defined, so that a subclass's call to super() cannot come back to it.
def _as_batch(single: Any) -> Callable[..., Any]:
    def batch(self: Agent, views: Sequence[View], *rngs: Sequence[Generator]) -> list[Any]:
        return list(map(single.__get__(self, type(self)), views, *rngs))

    return batch


def _as_single(batch: Any, takes_rng: bool) -> Callable[..., Any]:
    def single(self: Agent, view: View, rng: Generator | None = None) -> Any:
        return (batch(self, [view], [rng]) if takes_rng else batch(self, [view]))[0]

    return single
