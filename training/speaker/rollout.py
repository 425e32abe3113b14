"""Playing the speaker through a batch of games, and what each of its turns is worth."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch import Tensor

from dwenv.agents.envs.array_turns import ArrayTurns
from dwenv.agents.interface.lexicon import Array, Integers, positions_in
from dwenv.agents.interface.parts import Listener, code_totals
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.eavesdropper import sample_of
from dwenv.agents.speakers.broad import BroadSpeaker, Choices
from dwenv.agents.vectors.table import Floats
from dwenv.envs.vector import VectorEnv
from dwenv.rules.sets import RuleSet
from dwenv.training.revealed import RevealedTurns, code_numbers
from dwenv.training.speaker.listeners import HiddenDecoder
from dwenv.words import Deck, Vocabulary

# From turns with their clues and codes, and how much each game has leaked (see `leak_of`), to (turns,): the probability
# that each is intercepted.
Interceptor = Callable[[TurnBatch, Floats], Floats]
# A turn's four outcomes, as the tokens that each adds. Here tokens are always those that count against the speaker:
# (its own miscommunications, the opponent's interceptions).
OUTCOMES = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
_NOISE_COLUMNS = 64
# `describe_state` gives this many features for each slot, and then this many for the game.
SLOT_FEATURES, GAME_FEATURES = 3, 4
_ROUNDS_SCALE = 4


class Round(NamedTuple):
    """Several samples of each game's turn. The game goes on with the first. Arrays are (games, samples, ...).

    `tokens` is (games, 2), the miscommunications and interceptions so far. `state` describes the game before the turn,
    and `next_states` after each sample.
    """

    choices: Choices
    decoded: Floats
    cracked: Floats
    tokens: Integers
    state: Floats
    next_states: Floats

    def outcome_probabilities(self) -> Floats:
        """(games, samples, OUTCOMES)."""
        token_chances = np.stack([1 - self.decoded, self.cracked], axis=-1)[:, :, None]
        probabilities: Floats = np.where(OUTCOMES, token_chances, 1 - token_chances).prod(axis=3)
        return probabilities


class Arena:
    """Games of one pair against one interceptor, with every round played. Only the keywords of `dealt` are dealt."""

    def __init__(self, rules: RuleSet, lang: str, dealt: Deck, vocabulary: Vocabulary, games: int, deck: Deck) -> None:
        self.rules, self._games, self._red = rules, np.arange(games), np.zeros(games, np.intp)
        self._env = VectorEnv(games, rules=rules, lang=lang, deck=dealt, vocabulary=vocabulary, play_out=True)
        self._turns = ArrayTurns(self._env.arrays, deck)

    def play(
        self, speaker: BroadSpeaker, decoder: HiddenDecoder, interceptor: Interceptor, samples: int, rng: Generator
    ) -> list[Round]:
        """A token that would end the game is not counted, so that late rounds are practised too."""
        self._env.reset(int(rng.integers(2**62)))
        games, rules, rounds = len(self._games), self.rules, []
        tokens = np.zeros((games, 2), np.intp)
        # In half of the games the speaker is not told of interceptions, as when an attacker studies them afterwards.
        sees_interceptions = rng.random((games, 1)) < 0.5
        # A decoder's errors last for the whole game.
        noise = rng.standard_normal((games, _NOISE_COLUMNS, rules.slots), np.float32).repeat(samples, axis=0)
        leaked, given = np.zeros(games * samples, np.float32), []
        state = describe_state(speaker, self._turns.now("encoder", self._games, self._red), leaked[::samples])
        for _ in range(rules.rounds):
            turns = self._turns.now("encoder", self._games, self._red)
            turns = turns[self._games.repeat(samples)]
            choices = speaker.choose(turns, rng, with_features=samples > 1)
            turns = replace(turns, clues=choices.clues)
            given.append(choices.clues)
            leaked = leaked[::samples].repeat(samples) + leak_of(turns, choices.probabilities, np.array(given))

            is_forfeit = (turns.clues == turns.lexicon.empty).any(axis=1)
            decoded = decoder.probabilities(turns, noise)[np.arange(len(turns)), code_numbers(turns)] * ~is_forfeit
            cracked = np.maximum(interceptor(turns, leaked), is_forfeit) * turns.is_interceptable()
            next_states = describe_state(speaker, turns.after(), leaked).reshape(games, samples, -1)
            by_game = Choices._make(each.reshape(games, samples, *each.shape[1:]) for each in choices)
            rounds.append(
                Round(by_game, decoded.reshape(games, -1), cracked.reshape(games, -1), tokens, state, next_states)
            )

            new_tokens = rng.random((games, 2)) < np.column_stack([1 - decoded, cracked])[::samples]
            # The environment is given a right or a wrong guess, so that the speaker sees those tokens.
            code = code_numbers(turns)[::samples, None]
            wrong = (code + 1) % len(rules.codes)
            self._env.step({"clues": by_game.clues[:, :1]})
            is_seen = new_tokens[:, 1:] & sees_interceptions
            decode, intercept = np.where(new_tokens[:, :1], wrong, code), np.where(is_seen, code, wrong)
            self._env.step({"decode": decode, "intercept": intercept})
            tokens = np.where(is_alive(rules, tokens + new_tokens)[:, None], tokens + new_tokens, tokens)
            state = next_states[:, 0]
        return rounds

    def finished_turns(self) -> RevealedTurns:
        """Of the games that were last played."""
        games, rounds = np.nonzero(self._turns.has_clues(self._games, self._red))
        return RevealedTurns(self._turns.revealed(games, self._red[games], rounds), games)


def leak_of(turns: TurnBatch, probabilities: Floats, given: Integers) -> Floats:
    """(turns,): the information that each turn's clues carry, as a share of the keywords' entropy.

    It is the sum over the clues of log (the speaker's probability of the word / the word's share of all those `given`).
    """
    shares = np.bincount(given.ravel())[turns.clues] / given.size
    entropy = turns.rules.slots * np.log(len(turns.deck))
    return np.asarray(np.log(probabilities / shares).sum(axis=1) / entropy, np.float32)


def is_alive(rules: RuleSet, tokens: Integers) -> Array:
    """`tokens` is (..., 2)."""
    return np.asarray((tokens.sum(axis=-1) if rules.pools_tokens else tokens.max(axis=-1)) < rules.tokens)


def measure(rules: RuleSet, rounds: list[Round]) -> dict[str, float]:
    """The rounds survived, and the shares of codes decoded and cracked."""
    cracked = [each.cracked for round, each in enumerate(rounds) if rules.allows_interception(round)]
    shares = {"decoded": float(np.mean([each.decoded for each in rounds])), "cracked": float(np.mean(cracked))}
    return {"survived": float(expected_survival(rules, rounds))} | shares


def share_read_by(listener: Listener, games: RevealedTurns) -> float:
    return float((code_totals(listener.scores(games.turns)).argmax(axis=1) == code_numbers(games.turns)).mean())


def expected_survival(rules: RuleSet, rounds: list[Round]) -> float:
    """The mean of the rounds survived, over the games and over the chances of their turns."""
    # alive[game, miscommunications, interceptions] is a probability.
    alive = np.zeros((len(rounds[0].tokens), rules.tokens + 1, rules.tokens + 1))
    alive[:, 0, 0], survived = 1, 0.0
    goes_on = is_alive(rules, np.moveaxis(np.indices(alive.shape[1:]), 0, -1))
    for each in rounds:
        chances = each.outcome_probabilities()[:, 0].T[..., None, None]
        shifted = [np.roll(alive, new_tokens, axis=(1, 2)) for new_tokens in OUTCOMES]
        alive = goes_on * sum(chance * after for chance, after in zip(chances, shifted, strict=True))
        survived += alive.sum(axis=(1, 2)).mean()
    return survived


def describe_state(speaker: BroadSpeaker, turns: TurnBatch, leaked: Floats) -> Floats:
    """(turns, features), for the critic: what the speaker's model of an eavesdropper knows of each slot, and more."""
    deck = sample_of(turns.deck)
    posterior = speaker.posterior(turns)
    # A keyword that the eavesdropper's sample of the deck lacks counts as unknown to it.
    rows = positions_in(deck)(turns.lexicon, turns.known_keywords)
    on_keyword = np.where(rows >= 0, len(deck) * np.take_along_axis(posterior, rows[..., None], axis=2)[..., 0], 1)
    # (turns, slots, slots): 1 for two flat posteriors, and more where they agree on a few keywords.
    overlaps = len(deck) * posterior @ posterior.mT
    concentration = np.diagonal(overlaps, axis1=1, axis2=2)
    with_others = (overlaps.sum(axis=2) - concentration) / (turns.rules.slots - 1)
    of_slots = np.stack([np.log(on_keyword) / 3, np.log(concentration) / 3, np.log(with_others + 0.01) / 2], axis=2)
    # Sorted by the belief in the true keyword, since a slot's number does not matter.
    in_order = np.take_along_axis(of_slots, of_slots[..., :1].argsort(axis=1), axis=1).reshape(len(turns), -1)
    rounds_left = turns.rules.rounds - turns.round
    of_game = [rounds_left / _ROUNDS_SCALE, 1 / (1 + rounds_left), turns.round == 0, 2 * leaked]
    return np.column_stack([in_order, *of_game]).astype(np.float32)


def rounds_left_in(states: Tensor) -> Tensor:
    """From the features that `describe_state` gives."""
    return _ROUNDS_SCALE * states[..., -GAME_FEATURES]
