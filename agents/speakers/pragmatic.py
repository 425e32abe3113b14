"""The speaker of `pragmatic`: it chooses a turn's clues together, for the best expected result of the game."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from dwenv.agents.interface.explaining import Candidate
from dwenv.agents.interface.lexicon import Array, Integers
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.interface.vector_source import UsesVectors
from dwenv.agents.listeners.cosine import raw_vectors
from dwenv.agents.speakers.nearest import nearest_words
from dwenv.agents.speakers.outcome_values import outcome_values
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import unit_rows
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.rules.outcomes import Tokens
from dwenv.rules.sets import RuleSet, Words

# How many of a keyword's nearest legal words are scored alone, and how many of those are tried in every combination.
CANDIDATES = 128
FINALISTS = 6
# It is enough for one clue of a turn to mislead, so some finalists are simply the words that are surest to be read.
_SAFE_FINALISTS = 2
# The others minimise P(leaked) - _CAUTION x log P(read).
_CAUTION = 1.5
_LEAST_NOISE = 0.005
# Keeps a product of four odds finite at the least noise. As a power of two, it causes no rounding.
_ODDS_SCALE = 2.0**-64


class _Combinations(NamedTuple):
    """`finalists` is (clues, FINALISTS). The others have an axis of FINALISTS for each clue."""

    finalists: Integers
    decoded: Array
    intercepted: Array
    value: Array

    def words(self, number: int) -> Integers:
        return self.finalists[np.arange(len(self.finalists)), np.unravel_index(number, self.value.shape)]


class PragmaticSpeaker(UsesVectors):
    """It models each listener as choosing a slot with odds exp(cosine / `noise`)."""

    def __init__(self, vectors: PathLike | VectorTable, noise: float, encoding: str) -> None:
        if not _LEAST_NOISE <= noise <= 1:
            raise DwenvError(f"pragmatic's noise must be between {_LEAST_NOISE} and 1, not {noise}")
        super().__init__(vectors, encoding)
        self.noise = noise

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        no_clues = np.full(turns.rules.code_length, turns.lexicon.empty)
        return np.array(
            [each.words(int(each.value.argmax())) if each else no_clues for each in self._combinations(turns)]
        )

    def candidates(self, turn: TurnBatch, count: int, rng: Generator) -> list[Candidate]:
        """The `count` best sets of clues for a batch of one turn."""
        [found] = self._combinations(turn)
        distinct: dict[Words, Candidate] = {}
        for number in np.argsort(-found.value, axis=None, kind="stable") if found else ():
            if found and found.value.flat[number] > -np.inf:
                clues = tuple(turn.texts(found.words(number)))
                decoded, intercepted, value = (float(each.flat[number]) for each in found[1:])
                distinct.setdefault(clues, Candidate(clues, decoded, intercepted, value))
        return list(distinct.values())[:count]

    def _combinations(self, turns: TurnBatch) -> Iterator[_Combinations | None]:
        """For each turn, or `None` if it has no legal word."""
        table, rules = self.table(turns.lang), turns.rules
        word_vectors = neighbours(table, turns.vocabulary).vectors
        centroids = unit_rows(raw_vectors(table)(turns.lexicon, turns.history).sum(axis=2))
        # (turns, 2 x slots, dimensions): what stands for each slot, to the teammate and then to the opponent.
        slot_vectors = np.concatenate([turns.vectors(table, turns.known_keywords), centroids], axis=1)
        for at, words in enumerate(self._candidate_words(turns, CANDIDATES + 64)):
            if words is None:
                yield None
                continue
            round, (own, theirs) = int(turns.round[at]), (Tokens(*each) for each in turns.tokens[at].tolist())
            cosines = (slot_vectors[at] @ word_vectors[words.ravel()].T).reshape(2, -1, *words.shape)
            odds = np.exp(cosines.astype(np.float64) / self.noise)
            code = tuple(turns.known_code[at].tolist())
            yield _combine(
                words, odds, code, rules, rules.allows_interception(round), outcome_values(rules, round, own, theirs)
            )

    def _candidate_words(self, turns: TurnBatch, width: int) -> Iterator[Integers | None]:
        """For each turn, (clues, CANDIDATES): the nearest legal words, repeated if there are too few."""
        nearest = nearest_words(self.table(turns.lang), turns, width)
        for at, (words, is_legal) in enumerate(zip(nearest, turns.is_legal(nearest), strict=True)):
            fewest = is_legal.sum(axis=1).min()
            if fewest < CANDIDATES and width < len(turns.vocabulary):
                yield from self._candidate_words(turns[at : at + 1], 8 * width)
            elif fewest:
                yield np.array([np.resize(row[legal], CANDIDATES) for row, legal in zip(words, is_legal, strict=True)])
            else:
                yield None


def _combine(
    words: Integers, odds: Array, code: tuple[int, ...], rules: RuleSet, is_interceptable: bool, results: Array
) -> _Combinations:
    """`words` is (clues, candidates), and `odds` is (teammate or opponent, slots, clues, candidates)."""
    places = np.arange(len(code))
    read, leaked = odds[:, code, places] / odds.sum(axis=1)
    safest = np.argsort(-read, axis=1, kind="stable")[:, :_SAFE_FINALISTS]
    most_secret = np.argsort(leaked * is_interceptable - _CAUTION * np.log(read), axis=1, kind="stable")
    finalists = np.concatenate([safest, most_secret[:, : FINALISTS - _SAFE_FINALISTS]], axis=1)
    words, odds = words[places[:, None], finalists], odds[:, :, places[:, None], finalists]

    # For each place, (listener, codes, finalists). The sum over the codes is a product of matrices.
    *earlier, last = (_ODDS_SCALE * odds[:, slots, place] for place, slots in enumerate(_slots_by_place(rules)))
    earlier_odds = np.ones((*last.shape[:2], 1))
    for each in earlier:
        earlier_odds = (earlier_odds[..., None] * each[:, :, None]).reshape(*last.shape[:2], -1)
    true_code = rules.code_numbers[code]
    chances = earlier_odds[:, true_code, :, None] * last[:, true_code, None] / (earlier_odds.mT @ last)
    decoded, intercepted = chances.reshape(2, *[FINALISTS] * len(code))
    intercepted = intercepted * is_interceptable
    if_safe, if_cracked = (decoded * results[0, cracked] + (1 - decoded) * results[1, cracked] for cracked in (0, 1))
    value = (1 - intercepted) * if_safe + intercepted * if_cracked
    if not rules.clues_repeat:
        for one, other in combinations(np.ix_(*words), 2):
            value[np.broadcast_to(one == other, value.shape)] = -np.inf
    return _Combinations(words, decoded, intercepted, value)


@cache
def _slots_by_place(rules: RuleSet) -> Integers:
    return np.array(rules.codes).T
