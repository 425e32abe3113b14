"""The class that every agent extends."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.random import Generator
from numpy.typing import ArrayLike

from dwenv.rules.moves import random_clues, random_code, random_move
from dwenv.rules.sets import CODE_LENGTH, CODES, SLOTS, Code
from dwenv.rules.views import DecoderView, EncoderView, GuessView, InterceptorView, KeywordView, View
from dwenv.words import Deck, Vocabulary, load_deck, load_vocabulary

# Where each code's three scores lie in a flattened clues x slots table.
CODE_CELLS = np.array(CODES) + SLOTS * np.arange(CODE_LENGTH)


def best_code(scores: ArrayLike) -> Code:
    """The code with the highest total, given each of three clues' scores for each slot."""
    table = np.asarray(scores, dtype=np.float64)
    if table.shape != (CODE_LENGTH, SLOTS):
        raise ValueError(f"score must give 3 x 4 numbers, not an array of shape {table.shape}")
    totals = table.take(CODE_CELLS).sum(axis=1)
    best = totals.argmax()
    if np.isnan(totals[best]):
        raise ValueError("score gave NaN")
    return CODES[best]


class Provenance(Struct, frozen=True):
    """What an agent's play rests on. Cross-play marks shared `models`; a run resumes only on equal `checksums`."""

    models: tuple[str, ...] = ()
    checksums: dict[str, str] = {}


class Agent:
    """A player of every role. Override any method, or its batched form; the rest play at random.

    With `score`, `decode` and `intercept` default to the best of the 24 codes. An agent keeps nothing between
    calls: a view holds the seat's whole past, and `rng` is the seat's only source of chance.
    """

    _deck: Deck | None = None
    _vocabulary: Vocabulary | None = None

    def encode(self, view: EncoderView, rng: Generator) -> Sequence[str]:
        """Three clues, for the slots of `view.code` in order."""
        return random_clues(view, self.clue_words(view.lang), rng)

    def decode(self, view: DecoderView, rng: Generator) -> Sequence[int]:
        """The code behind the teammate's clues."""
        return best_code(self.score(view)) if self.overrides("score") else random_code(rng)

    def intercept(self, view: InterceptorView, rng: Generator) -> Sequence[int]:
        """The code behind the opponents' clues."""
        return best_code(self.score(view)) if self.overrides("score") else random_code(rng)

    def score(self, view: GuessView) -> ArrayLike:
        """Clues x 4: how well each clue fits each slot. `view.options` gives what stands for the slots."""
        raise NotImplementedError(f"{type(self).__name__} gives no scores")

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Sequence[str]:
        """The opponents' four keywords, for the tabletop tie-break."""
        return [str(word) for word in random_move(view, self.keyword_deck(view.lang), rng)]

    def encode_batch(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> Sequence[Sequence[str]]:
        return list(map(self.encode, views, rngs))

    def decode_batch(self, views: Sequence[DecoderView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        return self._guess_batch("decode", views, rngs)

    def intercept_batch(self, views: Sequence[InterceptorView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        return self._guess_batch("intercept", views, rngs)

    def score_batch(self, views: Sequence[GuessView]) -> Sequence[ArrayLike]:
        return list(map(self.score, views))

    def guess_keywords_batch(self, views: Sequence[KeywordView], rngs: Sequence[Generator]) -> Sequence[Sequence[str]]:
        return list(map(self.guess_keywords, views, rngs))

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        """Called once before play, with any word lists that replace the bundled ones. Extend it to load early."""
        self._deck, self._vocabulary = deck, vocabulary

    def provenance(self, lang: str) -> Provenance:
        return Provenance()

    def clue_words(self, lang: str) -> Vocabulary:
        """The game's vocabulary."""
        return self._vocabulary or load_vocabulary(None, lang)

    def keyword_deck(self, lang: str) -> Deck:
        """The deck from which the game's keywords are dealt."""
        return self._deck or load_deck(None, lang)

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    def _guess_batch(self, method: str, views: Sequence[GuessView], rngs: Sequence[Generator]) -> list[Code]:
        if self.overrides("score") and not self.overrides(method):
            return list(map(best_code, self.score_batch(views)))
        return list(map(getattr(self, method), views, rngs))

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Whichever form of a method a class defines, the other form follows it and not an ancestor's."""
        super().__init_subclass__(**kwargs)
        for single in ("encode", "decode", "intercept", "score", "guess_keywords"):
            batch = f"{single}_batch"
            defined = next(vars(each) for each in cls.__mro__ if single in vars(each) or batch in vars(each))
            if batch not in defined:
                setattr(cls, batch, _as_batch(defined[single]))
            elif single not in defined:
                setattr(cls, single, _as_single(defined[batch], takes_rng=single != "score"))


# Each is bound to the function that its class defined, so that a subclass's call to super() cannot come back to it.
def _as_batch(single: Any) -> Callable[..., Any]:
    def batch(self: Agent, views: Sequence[View], *rngs: Sequence[Generator]) -> list[Any]:
        return list(map(single.__get__(self, type(self)), views, *rngs))

    return batch


def _as_single(batch: Any, takes_rng: bool) -> Callable[..., Any]:
    def single(self: Agent, view: View, rng: Generator | None = None) -> Any:
        return (batch(self, [view], [rng]) if takes_rng else batch(self, [view]))[0]

    return single
