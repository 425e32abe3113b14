"""A league speaker of format 1. A network picks each clue from 48 random neighbours of its keyword."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from dwenv.agents.interface.lexicon import Array, Integers, positions_in
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.network import load_networks
from dwenv.agents.players.format1.league_candidates import SHORTLIST, Candidates
from dwenv.agents.players.format1.stored import StoredPart
from dwenv.agents.speakers.nearest import NearestSpeaker
from dwenv.agents.vectors import load_vectors
from dwenv.agents.vectors.table import Floats
from dwenv.files.formats import read_json, short_checksum
from dwenv.words import Deck, Vocabulary

_CANDIDATES = 48
_TURNS_AT_ONCE = 16
# A margin beyond this counts as having no rival.
_NO_RIVAL = 8.0
# The stored log-likelihoods are at 17 values of nearness from -1 to 7, and are looked up on a finer grid.
_LOWEST, _HIGHEST, _GRID = -1, 7, 256


class _Config(Struct, frozen=True):
    """`tables` has names of bundled tables, and of files in the folder's `tables/`."""

    lang: str
    tables: tuple[str, ...]
    habit: list[float]


class Format1Speaker(StoredPart):
    def __init__(self, folder: Path, temperature: float) -> None:
        config = read_json(folder / "speaker.json", _Config, 1)
        self._temperature = temperature
        sources = [folder / "tables" / name if name.endswith(".npz") else name for name in config.tables]
        [self._network] = load_networks(folder / "speaker.npz", "speaker")
        files = sorted([folder / "speaker.json", *folder.glob("*.npz")])
        checksums = {"weights": short_checksum(b"".join(file.read_bytes() for file in files))}
        super().__init__(folder, config.lang, [load_vectors(each, config.lang) for each in sources], checksums, 4000)
        knots, grid = (np.linspace(_LOWEST, _HIGHEST, size) for size in (len(config.habit), _GRID + 1))
        self._log_likelihoods = np.interp(grid, knots, config.habit).astype(np.float32)

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        draws = rng.random((len(turns), 2, turns.rules.code_length, _CANDIDATES), np.float32)
        parts = [slice(start, start + _TURNS_AT_ONCE) for start in range(0, len(turns), _TURNS_AT_ONCE)]
        clues = np.concatenate([self._choose(turns[part], draws[part]) for part in parts])
        # In a small vocabulary every candidate may be illegal or already given.
        if (lacks_clue := (clues < 0).any(axis=1)).any():
            clues[lacks_clue] = NearestSpeaker().clues(turns, rng)[lacks_clue]
        return clues

    def log_likelihood(self, nearness: Floats) -> Floats:
        """That this speaker gives a word for a keyword, up to a constant."""
        cells = ((nearness - _LOWEST) * (_GRID / (_HIGHEST - _LOWEST))).clip(0, _GRID).astype(np.intp)
        return np.asarray(self._log_likelihoods.take(cells))

    def _choose(self, turns: TurnBatch, draws: Floats) -> Integers:
        space, ratios, log_totals = _eavesdropper(self, turns.vocabulary, turns.deck)
        lexicon, (count, length), slots = turns.lexicon, turns.known_code.shape, turns.rules.slots
        turn = np.arange(count)[:, None]
        # From here on, slots are in the code's order, with those that it leaves out last.
        ranks = np.full((count, slots), length)
        ranks[turn, turns.code] = np.arange(length)
        order = ranks.argsort(axis=1, kind="stable")
        keywords, history = (
            turns.known_keywords[turn, order],
            positions_in(space.words)(lexicon, turns.history[turn, order]),
        )
        has_clue = history >= 0

        # (turns, clues, candidates). Squaring the draw favours the near end of the shortlist.
        depth = (SHORTLIST * draws[:, 0] ** 2).astype(np.intp).clip(max=SHORTLIST - 1)
        words = np.take_along_axis(space.shortlists(lexicon, keywords[:, :length]), depth, axis=2)
        flat = words.reshape(count, 1, -1)
        (banned, [ban_rows]), (nearness, [rows]) = (
            each.locate(lexicon, keywords) for each in (space.banned, space.nearness)
        )
        is_taken = banned[ban_rows[..., None], flat].any(axis=1) | (history.reshape(count, -1, 1) == flat).any(axis=1)
        is_allowed = ~is_taken.reshape(words.shape)

        # The eavesdropper's log-odds of each candidate for each slot, and of each slot's true keyword.
        posterior = ratios[history].prod(axis=2, dtype=np.float64)
        totals = posterior.sum(axis=2, keepdims=True)
        leak = np.log((posterior / totals).astype(np.float32) @ ratios[flat[:, 0]].mT + 1e-6)
        past_evidence = self.log_likelihood(nearness[rows[..., None], history]) - log_totals[history]
        exposure = ((past_evidence * has_clue).sum(axis=2) - np.log(totals[..., 0] / len(turns.deck))).clip(-8, 8)
        evidence = self.log_likelihood(nearness[rows[:, :length, None], words]) - log_totals[words]

        read, disagreement, like_history = _readings(
            space, space.keyword_vectors(lexicon, keywords), history, flat[:, 0]
        )
        # scores[listener, slot, turn, place, candidate]. The listeners are the teammate, a teammate that doubts where
        # the tables disagree, the eavesdropper, and a cosine interceptor.
        scores = np.stack([read, read, leak, like_history]).reshape(4, count, slots, length, -1).swapaxes(1, 2)
        disagreement = disagreement.reshape(count, slots, length, -1).swapaxes(0, 1)
        clue_counts = has_clue.sum(axis=2, dtype=np.float32)
        is_interceptable = turns.is_interceptable()

        picks, gumbel = np.zeros((count, length), np.intp), -np.log(-np.log(draws[:, 1].clip(1e-7, 1 - 1e-7)))
        # earlier_margins[listener, pick, slot, turn]: the target's score minus that slot's.
        earlier_margins, log_sure = np.zeros((4, length, slots, count), np.float32), np.zeros((4, count), np.float32)
        for place in range(length):
            margins = scores[:, place, None, :, place] - scores[:, :, :, place]
            margins[1] -= disagreement[:, :, place]
            # Two clues swap slots only if that raises the sum of their scores.
            swap_margins = margins[:, :length] + earlier_margins[:, :, place, :, None]
            swap_margins[:, place] = np.inf
            safety = np.stack([_soft_minimum(swap_margins), _soft_minimum(margins[:, length:])])
            of_candidates = [*safety.reshape(8, count, -1), *scores[[0, 2, 3], place, :, place], evidence[:, place]]
            of_candidates += [log_totals[words[:, place]], space.rarity[words[:, place]]]
            of_turns = [*log_sure[[0, 2]], 1 / (1 + clue_counts[:, place]), (clue_counts == 0).mean(axis=1)]
            of_turns += [
                exposure[:, place],
                is_interceptable,
                np.full(count, place == 0),
                np.full(count, place == length - 1),
            ]
            features = np.stack(np.broadcast_arrays(*of_candidates, *(each[:, None] for each in of_turns)), axis=-1)

            earlier_words = words[turn, np.arange(place), picks[:, :place]]
            is_allowed[:, place] &= (words[:, place, None] != earlier_words[..., None]).all(axis=1)
            logits = self._network(features.astype(np.float32))[..., 0] + self._temperature * gumbel[:, place]
            pick = picks[:, place] = np.where(is_allowed[:, place], logits, -1e4).argmax(axis=1)
            earlier_margins[:, place] = margins[:, :, turn[:, 0], pick].clip(-_NO_RIVAL, _NO_RIVAL)
            log_sure -= np.logaddexp(0, -safety[:, :, turn[:, 0], pick]).sum(axis=0)
        chosen = (turn, np.arange(length), picks)
        return np.where(is_allowed[chosen], words[chosen], -1)


