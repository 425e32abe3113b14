"""A speaker of broad attributes, such as "metal" or "loud". It searches for clues that are easy to read and say little.

It samples the clues one at a time, each given the others (Gibbs sampling), with odds of exp(utility):

    utility = READABILITY x log P(the teammate decodes the code)
              - secrecy x CODE_SECRECY x log (an eavesdropper's belief in the true code / chance)
              + secrecy x KEYWORD_SECRECY x log (the share of the deck that the clue fits)

Above a secrecy of 1, the utility is divided by the secrecy, since sharper choices would tell an attacker more.
A trained speaker makes the same draft, and then revises each clue with a network's output added to the utility.
"""

from dataclasses import replace
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.explaining import Candidate
from dwenv.agents.interface.lexicon import Array, Integers
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.knowledge import bundled_knowledge
from dwenv.agents.listeners.network import Network
from dwenv.agents.ratings import Ratings, public_ratings
from dwenv.agents.speakers.broad_words import BroadWords, broad_words
from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.rules.sets import codes_of

# Larger weights would make its choices more predictable, and so tell a Bayesian attacker more.
READABILITY, CODE_SECRECY, KEYWORD_SECRECY = 8.0, 2.0, 3.0
# Misleading an eavesdropper further than this earns nothing, since one that has studied the speaker would notice.
_LEAST_LOG_CRACKED = -1.0
# The teammate is modelled as choosing a slot with odds (_LEAST_FIT + fit) ^ _READER_SHARPNESS.
_LEAST_FIT, _READER_SHARPNESS = 0.1, 2.0
# Before a clue is chosen, it is expected to give its own slot these odds.
_TYPICAL_ODDS = 10.0
# A word that fits its keyword less than this would mislead the teammate, and is given only if there is no other.
_LEAST_OWN_FIT, _POOR_FIT_PENALTY = 0.2, 30.0
_SWEEPS = 2
_TURNS_AT_ONCE = 128
EXCLUDED = -1e4
# What a trained speaker's network sees of each candidate. A "rival" is the likeliest of the team's other slots.
FEATURES = (
    # The teammate, as the speaker models it.
    "log_decoded",  # log P(it finds the whole code)
    "log_read_alone",  # log P(it finds the right slot from this clue alone)
    "own_fit",  # how well the word fits its keyword, from 0 to 1
    "rival_fit",  # the best fit among the other keywords
    # The eavesdropper.
    "log_cracked_over_chance",  # log (its belief in the true code / chance)
    "max_code_belief",  # its belief in the code that it thinks likeliest
    "keyword_information",  # the rise in its log P(true keyword), in nats
    "own_predictive",  # log (how much it expects this word for the right slot / for an unknown keyword)
    "rival_predictive",  # the largest such value among the other slots
    # The word.
    "log_breadth",  # log (the share of the deck that it fits)
    "is_near_word",  # it is one of the keyword's nearest words, and no attribute
    "was_given_for_slot",
    "was_given",
    # The slot and the game. `_Search.features` scales these to about unit size.
    "slot_concentration",  # how sure the eavesdropper is of the slot's keyword
    "slot_clues",  # how many clues the slot has had
    "rounds_played",
    "is_last_round",
    "is_interceptable",
    "next_miss_loses",
    "next_interception_loses",
)


class Choices(NamedTuple):
    """`clues` is (turns, clues). The others describe the last sweep, which visited the places in this `order`.

    `picks` and their `probabilities` are (turns, clues). `words` and `utility` are (turns, clues, candidates), and
    `features` has `FEATURES` too.
    """

    clues: Integers
    order: Integers
    words: Integers
    probabilities: Floats
    picks: Integers
    utility: Floats
    features: Floats


