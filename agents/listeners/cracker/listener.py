"""The cracker: features for each clue and slot, and a network that scores each code as a whole."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, Literal, TypeVar

import numpy as np
from msgspec import Struct
from scipy.special import softmax

from dwenv.agents.interface.lexicon import Array, Integers, WordCache, positions_in
from dwenv.agents.interface.parts import code_cells, scores_of_best_codes
from dwenv.agents.interface.turns import TurnBatch, in_parts
from dwenv.agents.listeners import posterior
from dwenv.agents.listeners.cracker.likelihood import PairFeatures, likelihood_ratios
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.cracker.spelling import SHAPE, cached_spelling_keys
from dwenv.agents.listeners.eavesdropper import eavesdropper
from dwenv.agents.listeners.knowledge import Knowledge, Source, bundled_knowledge, join_features
from dwenv.agents.listeners.network import Network
from dwenv.agents.listeners.posterior import OWN, Prediction
from dwenv.agents.ratings import public_ratings
from dwenv.agents.vectors.table import Floats
from dwenv.envs.arrays.state import INTERCEPTIONS, MISCOMMUNICATIONS
from dwenv.errors import DwenvError
from dwenv.rules.sets import RANGES
from dwenv.words import Deck

Evidence = Literal["deck", "vectors", "spelling", "eavesdropper", "attributes"]
Tensor = TypeVar("Tensor", bound=Any)

MAX_KEYWORDS = 20_000
_PLACES, _SLOTS = RANGES["code_length"][1], RANGES["slots"][1]
# Later rounds share the weights of this one.
_ROUNDS = 8
_TURNS_AT_ONCE = 256


class CrackerConfig(Struct, frozen=True, kw_only=True):
    """`evidence` lists the inputs that it uses.

    - `deck`: its own posterior over the deck, and `eavesdropper`: that of `broad`'s model of an opponent.
    - `vectors`: cosines with each slot's past clues.
    - `spelling`: letters and lengths.
    - `attributes`: the share of the clues that are attributes. It tells kinds of speaker apart without a study.
    """

    version: int = 2
    lang: str
    source: Source = "public"
    evidence: tuple[Evidence, ...]
    has_adviser: bool = False


class Cracker:
    """It has four `networks`.

    - `likelihood`: from `PairFeatures` to the logits that a keyword is another slot's, and the clue's own by kind.
    - `kinds`: from `kind_features` to the logits that a clue was of each kind: near its keyword, further, or far.
    - `cells`: from `features` to a score and a short vector for each cell, which is a pair of a clue and a slot.
    - `codes`: from the sum of a code's vectors to a correction of its score.

    It may also consult an `adviser`, a fixed interceptor that speakers are likely to have been tuned against.
    """

    def __init__(
        self, config: CrackerConfig, networks: Mapping[str, Network], memory: Memory, adviser: "Cracker | None" = None
    ) -> None:
        self.config, self.networks, self.memory, self.adviser = config, dict(networks), memory, adviser
        self._ratios: dict[tuple[Deck, bool], WordCache] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cracker, (self.config, self.networks, self.memory, self.adviser)

    def copy_with(self, networks: Mapping[str, Network], memory: Memory) -> "Cracker":
        """A cracker of the same design, with these of its networks replaced, and this memory."""
        return Cracker(self.config, self.networks | dict(networks), memory, self.adviser)

    @property
    def knowledge(self) -> Knowledge:
        return bundled_knowledge(self.config.source, self.config.lang)

    @property
    def kinds(self) -> int:
        return int(self.networks["likelihood"].layers[-1].shape[1]) - 1

    def scores(self, turns: TurnBatch) -> Floats:
        return scores_of_best_codes(self.code_logits(turns), turns.history.shape[1], turns.clues.shape[1])

    def code_logits(self, turns: TurnBatch) -> Floats:
        """(turns, codes)."""
        self.describe_new_words(turns)

        def logits(part: TurnBatch) -> Floats:
            cell_matrix = code_cell_matrix(part.history.shape[1], part.clues.shape[1])
            return score_codes(self.features(part), cell_matrix, self.networks["cells"], self.networks["codes"])

        return in_parts(logits, turns, _TURNS_AT_ONCE)

    def posterior(self, turns: TurnBatch) -> Floats:
        """(turns, slots, deck): its belief about each slot's keyword."""
        return posterior.posterior(self.ratios(turns), turns, self.kind_weights(turns))

    def predict(self, turns: TurnBatch) -> Prediction:
        return posterior.predict(self.ratios(turns), turns, self.kind_weights(turns), turns.clues)

    def features(self, turns: TurnBatch, prediction: Prediction | None = None) -> Floats:
        """(turns, clues, slots, features). A caller that has `predict(turns)` already can give it.

        The constant factors, here and in the other feature functions, only bring each input to about unit size.
        """
        counts, length, evidence = turns.clue_counts(), turns.clues.shape[1], self.config.evidence
        inverse_count, has_no_clue, rounds_played = 2 / (1 + counts), counts == 0, turns.round[:, None] / 4
        of_slots = np.stack(np.broadcast_arrays(inverse_count, has_no_clue, rounds_played), axis=-1)
        # A speaker may take more risks after an interception, and fewer after a miscommunication.
        has_tokens = np.column_stack([turns.tokens[:, 0, INTERCEPTIONS], turns.tokens[:, 1, MISCOMMUNICATIONS]]) > 0
        place_one_hot = np.eye(_PLACES)[None, :length, None]
        parts = [of_slots[:, None], has_tokens[:, None, None], place_one_hot, self._matches(turns, counts)]
        if "deck" in evidence:
            parts += self._deck_features(prediction or self.predict(turns), counts)
        if "deck" in evidence and self.kinds > 1:
            inputs = kind_features(self.kind_shares(turns, turns.clues), np.arange(length), turns.round[:, None])
            parts.append(3 * softmax(self.networks["kinds"](inputs), axis=2)[:, :, None])
        if "eavesdropper" in evidence:
            expected = eavesdropper(public_ratings(turns.lang), turns.deck).predict(turns, turns.clues)
            parts += _with_gap_to_best(np.log(expected.predictive.swapaxes(1, 2)) / 2)
        if "attributes" in evidence:
            is_attribute = positions_in(self.knowledge.ratings.attributes)(turns.lexicon, turns.clues) >= 0
            parts.append(3 * is_attribute.mean(axis=1)[:, None, None, None])
        if self.adviser:
            advice = self.adviser.scores(turns)
            gap_to_best = advice - advice.max(axis=(1, 2), keepdims=True)
            parts.append(np.stack([gap_to_best == 0, np.maximum(gap_to_best, -8) / 3], axis=3))
        if "vectors" in evidence:
            parts += _with_gap_to_best(self._cosines(turns))
        if "spelling" in evidence:
            keys, slots = cached_spelling_keys(turns.lexicon, turns.clues), counts.shape[1]
            parts += [self.memory.slot_counts.features(keys, turns.round, slots), np.eye(_SLOTS)[None, None, :slots]]
        return join_features(parts)

    def pair_features(self, turns: TurnBatch) -> PairFeatures:
        check_deck_size(turns.deck)
        return PairFeatures(self.knowledge, self.memory, turns.deck, turns.rules.bans_characters)

    def ratios(self, turns: TurnBatch) -> WordCache:
        """Each word's likelihood ratios over this game's deck."""
        if (key := (turns.deck, turns.rules.bans_characters)) not in self._ratios:
            compute = partial(likelihood_ratios, self.pair_features(turns), self.networks["likelihood"])
            self._ratios[key] = WordCache(compute)
        return self._ratios[key]

    def kind_weights(self, turns: TurnBatch) -> Floats:
        """(turns, slots, rounds, kinds): the probability that each past clue was of each kind."""
        is_clue = turns.history != turns.lexicon.empty
        if self.kinds == 1:
            return np.asarray(is_clue[..., None], np.float32)
        # By round, so that the clues of one turn lie on one axis.
        inputs = kind_features(
            self.kind_shares(turns, turns.history).swapaxes(1, 2) * is_clue.mT[..., None],
            turns.places.mT,
            np.arange(turns.history.shape[2])[:, None],
        )
        weights: Floats = np.ascontiguousarray(softmax(self.networks["kinds"](inputs), axis=3).swapaxes(1, 2))
        return weights

    def kind_shares(self, turns: TurnBatch, words: Integers) -> Floats:
        """The shape of `words`, then kinds: P(kind | word)."""
        ratios, [rows] = self.ratios(turns).locate(turns.lexicon, words)
        shares: Floats = ratios[rows, OWN:, -1]
        return shares

    def describe_new_words(self, turns: TurnBatch) -> None:
        """Computing many words' likelihoods at once is several times faster than a few at a time."""
        if "deck" in self.config.evidence and len(turns) > _TURNS_AT_ONCE and len(turns.deck) <= 2000:
            self.ratios(turns).locate(turns.lexicon, turns.clues)
        if self.adviser:
            self.adviser.describe_new_words(turns)

    def _deck_features(self, prediction: Prediction, counts: Floats) -> list[Array]:
        # Any keyword explains a slot's first clue, so only the later ones count.
        later_clues = np.maximum(counts - 1, 1)
        slot_evidence = prediction.log_evidence / later_clues
        team_evidence = prediction.log_evidence.sum(axis=1, keepdims=True) / later_clues.sum(axis=1, keepdims=True)
        of_slots = np.broadcast_arrays(slot_evidence / 2, team_evidence / 2, np.log(prediction.concentration) / 3 + 1)
        return [
            *_with_gap_to_best(np.log(prediction.predictive.swapaxes(1, 2)) / 2),
            np.stack(of_slots, axis=-1)[:, None],
        ]

    def _cosines(self, turns: TurnBatch) -> Floats:
        from dwenv.agents.listeners.cracker.history_kernel import compare_vectors

        tables = self.knowledge.tables
        vectors, (clues, history) = _side_by_side(self.knowledge).locate(turns.lexicon, turns.clues, turns.history)
        cosines = np.zeros((*turns.clues.shape, turns.history.shape[1], len(tables), 2), np.float32)
        ends = np.cumsum([table.dim for table in tables])
        compare_vectors(vectors, ends, clues, history, turns.history != turns.lexicon.empty, cosines)
        return 4 * cosines.reshape(*cosines.shape[:3], -1)

    def _matches(self, turns: TurnBatch, counts: Floats) -> Array:
        """The share of the slot's past clues that are this word and, by spelling, that have its length or its ends."""
        from dwenv.agents.listeners.cracker.history_kernel import compare_keys

        keys, (clues, history) = cached_spelling_keys.locate(turns.lexicon, turns.clues, turns.history)
        columns = SHAPE + 1 if "spelling" in self.config.evidence else 1
        matches = np.zeros((*turns.clues.shape, turns.history.shape[1], columns), np.float32)
        compare_keys(keys, clues, history, turns.history != turns.lexicon.empty, matches)
        return 3 * matches / np.maximum(counts, 1)[:, None, :, None]


