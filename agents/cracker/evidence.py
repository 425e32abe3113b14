"""What one clue says about which of the deck's keywords it was given for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.listeners.lens import Lens
from dwenv.agents.listeners.network import Network
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.words import WordList
from dwenv.words.spelling import HAN, fold

# For each keyword, how often the speaker has given each clue for it. Both are folded.
Memory = Mapping[str, Mapping[str, int]]
# Not infinite, since recorded games may break the rules.
BANNED = -8.0
_NUMBERS_KEPT = 2**25
_WORDS_AT_ONCE = 32


class Signs(NamedTuple):
    """The inputs of the evidence network, each on its own axes. `pairs` is words x keywords x features."""

    pairs: Floats
    words: Floats
    keywords: Floats


class Suspects:
    """A deck, as a cracker sees it."""

    def __init__(self, lens: Lens, deck: WordList, memory: Memory) -> None:
        self.lens, self.deck = lens, deck
        self._vectors = [table.embed(deck) for table in lens.tables]
        self._uses = defaultdict[str, list[tuple[int, int]]](list)
        self._holders = defaultdict[str, list[int]](list)
        totals = np.zeros((len(deck), 1), np.float32)
        habits = np.zeros((len(deck), sum(table.dim for table in lens.tables)), np.float32)
        for row, keyword in enumerate(map(fold, deck)):
            for character in HAN.findall(keyword):
                self._holders[character].append(row)
            if used := memory.get(keyword):
                totals[row], habits[row] = (
                    sum(used.values()),
                    np.array([*used.values()]) @ np.hstack(self._embed([*used])),
                )
                for word, times in used.items():
                    self._uses[word].append((row, times))
        # Where a keyword's clues have tended to lie, in all the tables at once.
        self._habits = unit_rows(habits) / np.float32(np.sqrt(len(lens.tables))) if memory else None
        self._keywords = np.hstack([lens.standing(deck).reshape(len(deck), -1), np.log1p(totals)])

    def signs(self, words: Sequence[str]) -> Signs:
        vectors = self._embed(words)
        near = [cosines(*pair) for pair in zip(vectors, self._vectors, strict=True)]
        uses = np.zeros_like(near[0])
        for at, word in enumerate(words):
            for row, times in self._uses.get(fold(word), ()):
                uses[at, row] = times
        habits = np.zeros_like(uses) if self._habits is None else cosines(np.hstack(vectors), self._habits)
        overall = [
            *(each.max(axis=1) for each in near),
            *(each.mean(axis=1) for each in near),
            np.log1p(uses.sum(axis=1)),
        ]
        return Signs(np.stack([*near, habits, np.log1p(uses)], axis=-1), np.stack(overall, axis=-1), self._keywords)

    def bans(self, words: Sequence[str], bans_characters: bool) -> Floats:
        """Words x keywords: `BANNED` where the word is the keyword or, if that is illegal, shares a character."""
        penalties = np.zeros((len(words), len(self.deck)), np.float32)
        for at, word in enumerate(words):
            rows = [row for character in fold(word) for row in self._holders.get(character, ())] * bans_characters
            penalties[at, rows if (own := self.deck.find(word)) is None else [*rows, own]] = BANNED
        return penalties

    def _embed(self, words: Sequence[str]) -> list[Floats]:
        return [table.embed(words) for table in self.lens.tables]


class Evidence:
    """For each kind of speaker that the network knows, how much likelier a clue makes each keyword, as a logarithm."""

    def __init__(self, suspects: Suspects, network: Network) -> None:
        self.suspects, self._network = suspects, network
        self._kept: dict[tuple[str, bool], Floats] = {}

    def __call__(self, words: Sequence[str], bans_characters: bool) -> Floats:
        """Words x speakers x keywords. The empty text says nothing."""
        if len(self._kept) * len(self.suspects.deck) * self._network.layers[-1].shape[1] > _NUMBERS_KEPT:
            self._kept = {}
        kept = self._kept
        new = [word for word in words if (word, bans_characters) not in kept]
        for start in range(0, len(new), _WORDS_AT_ONCE):
            some = new[start : start + _WORDS_AT_ONCE]
            rows = zip(some, self._weigh(some, bans_characters), strict=True)
            kept.update(((word, bans_characters), row * bool(word)) for word, row in rows)
        return np.array([kept[word, bans_characters] for word in words])

    def _weigh(self, words: Sequence[str], bans_characters: bool) -> Floats:
        signs, first = self.suspects.signs(words), self._network.layers[0]
        # The first layer is linear, so each word's and each keyword's share of it is worked out once.
        of_pairs, of_words, of_keywords = np.split(first[:-1], np.cumsum([part.shape[-1] for part in signs[:2]]))
        sums = signs.pairs @ of_pairs
        sums += signs.keywords @ of_keywords + first[-1]
        sums += (signs.words @ of_words)[:, None]
        logits = self._network.after_first(sums.reshape(-1, sums.shape[-1])).reshape(*sums.shape[:2], -1).mT
        logits = logits + self.suspects.bans(words, bans_characters)[:, None]
        ratios: Floats = log_softmax(np.ascontiguousarray(logits), axis=2) + np.float32(np.log(logits.shape[2]))
        return np.maximum(ratios, BANNED)