class BroadSpeaker:
    """`secrecy` trades readability for secrecy. At `temperature` 0 it picks each clue greedily."""

    def __init__(
        self,
        secrecy: float = 1.0,
        temperature: float = 1.0,
        network: Network | None = None,
        ratings: Ratings | None = None,
    ) -> None:
        for name, value in (("secrecy", secrecy), ("temperature", temperature)):
            if not 0 <= value < inf:
                raise DwenvError(f"{name} must be 0 or more, not {value}")
        self.secrecy, self.temperature, self.network, self._ratings = secrecy, temperature, network, ratings

    def provenance(self, lang: str) -> Provenance:
        return bundled_knowledge("public", lang).provenance()

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        return self.choose(turns, rng, with_features=False).clues

    def choose(self, turns: TurnBatch, rng: Generator, with_features: bool = True) -> Choices:
        length, words = turns.rules.code_length, self._words(turns)
        # The clues are visited in a random order, so that no place in the turn differs from another.
        order = rng.random((len(turns), length)).argsort(axis=1)
        draws = rng.random((len(turns), _SWEEPS, length))
        shuffled = replace(turns, code=np.take_along_axis(turns.known_code, order, axis=1))
        parts = [slice(start, start + _TURNS_AT_ONCE) for start in range(0, len(turns), _TURNS_AT_ONCE)]
        found = [
            self._sample(_Search(words, shuffled[part]), order[part], draws[part], with_features) for part in parts
        ]
        choices = Choices(*map(np.concatenate, zip(*found, strict=True)))
        return choices._replace(clues=np.take_along_axis(choices.clues, order.argsort(axis=1), axis=1))

    def posterior(self, turns: TurnBatch) -> Floats:
        """(turns, slots, deck): what it thinks that an eavesdropper believes."""
        return self._words(turns).eavesdropper.posterior(turns)

    def candidates(self, turn: TurnBatch, count: int, rng: Generator) -> list[Candidate]:
        """For a batch of one turn: the clues that it gives with this `rng`, and then others that it might give."""
        first, others = self.choose(turn, rng), self.choose(turn[np.zeros(4 * count, int)], rng)
        ratings, found = self._ratings or public_ratings(turn.lang), dict[tuple[str, ...], Candidate]()
        keyword_fit = ratings.fit(turn.lexicon.texts(turn.known_keywords))
        for sample in map(Choices._make, (*zip(*first, strict=True), *zip(*others, strict=True))):
            texts, last_pick = tuple(turn.texts(sample.clues)), sample.picks[-1]
            # The last clue of the sweep was judged together with the final choice of the others.
            last = dict(zip(FEATURES, sample.features[-1, last_pick].tolist(), strict=True))
            cracked = np.exp(last["log_cracked_over_chance"]) / len(turn.rules.codes) * last["is_interceptable"]
            columns = map(ratings.attributes.find, texts)
            fits = [None if column is None else tuple(keyword_fit[:, column].round(2).tolist()) for column in columns]
            estimates = float(np.exp(last["log_decoded"])), float(cracked), float(sample.utility[-1, last_pick])
            found.setdefault(texts, Candidate(texts, *estimates, tuple(fits)))
        chosen, *rest = found.values()
        return [chosen, *sorted(rest, key=lambda each: -each.value)][:count]

    def _words(self, turns: TurnBatch) -> BroadWords:
        return broad_words(self._ratings or public_ratings(turns.lang), turns.lang, turns.vocabulary, turns.deck)

    def _sample(self, search: "_Search", order: Integers, draws: Array, with_features: bool) -> Choices:
        utilities, features, probabilities = [], [], np.empty(order.shape, np.float32)
        for sweep, place in np.ndindex(draws.shape[1:]):
            is_last_sweep, terms = sweep == _SWEEPS - 1, search.terms(place)
            leak = CODE_SECRECY * np.maximum(terms["log_cracked_over_chance"], _LEAST_LOG_CRACKED)
            leak -= KEYWORD_SECRECY * terms["log_breadth"]
            utility = (READABILITY * terms["log_decoded"] - self.secrecy * leak) / max(self.secrecy, 1.0)
            # Near words reveal the keyword, so the plain search avoids them. A network can learn when they are useful.
            fits_poorly = terms["own_fit"] < _LEAST_OWN_FIT
            utility -= np.float32(_POOR_FIT_PENALTY) * (fits_poorly | (terms["is_near_word"] & (self.network is None)))
            logits = utility = np.where(search.is_allowed(place), utility, np.float32(EXCLUDED))
            if is_last_sweep and (self.network or with_features):
                seen = search.features(place, terms)
                logits = utility + self.network(seen)[..., 0] if self.network else utility
                if with_features:
                    utilities.append(utility)
                    features.append(seen)
            picks, probabilities[:, place] = _draw(logits, self.temperature, draws[:, sweep, place])
            search.pick(place, picks)
        nothing = np.zeros((len(draws), 0), np.float32)
        described: list[Array] = [np.stack(each, axis=1) if each else nothing for each in (utilities, features)]
        return Choices(search.clues(), order, search.words, probabilities, search.picks, *described)