def score_codes(
    features: Tensor, cell_matrix: Tensor, cell_network: Callable[..., Any], code_network: Callable[..., Any]
) -> Tensor:
    """From (turns, clues, slots, features) to (turns, codes), in NumPy or torch. See `code_cell_matrix`."""
    by_cell = cell_network(features).reshape(len(features), cell_matrix.shape[1], -1)
    by_code = cell_matrix @ by_cell
    return by_code[..., 0] + code_network(by_code)[..., 0]  # type: ignore[no-any-return]


@cache
def code_cell_matrix(slots: int, length: int) -> Floats:
    """(codes, clues x slots): 1 where the code pairs that clue with that slot."""
    matrix: Floats = np.eye(length * slots, dtype=np.float32)[code_cells(slots, length)].sum(axis=1)
    return matrix


def kind_features(shares: Floats, place: Integers, round: Integers) -> Floats:
    """(..., a turn's clues, features): the kind shares of a clue and of the turn's others, its place and its round.

    `place` and `round` broadcast against `shares` without its last axis. A place of -1 is unknown.
    """
    of_others = shares.sum(axis=-2, keepdims=True) - shares
    one_hots = [place[..., None] == np.arange(_PLACES), np.eye(_ROUNDS)[np.minimum(round, _ROUNDS - 1)]]
    return join_features([np.log(shares + 0.01), of_others, *one_hots])


def check_deck_size(deck: Deck) -> None:
    if len(deck) > MAX_KEYWORDS:
        raise DwenvError(f"a cracker takes a deck of at most {MAX_KEYWORDS:,} keywords, not {len(deck):,}")


def _with_gap_to_best(features: Array) -> list[Array]:
    """The features, and each minus its largest value over the slots."""
    return [features, features - features.max(axis=2, keepdims=True)]


@lru_cache(maxsize=4)
def _side_by_side(knowledge: Knowledge) -> WordCache:
    return WordCache(lambda texts: np.hstack([table.embed(texts) for table in knowledge.tables]))
