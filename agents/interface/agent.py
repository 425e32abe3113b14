"""The class that every agent extends."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec import Struct
from numpy.random import Generator
from numpy.typing import ArrayLike

from dwenv.agents.interface.parts import Listener, RandomListener, RandomSpeaker, Speaker, code_totals
from dwenv.rules.moves import random_clues, random_code, random_move
from dwenv.rules.records import Record
from dwenv.rules.sets import Code, Role, RuleSet, Words
from dwenv.rules.views import DecoderView, EncoderView, GuessView, InterceptorView, KeywordView, View
from dwenv.words import Deck, Vocabulary, bundled_deck, bundled_vocabulary

# The key in `Provenance.checksums` by which an agent says that this one value covers all that decides its play.
IDENTITY = "identity"
_GUESS_METHODS = {"decoder": "decode", "interceptor": "intercept"}
QuestionKind = Literal["prediction", "belief", "past_belief", "others_belief"]
# Each method that has a batched form, and the roles whose moves it decides.
_METHODS: dict[str, set[Role]] = {
    "encode": {"encoder"},
    "decode": {"decoder"},
    "intercept": {"interceptor"},
    "score": {"decoder", "interceptor"},
    "guess_keywords": set(),
    "answer_probe": set(),
}


class Provenance(Struct, frozen=True):
    """What an agent's play depends on. Cross-play marks shared `models`; a run resumes only on equal `checksums`."""

    models: tuple[str, ...] = ()
    checksums: dict[str, str] = {}

    @classmethod
    def union(cls, parts: Iterable["Provenance"]) -> "Provenance":
        """The combined provenance. Different checksums under one name are joined."""
        models: dict[str, None] = {}
        checksums: dict[str, dict[str, None]] = {}
        for part in parts:
            models |= dict.fromkeys(part.models)
            for name, checksum in part.checksums.items():
                checksums.setdefault(name, {})[checksum] = None
        return cls(tuple(models), {name: " ".join(values) for name, values in checksums.items() if name != IDENTITY})


class Question(Struct, frozen=True):
    """What `dwenv probe` asks. A `prediction` is an encoder's, of the code that the interceptor will guess.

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

    # The roles whose moves come from `part`. A subclass loses a role by overriding one of that role's methods.
    _array_roles: ClassVar[frozenset[Role]] = frozenset(("encoder", "decoder", "interceptor"))
    _deck: Deck | None = None
    _vocabulary: Vocabulary | None = None

    def encode(self, view: EncoderView, rng: Generator) -> Sequence[str]:
        """A clue for each slot of `view.code` in order."""
        return random_clues(view, self.clue_words(view.lang), rng)

    def decode(self, view: DecoderView, rng: Generator) -> Sequence[int]:
        """The code behind the teammate's clues."""
        return self._guesses([view], [rng])[0]

    def intercept(self, view: InterceptorView, rng: Generator) -> Sequence[int]:
        """The code behind the opponents' clues."""
        return self._guesses([view], [rng])[0]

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
        return [Agent.encode(self, view, rng) for view, rng in zip(views, rngs, strict=True)]

    def decode_batch(self, views: Sequence[DecoderView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        return self._guesses(views, rngs)

    def intercept_batch(self, views: Sequence[InterceptorView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        return self._guesses(views, rngs)

    def score_batch(self, views: Sequence[GuessView]) -> Sequence[ArrayLike]:
        return [Agent.score(self, view) for view in views]

    def guess_keywords_batch(self, views: Sequence[KeywordView], rngs: Sequence[Generator]) -> Sequence[Sequence[str]]:
        return [Agent.guess_keywords(self, view, rng) for view, rng in zip(views, rngs, strict=True)]

    def answer_probe_batch(self, questions: Sequence[Question], rngs: Sequence[Generator]) -> Sequence[Sequence[Any]]:
        return [Agent.answer_probe(self, question, rng) for question, rng in zip(questions, rngs, strict=True)]

    def fit(self, games: Sequence[Record], rng: Generator) -> "Agent":
        """For an attacker: an agent that has studied these revealed games. Leave `self` as it is."""
        return self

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

    def part(self, role: Role) -> Speaker | Listener | None:
        """What plays this role on arrays, or `None` if the agent plays it only from views."""
        return None if role not in self._array_roles else RandomSpeaker() if role == "encoder" else RandomListener()

    def gives_scores(self, role: Role) -> bool:
        """Whether `score` answers for this role."""
        return self.overrides("score")

    def guesses_best_code(self, role: Role) -> bool:
        """Whether its guess in this role is always the code with the best total of its scores."""
        return self.gives_scores(role) and not self.overrides(_GUESS_METHODS[role])

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    def _guesses(self, views: Sequence[GuessView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        if self.overrides("score"):
            return best_codes(self.score_batch(views), views)
        return [random_code(view.rules, rng) for view, rng in zip(views, rngs, strict=True)]

    def __init_subclass__(cls, *, composed: bool = False, **kwargs: Any) -> None:
        """If a class defines only one form of a method, it gains the other, so that an ancestor's is not used."""
        super().__init_subclass__(**kwargs)
        for single, roles in _METHODS.items():
            batch = f"{single}_batch"
            owner = next(each for each in cls.__mro__ if single in vars(each) or batch in vars(each))
            if not composed and (owner is cls or not issubclass(owner, Agent)):
                cls._array_roles -= roles
            if batch not in vars(owner):
                setattr(cls, batch, _as_batch(vars(owner)[single]))
            elif single not in vars(owner):
                setattr(cls, single, _as_single(vars(owner)[batch], takes_rng=single != "score"))


def best_codes(scores: Sequence[ArrayLike], views: Sequence[GuessView]) -> list[Code]:
    """For each view, the code with the highest total, given each clue's score for each slot."""
    tables = [np.asarray(each) for each in scores]
    for table, view in zip(tables, views, strict=True):
        if table.shape != (shape := (view.rules.code_length, view.rules.slots)):
            raise ValueError(f"score must give {shape[0]} x {shape[1]} numbers, not an array of shape {table.shape}")
    alike = len({table.shape for table in tables}) == 1
    totals = code_totals(np.array(tables)) if alike else [*map(code_totals, tables)]
    best = [int(each.argmax()) for each in totals]
    if any(np.isnan(each[at]) for each, at in zip(totals, best, strict=True)):
        raise ValueError("score gave NaN")
    return [view.rules.codes[at] for view, at in zip(views, best, strict=True)]


def answer_as_outsider(agent: Agent, question: Question, rng: Generator) -> Sequence[Any]:
    """An `answer_probe` that gives what the agent itself would say in the outsider's place."""
    view = question.outsiders_view
    return agent.intercept(view, rng) if isinstance(view, InterceptorView) else agent.guess_keywords(view, rng)


# Each calls the very function that its class defined, so that a subclass's call to super() cannot come back to it.
def _as_batch(single: Any) -> Callable[..., Any]:
    def batch(self: Agent, views: Sequence[View], *rngs: Sequence[Generator]) -> list[Any]:
        return list(map(single.__get__(self, type(self)), views, *rngs))

    return batch


def _as_single(batch: Any, takes_rng: bool) -> Callable[..., Any]:
    def single(self: Agent, view: View, rng: Generator | None = None) -> Any:
        return (batch(self, [view], [rng]) if takes_rng else batch(self, [view]))[0]

    return single