class _Search:
    """The clues chosen so far for some turns. Slots are renumbered so that every turn's code is 0, 1, 2, ...

    Arrays that have a slot axis have it first, and the turns and candidates last.
    """

    def __init__(self, words: BroadWords, turns: TurnBatch) -> None:
        (count, length), slots = turns.known_code.shape, turns.rules.slots
        self._turn = np.arange(count)
        # A slot's new number is its place in the code. Those that the code leaves out come last.
        ranks = np.full((count, slots), length)
        ranks[self._turn[:, None], turns.code] = np.arange(length)
        in_order = self._turn[:, None], ranks.argsort(axis=1, kind="stable")
        code = np.broadcast_to(np.arange(length), (count, length))
        self._turns = turns = replace(
            turns, keywords=turns.known_keywords[in_order], history=turns.history[in_order], code=code
        )
        self._candidates = words.candidates(turns)
        self.words = self._candidates.words
        self._is_legal = turns.is_legal(self._candidates.words)
        self._prediction = words.eavesdropper.predict(turns, self.words.reshape(count, -1))

        # Each listener's odds that a candidate is for a slot: (slots, turns, clues, candidates).
        self._reader_odds = (np.float32(_LEAST_FIT) + self._candidates.fit) ** _READER_SHARPNESS
        self._eavesdropper_odds = self._prediction.predictive[..., 0].swapaxes(0, 1).reshape(self._reader_odds.shape)
        # The same for the clues chosen so far: (the teammate and then the eavesdropper, clues, slots, turns).
        self._chosen_odds = np.ones((2, length, slots, count), np.float32)
        self._chosen_odds[0, range(length), range(length)] = _TYPICAL_ODDS
        self.picks, self._words = np.zeros((count, length), np.intp), np.full((count, length), -1)

    def is_allowed(self, place: int) -> Array:
        """(turns, candidates): legal, and not one of the turn's other clues."""
        is_allowed = self._is_legal[:, place].copy()
        for other in np.delete(self._words, place, axis=1).T:
            is_allowed &= self._candidates.words[:, place] != other[:, None]
        return is_allowed

    def pick(self, place: int, picks: Integers) -> None:
        is_allowed = self.is_allowed(place)[self._turn, picks]
        self.picks[:, place] = picks
        self._words[:, place] = np.where(is_allowed, self._candidates.words[self._turn, place, picks], -1)
        for chosen, odds in zip(self._chosen_odds, (self._reader_odds, self._eavesdropper_odds), strict=True):
            chosen[place] = odds[:, self._turn, place, picks]

    def clues(self) -> Integers:
        return np.where(self._words < 0, self._turns.lexicon.empty, self._words)

    def terms(self, place: int) -> dict[str, Array]:
        """(turns, candidates) each: what would follow if the candidate were the clue in this place."""
        # A listener's posterior over codes is (the candidate's odds) x (the other clues' odds) / total.
        # The candidates' odds: (slots, turns, candidates).
        reader_odds, outsider_odds = self._reader_odds[:, :, place], self._eavesdropper_odds[:, :, place]

        # The other clues' odds for each code, grouped by the slot that it gives this place: (slots, codes, turns).
        codes = _codes_by_slot(len(reader_odds), self._words.shape[1], place)
        others = [self._chosen_odds[:, other, codes[..., other]] for other in range(codes.shape[2]) if other != place]
        ones = np.ones((2, *codes.shape[:2], len(self._turn)), np.float32)
        reader_others, outsider_others = np.prod([ones, *others], axis=0)

        # (turns, candidates). The true code is the first of the group of slot `place`.
        reader_total = (reader_odds * reader_others.sum(axis=1)[..., None]).sum(axis=0)
        outsider_total = (outsider_odds * outsider_others.sum(axis=1)[..., None]).sum(axis=0)
        reader_true = reader_odds[place] * reader_others[place, 0, :, None]
        outsider_true = outsider_odds[place] * outsider_others[place, 0, :, None]
        outsider_best = (outsider_odds * outsider_others.max(axis=1)[..., None]).max(axis=0)
        code_count = np.float32(codes[..., 0].size)
        return {
            "log_decoded": np.log(reader_true / reader_total),
            "log_cracked_over_chance": np.log(outsider_true * (code_count / outsider_total)),
            "max_code_belief": outsider_best / outsider_total,
            "own_fit": self._candidates.fit[place, :, place],
            "log_breadth": self._candidates.log_breadth[:, place],
            "is_near_word": self._candidates.is_near[:, place],
        }

    def features(self, place: int, terms: dict[str, Array]) -> Floats:
        """(turns, candidates, FEATURES)."""
        turns, words = self._turns, self._candidates.words[:, place]
        was_given = np.zeros((turns.history.shape[1], *words.shape), bool)
        for past in turns.history.T:
            was_given |= past[..., None] == words
        of_turns = {
            "slot_concentration": np.log(self._prediction.concentration[:, place]) / 3 + 1,
            "slot_clues": turns.clue_counts()[:, place] / 3,
            "rounds_played": turns.round / 4,
            "is_last_round": turns.round == turns.rules.rounds - 1,
            "is_interceptable": turns.is_interceptable(),
            "next_miss_loses": turns.tokens[:, 0, 1] >= turns.rules.tokens - 1,
            "next_interception_loses": turns.tokens[:, 1, 0] >= turns.rules.tokens - 1,
        }
        named = terms | {name: each[:, None] for name, each in of_turns.items()}
        reader_odds, outsider_odds = self._reader_odds[:, :, place], self._eavesdropper_odds[:, :, place]
        named["log_read_alone"] = np.log(reader_odds[place] / reader_odds.sum(axis=0))
        named["own_predictive"] = np.log(outsider_odds[place])
        named["rival_predictive"] = np.log(np.delete(outsider_odds, place, axis=0).max(axis=0))
        named["keyword_information"] = np.log(self._candidates.own_ratio[:, place]) - named["own_predictive"]
        named["rival_fit"] = np.delete(self._candidates.fit[:, :, place], place, axis=0).max(axis=0)
        named["was_given_for_slot"], named["was_given"] = was_given[place], was_given.any(axis=0)
        features = np.empty((len(FEATURES), *words.shape), np.float32)
        for row, name in zip(features, FEATURES, strict=True):
            row[:] = named[name]
        return np.moveaxis(features, 0, -1)


def _draw(logits: Floats, temperature: float, uniform: Array) -> tuple[Integers, Array]:
    """A sample from each row's softmax, by inverting its cumulative sum, and its probability."""
    if not temperature:
        return logits.argmax(axis=1), np.ones(len(logits))
    weights = np.exp(np.maximum((logits - logits.max(axis=1, keepdims=True)) / temperature, -60))
    cumulative = weights.cumsum(axis=1)
    picks = (cumulative < uniform[:, None] * cumulative[:, -1:]).sum(axis=1)
    return picks, weights[np.arange(len(picks)), picks] / cumulative[:, -1]


@cache
def _codes_by_slot(slots: int, length: int, place: int) -> Integers:
    """(slots, codes, clues): the codes, grouped by their slot in this place. In its group, 0, 1, 2, ... comes first."""
    return np.array([[code for code in codes_of(slots, length) if code[place] == slot] for slot in range(slots)])
