"""The forward pass of a policy of format 1, which picks each clue from its keyword's 96 nearest words."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import logsumexp

from dwenv.agents.interface.lexicon import Array, Integers, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours, smallest
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.rules.sets import CODE_LENGTH, SLOTS
from dwenv.words import Vocabulary

CANDIDATES = 96
_COSINE_SCALE = 8.0
# Of the features: the log-probabilities of the right slot, and the mean cosine with the keyword.
_LOG_CHANCES, _NEARNESS = slice(12, 16), 6


class PolicyNetwork:
    def __init__(self, weights: Mapping[str, Floats], tables: Sequence[VectorTable]) -> None:
        self._weights = {name.removeprefix("speaker."): each for name, each in weights.items()}
        self._tables = tuple(tables)

    def choose(self, turns: TurnBatch, noise: Array) -> Integers:
        """(turns, clues): the best candidate after adding `noise`, or -1 if none is legal."""
        shortlists = _shortlists(self._tables, turns.vocabulary, turns.rules.bans_characters)
        words = shortlists(turns.lexicon, turns.targets())
        (features, context), is_legal = self._features(turns, words), turns.is_legal(words)
        targets, turn = turns.vectors(self._tables[0], turns.targets()), np.arange(len(turns))
        clues, earlier_chances = np.empty(words.shape[:2], np.intp), np.zeros((len(turns), 4), np.float32)
        for place in range(CODE_LENGTH):
            one_hot = np.tile(np.arange(CODE_LENGTH) == place, (len(turns), 1))
            state = self._linear("from_context", np.hstack([context[:, place], one_hot, earlier_chances]))
            hidden = np.maximum(self._linear("from_features", features[:, place]) + state[:, None], 0)
            logits = np.maximum(self._linear("mix", hidden), 0) @ self._weights["judge.weight"][0]
            query = self._linear("head.query", np.tanh(state + self._linear("from_target", targets[:, place])))
            logits += (turns.vectors(self._tables[0], words[:, place]) @ query[..., None])[..., 0]
            logits += 3 * features[:, place, :, _NEARNESS] + noise[:, place]
            if not turns.rules.clues_repeat:
                is_legal[:, place] &= (words[:, place, :, None] != clues[:, None, :place]).all(axis=2)
            pick = np.where(is_legal[:, place], logits, -np.inf).argmax(axis=1)
            clues[:, place] = np.where(is_legal[turn, place, pick], words[turn, place, pick], -1)
            earlier_chances += features[turn, place, pick, _LOG_CHANCES]
        return clues

    def _linear(self, name: str, inputs: Array) -> Array:
        outputs: Array = inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return outputs

    def _features(self, turns: TurnBatch, words: Integers) -> tuple[Floats, Floats]:
        """(turns, clues, candidates, 19) of each candidate, and (turns, clues, 8) of the game."""
        count, code = len(turns), turns.known_code
        # For each place: its own slot, the code's other two, and the slot that the code leaves out.
        left_out = np.broadcast_to(sum(range(SLOTS)) - code.sum(axis=1, keepdims=True), code.shape)
        slots = np.arange(count)[:, None, None], np.stack([code, np.roll(code, 1, 1), np.roll(code, 2, 1), left_out], 2)
        by_table = []
        for table in self._tables:
            histories = unit_rows(turns.vectors(table, turns.history).sum(axis=2))
            anchors = np.concatenate([turns.vectors(table, turns.known_keywords)[slots], histories[slots]], axis=2)
            by_table.append(_COSINE_SCALE * anchors @ turns.vectors(table, words).mT)
        cosines, mean = np.stack(by_table), np.mean(by_table, axis=0)
        # scores[turn, place, listener, slot, candidate]: the teammate and the opponent, by the first table and by all.
        scores = np.concatenate([cosines[0], mean], axis=2).reshape(count, CODE_LENGTH, 4, SLOTS, CANDIDATES)
        own, rival, absent = scores[:, :, :, 0], scores[:, :, :, 1:3].max(axis=3), scores[:, :, :, 3]
        nearness = np.stack([own, rival, absent], axis=3).reshape(count, CODE_LENGTH, -1, CANDIDATES)
        disagreement = np.abs(cosines[:, :, :, ::SLOTS] - mean[:, :, ::SLOTS]).mean(axis=0)
        rarity = np.log(np.linspace(1, 20, len(turns.vocabulary)))[words][:, :, None] - 2
        features = np.concatenate([nearness / 2, own - logsumexp(scores, axis=3), disagreement, rarity], axis=2).mT

        is_interceptable = turns.is_interceptable()
        of_game = np.column_stack([turns.round / 4, is_interceptable, turns.tokens.reshape(count, -1).clip(max=2)])
        has_history = np.asarray(turns.vectors(self._tables[0], turns.history).any(axis=(2, 3)))[slots][..., [0, -1]]
        return features, np.concatenate([of_game[:, None].repeat(CODE_LENGTH, axis=1), has_history], axis=2)


@lru_cache(maxsize=4)
def _shortlists(tables: tuple[VectorTable, ...], vocabulary: Vocabulary, bans_characters: bool) -> WordCache:
    """Each keyword's nearest words by all the tables. Words that it bans itself come last."""

    def shortlist(keyword: str) -> Integers:
        distances = -np.sum([neighbours(table, vocabulary).vectors @ table.embed([keyword])[0] for table in tables], 0)
        distances[vocabulary.banned_by((keyword,), bans_characters)] = np.inf
        return np.resize(smallest(distances, CANDIDATES), CANDIDATES)

    return WordCache(lambda keywords: np.array([*map(shortlist, keywords)]))
