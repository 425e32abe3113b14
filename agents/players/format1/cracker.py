"""A cracker of format 1: one network gives each clue's likelihood for each keyword, and another scores the slots."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct
from scipy.special import log_softmax, logsumexp

from dwenv.agents.interface.lexicon import WordCache
from dwenv.agents.interface.turns import TurnBatch, in_parts
from dwenv.agents.listeners.network import load_networks
from dwenv.agents.listeners.similarity import cosine_statistics, history_features
from dwenv.agents.players.format1.stored import StoredPart
from dwenv.agents.vectors import load_vectors
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.files.formats import read_json, short_checksum
from dwenv.words import Deck
from dwenv.words.spelling import HAN, fold

# The log-likelihood ratio of an illegal clue. It is finite, since recorded games may break the rules.
_BANNED = -8.0
_PAIRS_AT_ONCE = 2**15


class _Config(Struct, frozen=True):
    """`memory[keyword][clue]` is how often the speaker gave that clue for that keyword."""

    lang: str
    tables: tuple[str, ...]
    memory: dict[str, dict[str, int]]


class Format1Cracker(StoredPart):
    def __init__(self, folder: Path) -> None:
        config = read_json(folder / "cracker.json", _Config, 1)
        self._memory, tables = config.memory, [load_vectors(name, config.lang) for name in config.tables]
        self.likelihood, self._scorer = load_networks(folder / "cracker.npz", "evidence", "slots")
        checksum = short_checksum((folder / "cracker.json").read_bytes() + (folder / "cracker.npz").read_bytes())
        super().__init__(folder, config.lang, tables, {"cracker": checksum}, most_keywords=20_000)

    def scores(self, turns: TurnBatch) -> Floats:
        return in_parts(self._scores, turns, 1 + _PAIRS_AT_ONCE // len(turns.deck))

    def _scores(self, turns: TurnBatch) -> Floats:
        log_ratios = _log_ratios(self, turns.deck, turns.rules.bans_characters)
        # (turns, slots, deck), for the one kind of speaker that a stored cracker has.
        past = log_ratios(turns.lexicon, turns.history).sum(axis=2)
        log_evidence = logsumexp(past, axis=2) - np.log(len(turns.deck))
        posterior, tempered = (np.exp(log_softmax(past * power, axis=2)) for power in (1, 0.5))
        ratios = np.exp(log_ratios(turns.lexicon, turns.clues))
        predictive = np.log(np.stack([ratios @ posterior.mT, ratios @ tempered.mT], axis=-1) + 1e-6)
        of_cells = np.concatenate([predictive, history_features(self.tables, turns)], axis=-1)

        counts = turns.clue_counts()
        # Any keyword explains a slot's first clue, so only the later ones count.
        later_clues = np.maximum(counts - 1, 0)
        team_evidence = log_evidence.sum(axis=1, keepdims=True) / np.maximum(later_clues.sum(axis=1, keepdims=True), 1)
        of_slots = [log_evidence / np.maximum(later_clues, 1), team_evidence, np.log(posterior.max(axis=2))]
        of_slots += [1 / (1 + counts), counts == 0]
        for_each_clue = np.stack(np.broadcast_arrays(*of_slots), axis=-1)[:, None].repeat(turns.clues.shape[1], axis=1)
        leads = of_cells - of_cells.max(axis=2, keepdims=True)
        return self._scorer(np.concatenate([of_cells, leads, for_each_clue], axis=-1, dtype=np.float32))[..., 0]

    def memory_of(self, deck: Deck) -> list[dict[str, int]]:
        return [self._memory.get(fold(keyword), {}) for keyword in deck]


@lru_cache(maxsize=4)
def _log_ratios(cracker: Format1Cracker, deck: Deck, bans_characters: bool) -> WordCache:
    """For each word, (deck,): log P(keyword | word) - log P(keyword)."""
    tables, memory = cracker.tables, cracker.memory_of(deck)
    deck_vectors = [table.embed(deck) for table in tables]
    uses, keywords_with = defaultdict[str, dict[int, int]](dict), defaultdict[str, list[int]](list)
    clue_centroids = np.zeros((len(deck), sum(table.dim for table in tables)), np.float32)
    for row, (keyword, counts) in enumerate(zip(deck, memory, strict=True)):
        clue_centroids[row] = np.array([*counts.values()]) @ np.hstack([table.embed(counts) for table in tables])
        for word, count in counts.items():
            uses[word][row] = count
        for character in HAN.findall(fold(keyword)) * bans_characters:
            keywords_with[character].append(row)
    clue_centroids = unit_rows(clue_centroids) / np.sqrt(len(tables))
    totals = np.log1p([[sum(counts.values())] for counts in memory])
    of_keywords = np.hstack([*(cosine_statistics(table, cracker.lang, deck) for table in tables), totals])

    def log_ratios(word: str) -> Floats:
        vectors = [table.embed([word])[0] for table in tables]
        cosines = np.stack([keywords @ vector for keywords, vector in zip(deck_vectors, vectors, strict=True)], axis=1)
        counts, penalties = np.zeros((2, len(deck)))
        counts[[*uses.get(fold(word), {})]] = [*uses.get(fold(word), {}).values()]
        banned = [row for character in fold(word) for row in keywords_with.get(character, ())]
        penalties[banned if (own := deck.find(word)) is None else [*banned, own]] = _BANNED
        of_pairs = np.column_stack([cosines, clue_centroids @ np.hstack(vectors), np.log1p(counts)])
        of_word = np.tile([*cosines.max(axis=0), *cosines.mean(axis=0), np.log1p(counts.sum())], (len(deck), 1))
        logits = cracker.likelihood(np.hstack([of_pairs, of_word, of_keywords], dtype=np.float32))[:, 0] + penalties
        return np.maximum(log_softmax(logits) + np.log(len(deck)), _BANNED, dtype=np.float32) * bool(word)  # type: ignore[no-any-return]

    def compute(words: Sequence[str]) -> Floats:
        return np.array([*map(log_ratios, words)])

    return WordCache(compute)
