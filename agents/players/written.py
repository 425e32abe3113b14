"""An encoder that gives the model-written clues, which are more like a person's than any table's are."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.special import log_softmax

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.interface.lexicon import Array, Integers, WordCache, positions_in
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cosine import cosine_scores
from dwenv.agents.listeners.pragmatic import PragmaticListener
from dwenv.agents.listeners.reader import BundledReader
from dwenv.agents.speakers.nearest import NearestSpeaker
from dwenv.agents.vectors import load_vectors
from dwenv.words import Vocabulary, bundled_deck, bundled_vocabulary
from dwenv.words.written_clues import written_clues

# A clue's utility is _READABILITY x log P(read) - _SECRECY x (its cosine with the slot's past clues).
_READABILITY, _SECRECY = 3.0, 12.0
_REPEAT_PENALTY = 20.0


class WrittenSpeaker:
    """Samples one of each keyword's written clues, favouring those that are readable and unlike the slot's past.

    For a keyword that has none, or none that is legal and in the vocabulary, it gives `embedding`'s clue.
    """

    def __init__(self) -> None:
        self._reader, self._fallback = BundledReader("public"), NearestSpeaker()

    def provenance(self, lang: str) -> Provenance:
        return self._reader.provenance(lang)

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        # (turns, clues, candidates)
        words = _written_words(turns.vocabulary, turns.lang)(turns.lexicon, turns.targets())
        is_allowed, words = turns.is_legal(words), np.where(words < 0, turns.lexicon.empty, words)
        trial = turns.with_clues(words.reshape(len(turns), -1))

        def of_own_slot(scores: Array) -> Array:
            by_place = scores.reshape(*words.shape, -1)
            return np.take_along_axis(by_place, turns.known_code[..., None, None], axis=3)[..., 0]

        log_read = of_own_slot(log_softmax(self._reader.scores(trial), axis=2))
        like_past = of_own_slot(cosine_scores(load_vectors("tuned", turns.lang), trial.for_interceptor()))
        given = positions_in(turns.vocabulary)(turns.lexicon, turns.history.reshape(len(turns), -1))
        was_given = (words[..., None] == given[:, None, None]).any(axis=3)
        logits = _READABILITY * log_read - _SECRECY * like_past - _REPEAT_PENALTY * was_given
        logits += rng.gumbel(size=words.shape)

        clues, turn = self._fallback.clues(turns, rng), np.arange(len(turns))
        for place in range(words.shape[1]):
            is_free = is_allowed[:, place] & (words[:, place, :, None] != clues[:, None]).all(axis=2)
            best = np.where(is_free, logits[:, place], -np.inf).argmax(axis=1)
            clues[:, place] = np.where(is_free[turn, best], words[turn, place, best], clues[:, place])
        return clues


class WrittenAgent(ComposedAgent):
    """It decodes as `expert` does, and intercepts as `pragmatic` does."""

    def __init__(self) -> None:
        super().__init__(WrittenSpeaker(), BundledReader("public"), PragmaticListener())

    def clue_words(self, lang: str) -> Vocabulary:
        words = super().clue_words(lang)
        return _with_written_clues(lang) if words is bundled_vocabulary(lang) else words


@cache
def _with_written_clues(lang: str) -> Vocabulary:
    return Vocabulary([*bundled_vocabulary(lang), *(clue for clues in written_clues(lang).values() for clue in clues)])


@cache
def _written_words(vocabulary: Vocabulary, lang: str) -> WordCache:
    """For each keyword, the positions of its written clues in the vocabulary, with -1 for each that is missing."""
    deck, clues = bundled_deck(lang), written_clues(lang)
    width = max(map(len, clues.values()))

    def positions(keywords: Sequence[str]) -> Integers:
        found = np.full((len(keywords), width), -1, np.int32)
        for row, at in zip(found, map(deck.find, keywords), strict=True):
            words = [] if at is None else [word for word in map(vocabulary.find, clues[deck[at]]) if word is not None]
            row[: len(words)] = words
        return found

    return WordCache(positions)
