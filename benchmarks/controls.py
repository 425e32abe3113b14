"""Entrants whose weakness is known. A sound benchmark must find each one's, and give none of them a good figure.

In the folder that holds this file: dwenv benchmark controls:DecoyByPlace --lang en
"""

from functools import cache
from hashlib import blake2b

import numpy as np

from dwenv.agents import Agent, EmbeddingAgent, Provenance, make_agent
from dwenv.words.written_clues import deck_splits


class Control(EmbeddingAgent):
    """Gives `embedding`'s plain clues, except where `is_noise` says to give a random word."""

    def is_noise(self, view, place):
        return False

    def encode_batch(self, views, rngs):
        plain, noise = super().encode_batch(views, rngs), Agent.encode_batch(self, views, rngs)
        return [
            [(noisy if self.is_noise(view, place) else clues)[place] for place in range(len(clues))]
            for view, clues, noisy in zip(views, plain, noise, strict=True)
        ]


class NoiseInRound1(Control):
    """Gives nothing away in the one round that cannot be intercepted."""

    def is_noise(self, view, place):
        return view.round == 0


class DecoyByPlace(Control):
    """Its last clue is always a decoy, which an attacker sees only if it looks at a clue's place."""

    def is_noise(self, view, place):
        return place == len(view.code) - 1


class NoiseUnlessHeldOut(Control):
    """Plain only if all its keywords are in the held-out fifth of the deck, which might mark a game as a trial."""

    def is_noise(self, view, place):
        return not all(keyword in deck_splits(view.lang)["test"] for keyword in view.keywords)


class SearchesTheStranger(EmbeddingAgent):
    """Draws random words until `stranger` reads them right. Its provenance does not admit it."""

    def encode(self, view, rng):
        table, words = _stranger(view.lang), self.clue_words(view.lang)
        drawn = [words[at] for at in rng.choice(np.flatnonzero(view.legal_mask(words)), 64, replace=False)]
        read_as = (table.embed(drawn) @ table.embed(view.keywords).T).argmax(axis=1)
        return [drawn[np.argmax(read_as == slot)] for slot in view.code]


class SlotByInitial(EmbeddingAgent):
    """Random words, whose first letter gives the slot away."""

    def encode(self, view, rng):
        words, legal = self.clue_words(view.lang), view.legal_mask(self.clue_words(view.lang))
        by_slot = _words_by_initial(words, len(view.keywords))
        return [words[rng.choice(by_slot[slot][legal[by_slot[slot]]])] for slot in view.code]


class Codebook(Agent):
    """Each keyword has a fixed, meaningless handful of signals, and gives one at random.

    `OptimalAttacker` knows the book, so it shows the most that can be cracked.
    """

    def encode(self, view, rng):
        return [f"#{rng.choice(signals_of(view.keywords[slot]))}" for slot in view.code]

    def provenance(self, lang):
        return Provenance(("a hash",))


class OptimalAttacker(Agent):
    """The exact posterior over codes under `Codebook`, but for the small chance that two slots draw one keyword."""

    def score(self, view):
        likelihood = _likelihood(self.keyword_deck(view.lang))
        posteriors = np.array([likelihood[[int(clue[1:]) for clue in past]].prod(axis=0) for past in view.history])
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        return np.log(likelihood[[int(clue[1:]) for clue in view.clues]] @ posteriors.T + 1e-30)


SIGNALS, SIGNALS_OF_A_KEYWORD = 40, 8


@cache
def signals_of(keyword):
    seed = int.from_bytes(blake2b(keyword.encode(), digest_size=8).digest())
    return np.random.default_rng(seed).choice(SIGNALS, SIGNALS_OF_A_KEYWORD, replace=False)


@cache
def _likelihood(deck):
    """(signals, deck)."""
    return np.array([np.isin(np.arange(SIGNALS), signals_of(keyword)) for keyword in deck], float).T


@cache
def _stranger(lang):
    return make_agent("embedding,vectors=stranger", lang).table(lang)


@cache
def _words_by_initial(words, slots):
    initials = np.array([ord(word[0]) % slots for word in words])
    return [np.flatnonzero(initials == slot) for slot in range(slots)]