@lru_cache(maxsize=4)
def _eavesdropper(speaker: Format1Speaker, vocabulary: Vocabulary, deck: Deck) -> tuple[Candidates, Floats, Floats]:
    """The candidates; (words + 1, deck) likelihood ratios, whose last row is no word; and each word's log mean."""
    space = Candidates(speaker.tables, vocabulary, deck)
    likelihoods = np.exp(speaker.log_likelihood(np.ascontiguousarray(space.deck_nearness.T)))
    means = likelihoods.mean(axis=1)
    return space, np.vstack([likelihoods / means[:, None], np.ones_like(likelihoods[0])]), np.log(means)


def _readings(space: Candidates, keyword_vectors: Floats, history: Integers, words: Integers) -> tuple[Array, ...]:
    """(turns, slots, words): nearness to the keyword, the tables' disagreement on it, and nearness to the history."""
    slots = history.shape[1]
    past = (space.vectors[history] * (history >= 0)[..., None]).sum(axis=2)
    anchors, vectors = np.concatenate([keyword_vectors, past], axis=1), space.vectors[words]
    by_table = np.stack([anchors[..., columns] @ vectors[..., columns].mT for columns in space.columns])
    # A table that has no vector for the word gets a weight of 0.
    weights = space.weights[:, None, None, None] * by_table.any(axis=2, keepdims=True)
    weights /= weights.sum(axis=0) + 1e-6
    mean = (weights * by_table).sum(axis=0)
    deviations = by_table[:, :, :slots] - mean[:, :slots]
    deviations -= np.take_along_axis(deviations, np.arange(words.shape[1])[None, None, None] // _CANDIDATES, axis=2)
    lengths = np.sqrt(np.maximum((history >= 0).sum(axis=2, dtype=np.float32), 1))[..., None]
    return mean[:, :slots], np.sqrt((weights * deviations**2).sum(axis=0)), mean[:, slots:] / lengths


def _soft_minimum(margins: Floats) -> Floats:
    """Over the rivals, on axis 1."""
    minimum: Floats = -np.log(np.exp(-np.maximum(margins, -30)).sum(axis=1) + np.float32(np.exp(-_NO_RIVAL)))
    return minimum
