"""What every player knows of a game, round by round, as arrays for the compiled loops."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dwenv.agents.interface.lexicon import Array, WordCache
from dwenv.agents.interface.turns import NO_PLACE, TurnBatch, numbers_of_codes, padded_history
from dwenv.agents.listeners.bayesian.arrays import CONTEXT, Rounds
from dwenv.agents.listeners.bayesian.usage import WordUsage
from dwenv.agents.listeners.eavesdropper import eavesdropper
from dwenv.agents.ratings import public_ratings
from dwenv.rules.views import View
from dwenv.words.spelling import fold

TURNS_AT_ONCE = 32


def token_history(views: Sequence[View]) -> Array:
    """(views, the rules' rounds + 1, 2): before each round, whether the team had been missed, and intercepted."""
    has_token = np.zeros((len(views), views[0].rules.rounds + 1, 2), bool)
    for tokens, view in zip(has_token, views, strict=True):
        for turn in view.turns:
            if turn.team == view.coding_team:
                tokens[turn.round + 1 :] |= (not turn.decoded, turn.intercepted)
    return has_token


class PublicRounds:
    def __init__(self, usage: WordUsage, lang: str) -> None:
        self.usage, self._eavesdropper = usage, eavesdropper(public_ratings(lang), usage.deck)
        number_of = {word: number for number, word in enumerate(usage.words)}
        self._positions = WordCache(lambda texts: np.array([number_of.get(fold(text), -1) for text in texts], np.int32))
        # (deck, words + 1). The eavesdropper expects the last words, which are no real ones, equally for any keyword.
        padding = (0, 0), (0, usage.tables.fit.shape[1] - len(usage.words))
        self._ratios = np.pad(self._eavesdropper.own_ratios(usage.words).T, padding, constant_values=1)

    def __call__(self, turns: TurnBatch, has_token: Array) -> Rounds:
        """The past rounds, and the current one if the turns have its clues. `has_token` is their `token_history`."""
        rules, count, rounds = turns.rules, len(turns), int(turns.round.max()) + 1
        padded = padded_history(turns, rounds)
        history, places = padded.history[..., :rounds], padded.places[..., :rounds]

        # A round counts if it has a clue in each place. (turns, rounds, clues): the slot of each.
        slots = (places.mT[:, :, None] == np.arange(rules.code_length)[:, None]).argmax(axis=3)
        is_whole = (places != NO_PLACE).sum(axis=1) == rules.code_length
        code = numbers_of_codes(rules, slots)
        clues = np.take_along_axis(history.mT, slots, axis=2)
        if turns.clues.size:
            clues[np.arange(count), turns.round] = turns.clues

        # (turns, rounds, slots, deck): what the eavesdropper believed before each round.
        posterior = self._eavesdropper.posteriors_by_round(replace(turns, history=history))
        has_clue, round = history.mT != turns.lexicon.empty, np.arange(rounds)[:, None]
        context = {
            "slot_concentration": np.log((posterior**2).sum(axis=3)) / 3 + 1,
            "slot_clues": (has_clue.cumsum(axis=1) - has_clue) / 3,
            "rounds_played": round / 4,
            "is_first_round": round == 0,
            "is_last_round": round == rules.rounds - 1,
            "was_missed": has_token[:, :rounds, None, 0],
            "was_intercepted": has_token[:, :rounds, None, 1],
        }
        columns = np.broadcast_arrays(*(context[name] for name in CONTEXT if name != "place"))

        # (turns, rounds + 1, slots, words + 1): whether the slot had had the word before each round.
        was_just_given = np.zeros((count, rounds + 1, rules.slots, self._ratios.shape[1]), bool)
        turn, slot, earlier = np.ogrid[:count, : rules.slots, :rounds]
        was_just_given[turn, earlier + 1, slot, self._positions(turns.lexicon, history)] = True
        slot_had = np.logical_or.accumulate(was_just_given, axis=1)

        evidence, [rows] = self.usage.evidence.locate(turns.lexicon, clues)
        return Rounds(
            code=np.where(is_whole, code, -1),
            words=self._positions(turns.lexicon, clues) % self._ratios.shape[1],
            rows=rows,
            predictive=(posterior.reshape(-1, len(self._ratios)) @ self._ratios).reshape(*posterior.shape[:3], -1),
            given=np.add(slot_had, slot_had.any(axis=2, keepdims=True), dtype=np.float32),
            context=np.stack(columns, axis=3, dtype=np.float32),
            evidence=evidence,
        )
